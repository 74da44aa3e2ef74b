package mcpclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/parley-agents/parley/pkg/mcpstdio"
)

const (
	// probeSilence is how long a server may ignore server/discover.
	probeSilence = 750 * time.Millisecond
	// framingSilence is how long it may ignore the handshake too before the
	// other framing is tried.
	framingSilence = 3 * time.Second
	probeTick      = 50 * time.Millisecond
)

// opening is a way to begin with a stdio server.
type opening struct {
	handshake bool
	framing   mcpstdio.Framing
}

type opened struct {
	opening
	terms *terms
	err   error
}

// probe negotiates with a stdio server. It goes through the openings, taking
// the next after a refusal or a silence. The earlier ones stay in flight, so a
// server that was only slow loses nothing; and where the system shows that
// the server has not read its input yet, that time is no silence.
type probe struct {
	s       *Session
	pipes   *pipes
	plan    []opening
	tried   int
	waiting int
	results chan opened
	silence time.Duration
	refusal error
}

func newProbe(s *Session, pipes *pipes) *probe {
	framing := cmp.Or(s.opts.Framing, s.opts.Hint.Framing, mcpstdio.Newline)
	plan := []opening{{false, framing}, {true, framing}}
	if hasHandshake(s.opts.Hint.Revision) {
		plan = plan[1:]
	}
	switch {
	case s.opts.Framing != "":
	case s.opts.Hint.Framing == "":
		plan = append(plan, opening{true, mcpstdio.ContentLength})
	case framing == mcpstdio.ContentLength:
		plan = append(plan, opening{true, mcpstdio.Newline})
	}
	return &probe{s: s, pipes: pipes, plan: plan, results: make(chan opened, len(plan)+1)}
}

func (p *probe) run(ctx context.Context) (*terms, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	tick := time.NewTicker(probeTick)
	defer tick.Stop()
	p.next(ctx)
	for {
		select {
		case r := <-p.results:
			if t, err := p.judge(ctx, r); t != nil || err != nil {
				return t, err
			}
		case <-tick.C:
			if p.impatient() {
				p.next(ctx)
			}
		case <-ctx.Done():
			return nil, p.timedOut(ctx)
		case <-p.s.Done():
			return nil, p.exited()
		}
	}
}

func (p *probe) next(ctx context.Context) {
	o := p.plan[p.tried]
	p.tried, p.waiting, p.silence = p.tried+1, p.waiting+1, 0
	p.pipes.writer.SetFraming(o.framing)
	open := p.s.discover
	if o.handshake {
		open = p.s.initialize
	}
	p.s.spawn(func() {
		t, err := open(ctx)
		p.results <- opened{o, t, err}
	})
}

// impatient counts a tick, and reports whether it is time for the next opening.
func (p *probe) impatient() bool {
	if p.tried == len(p.plan) || hasUnread(p.pipes.stdin) {
		return false
	}
	p.silence += probeTick
	next := p.plan[p.tried].framing
	if next == p.plan[p.tried-1].framing || p.pipes.reader.Framing() == mcpstdio.ContentLength && next == mcpstdio.ContentLength {
		return p.silence >= probeSilence
	}
	return p.silence >= framingSilence
}

// judge returns neither terms nor an error while there is more to wait for.
func (p *probe) judge(ctx context.Context, r opened) (*terms, error) {
	p.waiting--
	switch {
	case r.err == nil:
		return p.accept(r), nil
	case ctx.Err() != nil:
		return nil, p.timedOut(ctx)
	case errors.Is(r.err, ErrClosed):
		return nil, p.exited()
	case r.handshake || p.refusal == nil:
		p.refusal = r.err
	}
	// Even a refusal shows that the framing is understood.
	p.plan = append(p.plan[:p.tried:p.tried], p.untried(r.framing)...)
	if p.tried < len(p.plan) {
		p.next(ctx)
	} else if p.waiting == 0 {
		return nil, fmt.Errorf("the server refused the handshake: %w", p.refusal)
	}
	return nil, nil
}

// untried lists the openings with this framing that have not been sent.
func (p *probe) untried(framing mcpstdio.Framing) (rest []opening) {
	for _, o := range []opening{{true, framing}, {false, framing}} {
		if !slices.Contains(p.plan[:p.tried], o) {
			rest = append(rest, o)
		}
	}
	return rest
}

func (p *probe) accept(r opened) *terms {
	if r.handshake && !p.plan[0].handshake && p.waiting == p.tried-1 {
		// A slow server that speaks both ways may answer in either order.
		select {
		case earlier := <-p.results:
			if earlier.err == nil {
				r = earlier
			}
		case <-time.After(probeTick):
			if r.framing == p.plan[0].framing {
				p.s.repaired("it does not answer server/discover; the older handshake was used")
			}
		}
	}
	if r.framing == mcpstdio.ContentLength {
		p.s.repaired("it wants Content-Length headers instead of one message a line; they are sent")
	}
	p.pipes.writer.SetFraming(r.framing)
	r.terms.info.Type, r.terms.info.Framing = TypeStdio, r.framing
	return r.terms
}

// confirm also checks on a server that was sent Content-Length headers only
// because it was slow, as one behind docker or ssh can be. If it exits on
// reading them, it is to be started again without.
func (p *probe) confirm(ctx context.Context, t *terms) error {
	err := p.s.confirm(ctx, t)
	headed := func(o opening) bool { return o.framing == mcpstdio.ContentLength }
	if headed(p.plan[0]) || t.info.Framing != mcpstdio.Newline || !slices.ContainsFunc(p.plan[:p.tried], headed) {
		return err
	}
	if err == nil {
		short, cancel := context.WithTimeout(ctx, framingSilence)
		defer cancel()
		if err = p.s.Ping(short); !errors.Is(err, ErrClosed) {
			return nil
		}
	}
	return &RestartError{Hint: t.info.Hint, Err: err}
}

func (p *probe) timedOut(ctx context.Context) error {
	advice := `check that the command runs an MCP server on stdio, or set "framing" if it needs "content-length"`
	if hasUnread(p.pipes.stdin) {
		advice = "it has not read its input yet, so it may need longer to start"
	} else if slices.Contains(p.s.Repairs(), strayText) {
		advice = "it printed text that is not MCP, which is in its log; check that the command runs an MCP server on stdio, with one message a line"
	}
	return fmt.Errorf("the server did not answer (%s): %w", advice, context.Cause(ctx))
}

// exited blames the last opening, and proposes one that has not failed yet.
func (p *probe) exited() error {
	err := cmp.Or(p.s.Err(), ErrClosed)
	first, last := p.plan[0], p.plan[p.tried-1]
	hint := Hint{Revision: Revision20251125, Framing: p.s.opts.Hint.Framing}
	switch {
	case last.framing != first.framing && first.framing == mcpstdio.Newline:
		hint = Hint{Revision: p.s.opts.Hint.Revision, Framing: mcpstdio.Newline}
	case !first.handshake:
	case p.s.opts.Framing == "" && hint.Framing == "":
		hint.Framing = mcpstdio.ContentLength
	default:
		return err
	}
	return &RestartError{Hint: hint, Err: err}
}
