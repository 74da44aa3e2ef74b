package chat

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/approval"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	"github.com/parley-agents/parley/pkg/turn"
	"github.com/parley-agents/parley/services/dashboard/web"
)

const queuedUpdates = 1024

// events is the address of the screen's stream. A thread that does not exist yet has only its name.
func (s screen) events() string {
	query := url.Values{"thread": {s.thread.GetKey()}, "after": {strconv.FormatUint(s.turns.from(), 10)}}
	if s.isNew() {
		query["agent"], query["thread"] = []string{s.thread.GetAgent()}, []string{s.thread.GetName()}
	}
	return "/chat/events?" + query.Encode()
}

func (p pages) events(w http.ResponseWriter, r *http.Request) error {
	who, key := web.Caller(r), r.FormValue("thread")
	req := &runtimev1.WatchThreadRequest{Caller: who, Thread: key, Agent: r.FormValue("agent"), From: number(r.FormValue("after"))}
	if req.GetAgent() != "" {
		key = turn.ThreadKey(req.GetAgent(), who.GetPrincipal(), req.GetThread())
	}
	return p.routes.Stream(w, r, func(ctx context.Context, page *web.Stream) error {
		group, ctx := errgroup.WithContext(ctx)
		f := &feed{
			page: page, key: key, stale: map[*turnView]part{},
			updates: make(chan *runtimev1.WatchThreadResponse, queuedUpdates), decided: make(chan struct{}, 1),
		}
		group.Go(func() error { return p.listen(ctx, req, f.updates) })
		group.Go(func() error { p.showWaits(ctx, who, f); return nil })
		group.Go(func() error { return f.run(ctx) })
		if err := group.Wait(); status.Code(err) != codes.NotFound { // then connecting again would not help
			return err
		}
		return nil
	})
}

func (p pages) showWaits(ctx context.Context, who *callerv1.Caller, f *feed) {
	waited := false
	approval.Watch(ctx, p.inbox, waitsOf(who, f.key), func(waits *registryv1.WatchApprovalsResponse) {
		_ = f.page.Send(web.Swap{Target: "#waits", How: "innerMorph", Content: waitList(who, waits)}) // a page that has gone ends ctx
		if waited && waits.GetTotal() == 0 && len(f.decided) == 0 {
			f.decided <- struct{}{}
		}
		waited = waits.GetTotal() > 0
	})
}

func (p pages) listen(ctx context.Context, req *runtimev1.WatchThreadRequest, updates chan<- *runtimev1.WatchThreadResponse) error {
	stream, err := p.runtime.WatchThread(ctx, req)
	for err == nil {
		var update *runtimev1.WatchThreadResponse
		if update, err = stream.Recv(); err == nil {
			select {
			case updates <- update:
			case <-ctx.Done():
			}
		}
	}
	return err
}
