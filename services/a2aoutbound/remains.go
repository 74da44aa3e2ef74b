package a2aoutbound

import (
	"context"
	"errors"
	"strings"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/digest"
	remotev1 "github.com/parley-agents/parley/pkg/gen/parley/remote/v1"
	retentionv1 "github.com/parley-agents/parley/pkg/gen/parley/retention/v1"
)

// remains erases what threads remember of their conversations.
type remains struct {
	retentionv1.UnimplementedRemainsServiceServer
	memory *memory
}

func (r *remains) Erase(ctx context.Context, req *retentionv1.EraseRequest) (*retentionv1.EraseResponse, error) {
	if err := r.memory.ensure(ctx); err != nil {
		return nil, err
	}
	gone, before := map[string]bool{}, req.GetBefore().AsTime()
	for _, thread := range req.GetThreads() {
		gone[digest.Of(thread.GetKey())] = true
	}
	// A conversation is chosen by its key, so it does not matter that it is read as a claim.
	pick := func(row bus.Row[remotev1.Claim]) (bool, error) {
		if rest, ok := strings.CutPrefix(row.Key, conversationPrefix); ok {
			thread, _, _ := strings.Cut(rest, ".")
			return gone[thread], nil
		}
		return gone[digest.Of(row.Value.GetThreadKey())], nil
	}
	return &retentionv1.EraseResponse{}, errors.Join(r.memory.claims[contextID].Erase(ctx, before, pick), r.memory.claims[taskID].Erase(ctx, before, pick))
}
