package chat

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/caller"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/turn"
)

// A resumed chat shows this many finished turns.
const shownTurns = 3

// follow shows a turn until it ends, and puts to the person what it waits for.
func (s *session) follow(ctx context.Context, req *runtimev1.AskRequest) error {
	if s.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.Timeout)
		defer cancel()
	}
	view, asker := newTurnView(s.console), newAsker(s.Options, s.console)
	follower := turn.Follower{Runtime: s.runtime, Request: req, OnLost: view.lost, OnUpdate: func(update *runtimev1.AskResponse) {
		view.update(update)
		asker.update(update)
	}}
	view.redraw()
	stop := beside(ctx, asker.run)
	ended, err := follower.Run(ctx)
	stop()
	view.end(ended)
	s.stored = s.stored || follower.Accepted()
	switch {
	case err == nil && ended.GetOutcome() == threadv1.Outcome_OUTCOME_DONE:
		return s.console.reply(ended.GetText())
	case err == nil:
		return errors.New(ended.GetText())
	case errors.Is(context.Cause(ctx), ErrInterrupted):
		s.cancel(ctx, follower.Request)
	case follower.Accepted() && (ctx.Err() != nil && !errors.Is(ctx.Err(), context.DeadlineExceeded)):
		s.note("The turn goes on.")
	case follower.Accepted() && (ctx.Err() != nil || status.Code(err) == codes.DeadlineExceeded):
		return fmt.Errorf("timed out, and the turn goes on; see `parley threads show %s`, or `parley threads cancel %[1]s`", req.GetThread())
	case errors.Is(err, turn.ErrUnconfirmed):
		return fmt.Errorf("%w. Before you ask again, see in `parley threads show %s` that it did not get through", err, req.GetThread())
	}
	return err
}

func (s *session) cancel(ctx context.Context, req *runtimev1.AskRequest) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	_, err := s.runtime.CancelThread(ctx, &runtimev1.CancelThreadRequest{Thread: req.GetThread(), Agent: req.GetAgent(), RequestId: req.GetId()})
	if err != nil {
		s.note("The turn was not cancelled: %s", rpc.Message(err))
	} else {
		s.note("Cancelled.")
	}
}

// resume shows the thread's last turns, and follows those that are unfinished.
func (s *session) resume(ctx context.Context) error {
	turns, earlier, err := s.lastTurns(ctx)
	if status.Code(err) == codes.NotFound {
		s.note("%s is a new thread.", s.Thread)
		return nil
	}
	if earlier > 0 {
		s.note("%d earlier turn(s): parley threads show %s", earlier, s.Thread)
	}
	for _, t := range turns {
		s.stored = true
		s.console.narrate(said(t.GetRequest().GetText(), s.console.page()))
		if ended := turn.EndOf(t.GetEvents()); ended != nil {
			s.replay(t, ended)
			continue
		}
		req := s.request(t.GetRequest().GetText())
		req.Id, req.Again = t.GetRequest().GetId(), true
		if err := s.follow(ctx, req); err != nil {
			return err
		}
	}
	return err
}

func (s *session) lastTurns(ctx context.Context) (turns []*runtimev1.ReadThreadResponse, earlier int, err error) {
	stream, err := s.runtime.ReadThread(ctx, &runtimev1.ReadThreadRequest{Thread: s.Thread, Agent: s.Agent})
	for err == nil {
		var t *runtimev1.ReadThreadResponse
		if t, err = stream.Recv(); err != nil {
			break
		}
		if !caller.IsPerson(t.GetRequest().GetCaller()) {
			return nil, 0, fmt.Errorf("%s is another caller's thread, which `parley threads show` prints; what you say here goes to one of your own", s.Thread)
		}
		s.Thread = t.GetRequest().GetThread() // it may have been given by its key
		if turns = append(turns, t); len(turns) > shownTurns && turn.EndOf(turns[0].GetEvents()) != nil {
			turns, earlier = turns[1:], earlier+1
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return turns, earlier, err
}

func (s *session) replay(t *runtimev1.ReadThreadResponse, ended *threadv1.Ended) {
	view := newTurnView(s.console)
	view.streams = true
	for _, event := range t.GetEvents() {
		view.event(event)
	}
	view.end(ended)
	if ended.GetOutcome() != threadv1.Outcome_OUTCOME_DONE {
		s.note("%s", ended.GetText())
	}
}
