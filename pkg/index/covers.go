package index

import "go.etcd.io/bbolt"

// Covers reports whether a view has caught up with stream since the index last
// started afresh, as it may while it catches up with another.
func (x *Index) Covers(tx *bbolt.Tx, stream string) bool {
	return tx.Bucket(origins).Get([]byte(stream)) != nil
}
