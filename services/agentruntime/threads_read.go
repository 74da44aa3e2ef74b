package agentruntime

import (
	"cmp"
	"context"
	"math"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/caller"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	"github.com/parley-agents/parley/pkg/turn"
	"github.com/parley-agents/parley/services/agentruntime/journal"
)

func (a *api) ReadThread(req *runtimev1.ReadThreadRequest, stream runtimev1.RuntimeService_ReadThreadServer) error {
	ctx, from := stream.Context(), uint64(1)
	turns := newTranscript(cmp.Or(req.GetBefore(), math.MaxUint64))
	key, err := a.find(ctx, req.GetCaller(), req.GetThread(), req.GetAgent())
	if err == nil && req.GetLast() > 0 {
		from, err = a.store.StartOfLast(ctx, key, int(req.GetLast()), turns.before)
	}
	if err != nil {
		return err
	}
	return turns.read(ctx, a.store, key, from, stream.Send)
}

func (a *api) WatchThread(req *runtimev1.WatchThreadRequest, stream runtimev1.RuntimeService_WatchThreadServer) error {
	ctx, turns := stream.Context(), newTranscript(math.MaxUint64)
	key, err := a.watched(ctx, req)
	if err != nil {
		return err
	}
	watch, err := a.store.Watch(key, true)
	if err != nil {
		return status.Error(codes.Unavailable, err.Error())
	}
	defer watch.Close()
	sendTurn := func(t *runtimev1.ReadThreadResponse) error {
		return stream.Send(&runtimev1.WatchThreadResponse{Kind: &runtimev1.WatchThreadResponse_Turn{Turn: t}})
	}
	if err := turns.read(ctx, a.store, key, max(req.GetFrom(), 1), sendTurn); err != nil {
		return err
	}
	if err := stream.Send(&runtimev1.WatchThreadResponse{Kind: &runtimev1.WatchThreadResponse_CaughtUp{CaughtUp: true}}); err != nil {
		return err
	}
	return watch.Tail(ctx, turns.last, func(m journal.Message) error {
		if t := turns.opened(m); t != nil {
			return sendTurn(t)
		} else if m.Entry == nil || m.Entry.GetTurn() < req.GetFrom() {
			return nil
		}
		return stream.Send(&runtimev1.WatchThreadResponse{Kind: &runtimev1.WatchThreadResponse_Entry{Entry: m.Entry}})
	}, func(live *threadv1.Live) error {
		return stream.Send(&runtimev1.WatchThreadResponse{Kind: &runtimev1.WatchThreadResponse_Live{Live: live}})
	})
}

func (a *api) watched(ctx context.Context, req *runtimev1.WatchThreadRequest) (journal.Key, error) {
	switch who := req.GetCaller(); {
	case req.GetAgent() == "":
		return a.find(ctx, who, req.GetThread(), "")
	case caller.MayUse(who, req.GetAgent()):
		return journal.KeyOf(req.GetAgent(), who.GetPrincipal(), req.GetThread()), nil
	default:
		return "", noSuchAgent(req.GetAgent())
	}
}

// transcript groups a thread's messages by turn.
type transcript struct {
	// before is the first turn to leave out, and last the last message that was read.
	before, last uint64
	open         []*runtimev1.ReadThreadResponse
	ids          map[string]bool
}

func newTranscript(before uint64) *transcript {
	return &transcript{before: before, ids: map[string]bool{}}
}

// read sends each turn from a sequence on, as soon as it is whole.
func (t *transcript) read(ctx context.Context, store journal.Store, key journal.Key, from uint64, send func(*runtimev1.ReadThreadResponse) error) error {
	t.last = from - 1
	for m, err := range store.From(ctx, key, from) {
		if err != nil || m.Seq >= t.before && len(t.open) == 0 {
			return err
		}
		for t.add(m); len(t.open) > 0 && turn.EndOf(t.open[0].GetEvents()) != nil; t.open = t.open[1:] {
			if err := send(t.open[0]); err != nil {
				return err
			}
		}
	}
	for ; len(t.open) > 0; t.open = t.open[1:] {
		if err := send(t.open[0]); err != nil {
			return err
		}
	}
	return nil
}

func (t *transcript) add(m journal.Message) {
	t.last = m.Seq
	if opened := t.opened(m); opened != nil {
		t.open = append(t.open, opened)
	} else if i := slices.IndexFunc(t.open, func(open *runtimev1.ReadThreadResponse) bool { return open.GetTurn() == m.Entry.GetTurn() }); i >= 0 {
		t.open[i].Events = append(t.open[i].Events, m.Entry.GetEvents()...)
	}
}

// opened is the turn that m asks for, or nil.
func (t *transcript) opened(m journal.Message) *runtimev1.ReadThreadResponse {
	req := m.Input.GetRequest()
	if req == nil || t.ids[req.GetId()] || m.Seq >= t.before {
		return nil
	}
	t.ids[req.GetId()] = true
	return &runtimev1.ReadThreadResponse{Turn: m.Seq, Requested: timestamppb.New(m.Time), Request: req}
}
