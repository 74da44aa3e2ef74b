package agentruntime

import (
	"context"

	"go.etcd.io/bbolt"

	"github.com/parley-agents/parley/services/agentruntime/journal"
)

// wakeRestored has each thread that was parked in a backup ask the gate again,
// since the backup may lack the record that it waits for.
func (s *Service) wakeRestored(ctx context.Context) {
	m := s.means
	if m.restored == (journal.Restored{}) {
		return
	}
	_ = m.store.Bus.Persist(ctx, "wake the restored threads", func() error { // it fails only when ctx ends
		parked, err := s.threads.parked(ctx)
		for i := 0; i < len(parked) && err == nil; i++ {
			err = m.store.WakeRestored(ctx, parked[i], &m.restored)
		}
		return err
	})
}

func (x *threadIndex) parked(ctx context.Context) (keys []journal.Key, err error) {
	err = x.view(ctx, func(tx *bbolt.Tx) error {
		return tx.Bucket(threadsBucket).ForEach(func(key, _ []byte) error {
			thread, err := threadAt(tx, key)
			if thread.GetParkedTurn() != 0 {
				keys = append(keys, journal.Key(key))
			}
			return err
		})
	})
	return keys, err
}
