package mcphost

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/parley-agents/parley/pkg/confine"
	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	"github.com/parley-agents/parley/pkg/mcpclient"
	"github.com/parley-agents/parley/pkg/mcpoauth"
	"github.com/parley-agents/parley/pkg/secret"
)

// link is one session with a server, and the process behind it if it is local.
type link struct {
	session *mcpclient.Session
	// One of child and signIn is set.
	child  *child
	signIn *mcpoauth.Client
	// launch is the digest of the settings that it was opened with.
	launch string
	// repairs are those that opening the session took.
	repairs []string
	// stale asks the supervisor to list the tools again, and doubted to check
	// that the server still answers.
	stale, doubted chan struct{}
	listing        sync.Mutex

	mu       sync.Mutex
	calls    int
	lastUsed time.Time
	empty    chan struct{} // set once it is retired
}

func nudge(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// connect opens a session, beginning with the handshake that worked last time.
func (s *server) connect(ctx context.Context, st *status) (*link, error) {
	entry, err := st.settings.expand(ctx, s.deps.Secrets)
	if err != nil {
		return nil, err
	}
	known := st.catalog.GetHandshake()
	if st.afresh {
		known = nil
	}
	l := &link{launch: st.settings.launch, stale: make(chan struct{}, 1), doubted: make(chan struct{}, 1)}
	opts := mcpclient.Options{Hint: hintOf(known), Log: s.log.line, Changed: func(list mcpclient.List) {
		if list == mcpclient.Tools {
			nudge(l.stale)
		}
	}}
	if build, ok := debug.ReadBuildInfo(); ok {
		opts.Version = build.Main.Version
	}
	if st.settings.URL != "" {
		err = s.dial(ctx, l, entry, opts)
	} else {
		err = s.spawn(ctx, l, entry, opts)
	}
	if err != nil {
		return nil, err
	}
	if l.session.Info().Hint == opts.Hint {
		l.repairs = known.GetRepairs()
	} else {
		l.repairs = l.allRepairs(s.deps.Secrets.Mask)
	}
	return l, nil
}

// list asks the server what it offers.
func (l *link) list(ctx context.Context, mask *secret.Mask) (*mcphostv1.Catalog, error) {
	tools, err := l.session.Tools(ctx)
	if err != nil {
		return nil, err
	}
	info := l.session.Info()
	catalog := &mcphostv1.Catalog{
		Configuration: l.launch, Resources: info.HasResources, Prompts: info.HasPrompts, Handshake: handshakeOf(info.Hint, l.repairs),
	}
	for _, t := range tools {
		catalog.Tools = append(catalog.Tools, describeTool(t, mask))
	}
	return catalog, nil
}

func (l *link) allRepairs(mask *secret.Mask) []string {
	repairs := slices.Clone(l.repairs)
	for _, repair := range l.session.Repairs() {
		if repair = clean(mask, repair); !slices.Contains(repairs, repair) {
			repairs = append(repairs, repair)
		}
	}
	return repairs
}

func (l *link) confinement() confine.Level {
	if l == nil || l.child == nil {
		return ""
	}
	return l.child.Level
}

func (l *link) describe() string {
	info := l.session.Info()
	text := fmt.Sprintf("MCP %s over %s", info.Revision, info.Type)
	if l.child != nil {
		text += fmt.Sprintf(" (confinement: %s)", l.child.Level)
	}
	return text
}

func (l *link) ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pingWithin)
	defer cancel()
	if err := l.session.Ping(ctx); err != nil && !answered(err) {
		return fmt.Errorf("it stopped answering: %w", err)
	}
	return nil
}

// explain puts what is known of a process's end in the place of a closed pipe.
func (l *link) explain(err error) error {
	if l.child != nil && errors.Is(err, mcpclient.ErrClosed) {
		return l.child.obituary()
	}
	return err
}

func (l *link) stop() {
	if l.child != nil {
		l.child.stop()
	}
	l.session.Close()
	if l.signIn != nil {
		l.signIn.CloseIdleConnections()
	}
}

// exited yields when the process has ended, and never for a remote server.
func (l *link) exited() <-chan struct{} {
	if l.child == nil {
		return nil
	}
	return l.child.Done()
}

func (l *link) hold() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.calls++
}

func (l *link) release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lastUsed = time.Now()
	if l.calls--; l.calls == 0 && l.empty != nil {
		close(l.empty)
	}
}

// drained returns a channel that is closed when no call is in flight. It is
// called once, when no more can begin.
func (l *link) drained() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.empty = make(chan struct{}); l.calls == 0 {
		close(l.empty)
	}
	return l.empty
}

// idleFor is zero while a call is in flight or waits for a person.
func (l *link) idleFor() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lastUsed.IsZero() {
		l.lastUsed = time.Now()
	}
	if l.calls > 0 || l.session.Parked() > 0 {
		return 0
	}
	return max(time.Since(l.lastUsed), 1)
}

// drowsy yields when the link could first have been idle for limit, and never if that is zero.
func (l *link) drowsy(limit time.Duration) <-chan time.Time {
	if limit == 0 {
		return nil
	}
	return time.After(limit - l.idleFor())
}
