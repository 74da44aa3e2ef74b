package mcphost

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/parley-agents/parley/pkg/auditlog"
	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	"github.com/parley-agents/parley/pkg/mcpclient"
)

const (
	// The pause before a restart doubles from the first to the longest. After
	// a start that failed it is at least the retry pause.
	firstPause, retryPause, longestPause = 50 * time.Millisecond, time.Second, time.Minute
	// Through a pause this brief, a crashed server keeps its tools and calls wait.
	briefPause = 2 * time.Second
	// A server that ran this long starts its pauses over.
	steadyAfter = 30 * time.Second
	// A server that keeps announcing changes is listed no more often than this.
	relistPause = 100 * time.Millisecond
	pingWithin  = 10 * time.Second
)

// supervisor is the one goroutine that starts and stops a server's links.
type supervisor struct {
	*server
	// overdue ends when calls in flight are no longer waited for.
	overdue  context.Context
	draining sync.WaitGroup
}

// runHere returns once the server is closed or away, and all its links have ended.
func (s *server) runHere(overdue context.Context) {
	v := &supervisor{server: s, overdue: overdue}
	defer s.log.close()
	defer v.draining.Wait()
	for {
		s.mu.Lock()
		life, st, closed := s.life, s.status, s.wanted.Err() != nil
		s.mu.Unlock()
		if closed || st.away {
			return
		}
		if st.state != disabled && !st.settings.unusable() {
			v.keepUp(life)
		}
		<-life.Done()
	}
}

// keepUp runs the server again and again, until it sleeps, needs a sign-in or the life ends.
func (v *supervisor) keepUp(life context.Context) {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		began := time.Now()
		l, err := v.start(life)
		if err != nil {
			pause = max(pause, retryPause)
		} else if err = v.serve(life, l); time.Since(began) > steadyAfter {
			pause = firstPause
		}
		if err != nil {
			v.fail(life, err, l != nil && pause <= briefPause)
		}
		if l != nil {
			v.retire(l)
		}
		if err == nil || wantsLogin(err) || !wait(life, pause) {
			return
		}
	}
}

func (v *supervisor) start(life context.Context) (*link, error) {
	st, began := v.current(), time.Now()
	ctx, cancel := st.settings.startLimit(life)
	defer cancel()
	l, err := v.connect(ctx, st)
	var catalog *mcphostv1.Catalog
	if err == nil {
		if catalog, err = l.list(ctx, v.deps.Secrets.Mask); err != nil {
			err = l.explain(err)
			l.stop()
		}
	}
	took := time.Since(began)
	if err != nil {
		v.report(life, func(st *status) { st.took = took })
		return nil, err
	}
	v.record("mcp.start", "ready", fmt.Sprintf("%s after %v, with %d tools", l.describe(), took.Round(time.Millisecond), len(catalog.GetTools())))
	v.report(life, func(st *status) {
		st.state, st.problem, st.took, st.link, st.afresh, st.catalog = ready, "", took, l, false, catalog
	})
	if !proto.Equal(catalog, st.catalog) {
		v.catalogs.save(v.overdue, v.id, catalog)
	}
	return l, nil
}

// serve returns why a link broke, or nil when the server sleeps or the life ends.
func (v *supervisor) serve(life context.Context, l *link) (err error) {
	// A listing that hangs must not keep the server past its lease.
	defer context.AfterFunc(v.overdue, l.session.Close)()
	for err == nil {
		st := v.current()
		select {
		case <-life.Done():
			return nil
		case <-st.replaced:
		case <-l.session.Done():
			err = l.session.Err()
		case <-l.exited():
			// Its last replies may still be in the pipe. If that stays open, a stray process holds it.
			select {
			case <-l.session.Done():
			case <-time.After(time.Second):
			}
			err = mcpclient.ErrClosed
		case <-l.stale:
			err = v.follow(life, l)
		case <-l.doubted:
			err = l.ping(life)
		case <-l.drowsy(seconds(st.settings.IdleSeconds)):
			if v.sleep(l) {
				return nil
			}
		}
	}
	return l.explain(err)
}

// follow lists the tools after the server said that they changed. If that
// fails, the last list stands and the server's health is in doubt.
func (v *supervisor) follow(life context.Context, l *link) error {
	if err := v.relist(life, l); wantsLogin(err) {
		return err
	} else if err != nil && life.Err() == nil {
		v.log.note("its tools could not be listed again, so the last list stands: %v", err)
		nudge(l.doubted)
	}
	wait(life, relistPause)
	return nil
}

func (s *server) relist(ctx context.Context, l *link) error {
	l.listing.Lock()
	defer l.listing.Unlock()
	ctx, cancel := s.current().settings.startLimit(ctx)
	defer cancel()
	catalog, err := l.list(ctx, s.deps.Secrets.Mask)
	if err != nil {
		return err
	}
	s.mu.Lock()
	news := s.status.link == l && !proto.Equal(catalog, s.status.catalog)
	if news {
		s.publish(func(st *status) { st.catalog = catalog })
	}
	s.mu.Unlock()
	if news {
		s.catalogs.save(ctx, s.id, catalog)
	}
	return nil
}

// sleep reports whether the link was still idle, so that the server now sleeps.
func (v *supervisor) sleep(l *link) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	limit := seconds(v.status.settings.IdleSeconds)
	if v.status.link != l || limit == 0 || l.idleFor() < limit {
		return false
	}
	v.publish(func(st *status) { st.state, st.link = sleeping, nil })
	return true
}

// fail publishes why the server is not running, and records it unless it is no news.
func (v *supervisor) fail(life context.Context, err error, comingBack bool) {
	state, outcome, problem := failed, "failed", clean(v.deps.Secrets.Mask, message(err))
	switch {
	case life.Err() != nil:
		return
	case wantsLogin(err):
		state, outcome, problem = needsLogin, "needs-login", "it needs a sign-in; run "+v.command("login")
	case comingBack:
		state = starting
	}
	switch last := v.current(); {
	case last.state == ready:
		v.record("mcp.exit", outcome, problem)
	case last.state != state:
		v.record("mcp.start", outcome, problem)
	}
	v.report(life, func(st *status) { st.state, st.problem, st.link = state, problem, nil })
}

func (v *supervisor) record(action, outcome, detail string) {
	v.log.note("%s: %s", outcome, detail)
	v.deps.Log.Info(action, "server", v.id.name, "project", v.id.project, "outcome", outcome, "detail", detail)
	if v.id.project != "" {
		detail += " (in " + v.id.project + ")"
	}
	v.deps.Audit.Note(auditlog.Record{Action: action, Target: v.id.name, Outcome: outcome, Detail: detail})
}

// retire stops a link that takes no more calls. An idle one is gone before its
// successor starts, which may need its port or its lock.
func (v *supervisor) retire(l *link) {
	drained := l.drained()
	select {
	case <-drained:
		l.stop()
	default:
		v.draining.Go(func() {
			defer l.stop()
			select {
			case <-drained:
			case <-v.overdue.Done():
			}
		})
	}
}

// answered reports whether err is the server's own JSON-RPC error.
func answered(err error) bool {
	_, ok := errors.AsType[*mcpclient.Error](err)
	return ok
}

// wait reports whether the time passed before ctx ended.
func wait(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
