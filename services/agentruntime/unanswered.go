package agentruntime

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/digest"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	"github.com/parley-agents/parley/pkg/service"
)

// The same message joins a turn that has waited for this long, and one whose
// caller merely left for this long.
const (
	joinWaiting = 30 * 24 * time.Hour
	joinLeft    = 15 * time.Minute
)

// unanswered knows the turns whose callers have not had their replies, so that
// a caller who sends the same message again joins its turn. Every replica
// mirrors the table, which keeps the question off the path of ordinary calls.
type unanswered struct {
	table *bus.Table[threadv1.Unanswered, *threadv1.Unanswered]
	log   hclog.Logger

	mu     sync.RWMutex
	rows   map[string]bus.Row[threadv1.Unanswered]
	pruned time.Time
}

func newUnanswered(deps service.Deps) *unanswered {
	table := bus.NewTable[threadv1.Unanswered](deps.Bus, "unanswered")
	table.MaxAge = joinWaiting
	return &unanswered{table: table, log: deps.Log, rows: map[string]bus.Row[threadv1.Unanswered]{}}
}

func (u *unanswered) load(ctx context.Context) error {
	if err := u.table.Ensure(ctx); err != nil {
		return err
	}
	for row, err := range u.table.All(ctx, ">") {
		if err != nil {
			return err
		}
		u.mirror(row)
	}
	return nil
}

func (u *unanswered) follow(ctx context.Context) error { return u.table.Follow(ctx, u.mirror) }

func (u *unanswered) mirror(row bus.Row[threadv1.Unanswered]) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if row.Revision > u.rows[row.Key].Revision {
		u.rows[row.Key] = row
	}
	if time.Since(u.pruned) > time.Minute {
		u.pruned = time.Now()
		maps.DeleteFunc(u.rows, func(key string, other bus.Row[threadv1.Unanswered]) bool {
			return key != row.Key && !holds(other.Value)
		})
	}
}

func holds(note *threadv1.Unanswered) bool { return time.Now().Before(note.GetUntil().AsTime()) }

func (u *unanswered) get(key string) *threadv1.Unanswered {
	u.mu.RLock()
	defer u.mu.RUnlock()
	if note := u.rows[key].Value; holds(note) {
		return note
	}
	return nil
}

// joinKeys lists the ways to send a request again: first as it was sent, and
// then, if its thread's name was made up, with that name.
func joinKeys(req *threadv1.Request) []string {
	key := func(thread string) string {
		return digest.Of(req.GetCaller().GetPrincipal(), req.GetAgent(), thread, req.GetText())
	}
	if req.GetNewThread() {
		return []string{key(""), key(req.GetThread())}
	}
	return []string{key(req.GetThread())}
}

// requestFor is the request that ask stands for, and whether it may be stored already.
func (u *unanswered) requestFor(ask *runtimev1.AskRequest) (req *threadv1.Request, again bool) {
	req = &threadv1.Request{
		Id: ask.GetId(), Caller: ask.GetCaller(), Agent: ask.GetAgent(), Thread: ask.GetThread(), NewThread: ask.GetNewThread(),
		Project: ask.GetProject(), Workspace: ask.GetWorkspace(), Model: ask.GetModel(), Text: ask.GetText(), Images: ask.GetImages(),
	}
	if ask.GetJoin() {
		if note := u.get(joinKeys(req)[0]); note != nil {
			req.Id, req.Thread, req.Text = note.GetRequestId(), note.GetThread(), ""
		}
	}
	return req, ask.GetAgain() || req.GetText() == ""
}

// answerWait is one caller's wait for one reply.
type answerWait struct {
	*unanswered
	req *threadv1.Request
	// settled means that leaving changes nothing: the turn has ended or is noted.
	joinable, settled bool
}

func (u *unanswered) begin(req *threadv1.Request, joinable bool) *answerWait {
	return &answerWait{unanswered: u, req: req, joinable: joinable}
}

func (w *answerWait) see(ctx context.Context, event *threadv1.Event) {
	switch {
	case !w.joinable:
	case event.GetEnded() != nil:
		w.settled = true
		w.set(ctx, nil)
	case event.GetParked() != nil && !w.settled:
		w.settled = true
		w.set(ctx, w.note(joinWaiting))
	}
}

func (w *answerWait) leave(ctx context.Context) {
	if w.joinable && !w.settled {
		w.set(ctx, w.note(joinLeft))
	}
}

func (w *answerWait) note(lasts time.Duration) *threadv1.Unanswered {
	return &threadv1.Unanswered{Thread: w.req.GetThread(), RequestId: w.req.GetId(), Until: timestamppb.New(time.Now().Add(lasts))}
}

// set writes the request's note, or with nil removes it. A note of another
// request with the same words, and one that lasts longer, is left alone.
func (w *answerWait) set(ctx context.Context, note *threadv1.Unanswered) {
	for _, key := range joinKeys(w.req) {
		known := w.get(key)
		ours := known.GetRequestId() == w.req.GetId()
		if note == nil && !ours || note != nil && known != nil && (!ours || time.Until(known.GetUntil().AsTime()) > joinLeft) {
			continue
		}
		row, err := w.table.Update(context.WithoutCancel(ctx), key, func(*threadv1.Unanswered) (*threadv1.Unanswered, error) { return note, nil })
		if err != nil {
			w.log.Warn("a repeated message may start a turn of its own", "thread", w.req.GetThread(), "error", err)
			return
		}
		w.mirror(row)
	}
}
