// Package digest derives stable ids from other values.
package digest

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
)

// Of returns 32 hex digits that depend on each part and on where it ends.
// Thread keys and call ids are made with it, so it is part of the stored format.
func Of(parts ...string) string {
	var joined []byte
	for _, part := range parts {
		joined = append(binary.AppendUvarint(joined, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(joined)
	return hex.EncodeToString(sum[:16])
}
