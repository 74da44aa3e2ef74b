package agentruntime

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/digest"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/services/agentruntime/journal"
)

// A turn whose reply nobody collects is forgotten after this long.
const unansweredLife = 30 * 24 * time.Hour

// unanswered knows the turns whose callers have not had their replies, so that
// a caller who sends the same message again joins its turn. Every replica
// mirrors the table, which keeps the question off the path of ordinary calls.
type unanswered struct {
	table *bus.Table[threadv1.Unanswered, *threadv1.Unanswered]
	store journal.Store
	log   hclog.Logger
	// writing keeps this replica's writes of one key in order.
	writing [32]sync.Mutex

	mu     sync.RWMutex
	rows   map[string]bus.Row[threadv1.Unanswered]
	pruned time.Time
}

func newUnanswered(deps service.Deps) *unanswered {
	table := bus.NewTable[threadv1.Unanswered](deps.Bus, "unanswered")
	table.MaxAge = unansweredLife
	return &unanswered{table: table, store: journal.Store{Bus: deps.Bus}, log: deps.Log, rows: map[string]bus.Row[threadv1.Unanswered]{}}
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

// has reports whether req's own caller has yet to collect its reply.
func (u *unanswered) has(req *threadv1.Request) bool {
	return slices.ContainsFunc(joinKeys(req), func(key string) bool { return u.get(key).GetRequestId() == req.GetId() })
}

// requestFor is the request that ask stands for, and whether it may be stored already.
func (u *unanswered) requestFor(ctx context.Context, ask *runtimev1.AskRequest) (req *threadv1.Request, again bool, err error) {
	req = &threadv1.Request{
		Id: ask.GetId(), Caller: ask.GetCaller(), Agent: ask.GetAgent(), Thread: ask.GetThread(), NewThread: ask.GetNewThread(),
		Project: ask.GetProject(), Workspace: ask.GetWorkspace(), Model: ask.GetModel(), Text: ask.GetText(), Images: ask.GetImages(),
	}
	if ask.GetJoin() {
		err = u.join(ctx, req)
	}
	return req, ask.GetAgain() || req.GetText() == "", err
}

// join makes req stand for the turn that has its words, if that reply is still due.
func (u *unanswered) join(ctx context.Context, req *threadv1.Request) error {
	note := u.get(joinKeys(req)[0])
	if note == nil {
		return nil
	}
	reply := &dueReply{id: note.GetRequestId()}
	for m, err := range u.store.All(ctx, journal.KeyOf(req.GetAgent(), req.GetCaller().GetPrincipal(), note.GetThread())) {
		if err != nil {
			return err
		}
		reply.apply(m)
	}
	switch {
	case reply.isDue(time.Now(), u.has):
		req.Id, req.Thread, req.Text = note.GetRequestId(), note.GetThread(), ""
	case reply.req != nil:
		u.set(ctx, reply.req, nil)
	default: // the thread is gone
		u.write(ctx, joinKeys(req)[0], nil)
	}
	return nil
}

// answerWait is one caller's wait for one reply.
type answerWait struct {
	*unanswered
	req                *threadv1.Request
	joinable, answered bool
}

func (u *unanswered) begin(req *threadv1.Request, joinable bool) *answerWait {
	return &answerWait{unanswered: u, req: req, joinable: joinable}
}

func (w *answerWait) see(ctx context.Context, event *threadv1.Event) {
	switch {
	case !w.joinable:
	case event.GetEnded() != nil:
		w.set(ctx, w.req, nil)
		w.answered = ctx.Err() == nil // the caller may have left during that write
	case event.GetParked() != nil:
		w.set(ctx, w.req, w.note())
	}
}

func (w *answerWait) leave(ctx context.Context) {
	if w.joinable && !w.answered {
		w.set(ctx, w.req, w.note())
	}
}

func (w *answerWait) note() *threadv1.Unanswered {
	return &threadv1.Unanswered{Thread: w.req.GetThread(), RequestId: w.req.GetId(), Until: timestamppb.New(time.Now().Add(unansweredLife))}
}

// set writes a request's note, or with nil removes it. A note of another
// request with the same words is left alone.
func (u *unanswered) set(ctx context.Context, req *threadv1.Request, note *threadv1.Unanswered) {
	keys := slices.DeleteFunc(joinKeys(req), func(key string) bool {
		known := u.get(key)
		return note == nil && known.GetRequestId() != req.GetId() || note != nil && known != nil
	})
	var writes sync.WaitGroup
	for _, key := range keys {
		writes.Go(func() { u.write(ctx, key, note) })
	}
	writes.Wait()
}

// write changes the mirror first: a caller whose connection broke is back
// sooner than a disk answers.
func (u *unanswered) write(ctx context.Context, key string, note *threadv1.Unanswered) {
	inOrder := &u.writing[int(key[0])%len(u.writing)]
	inOrder.Lock()
	defer inOrder.Unlock()
	u.mu.Lock()
	u.rows[key] = bus.Row[threadv1.Unanswered]{Key: key, Value: note, Revision: u.rows[key].Revision}
	u.mu.Unlock()
	row, err := u.table.Update(context.WithoutCancel(ctx), key, func(*threadv1.Unanswered) (*threadv1.Unanswered, error) { return note, nil })
	if err != nil {
		u.log.Warn("another replica may misjudge a repeated message", "error", err)
		return
	}
	u.mirror(row)
}
