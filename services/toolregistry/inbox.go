package toolregistry

import (
	"context"
	"encoding/binary"
	"errors"
	"time"

	"go.etcd.io/bbolt"

	"github.com/parley-agents/parley/pkg/caller"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	"github.com/parley-agents/parley/pkg/index"
	"github.com/parley-agents/parley/pkg/service"
)

const (
	sweepEvery = time.Second
	// A sweep looks at the credentials of this many waiting calls, and the next goes on from there.
	sweptCredentials = 20
	// A call whose credential has ended is refused this many sweeps later. By then
	// the doors have cut its caller off, who would otherwise get the turn's reply.
	revokedSweeps = 3
)

// inbox is the calls that wait for a person.
type inbox struct {
	registryv1.UnimplementedApprovalServiceServer
	deps  service.Deps
	gate  *gate
	index *index.Index
}

func (in *inbox) sweepUntilDone(ctx context.Context) {
	round := &registryv1.WatchApprovalsRequest{Caller: caller.Owner(), Limit: sweptCredentials}
	found := make([][]string, revokedSweeps)
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(sweepEvery):
		}
		page, err := in.storedPage(ctx, round)
		due := found[0]
		round.PageToken, found = page.GetNextPageToken(), append(found[1:], in.revoked(ctx, page.GetRecords()))
		if err = errors.Join(err, in.dropRevoked(ctx, due), in.sweep(ctx)); err != nil && ctx.Err() == nil {
			in.deps.Log.Debug("the sweep of call records failed", "error", err)
		}
	}
}

// sweep ends the waits that have run out, and finds calls whose gate has died.
func (in *inbox) sweep(ctx context.Context) error {
	var ids []string
	now := uint64(time.Now().UnixMilli())
	err := in.index.View(func(tx *bbolt.Tx) error {
		return tx.Bucket(dueBucket).ForEach(func(id, due []byte) error {
			if binary.BigEndian.Uint64(due) <= now {
				ids = append(ids, string(id))
			}
			return nil
		})
	})
	for i := 0; i < len(ids) && err == nil; i++ {
		var row recordRow
		switch row, err = in.gate.records.table.Get(ctx, ids[i]); {
		case hasExpired(row.Value):
			_, err = in.gate.expire(ctx, row)
		case row.Value.GetState() == started:
			_, err = in.gate.adoptIfOrphaned(ctx, row)
		}
	}
	return err
}
