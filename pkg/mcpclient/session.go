package mcpclient

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/parley-agents/parley/pkg/excerpt"
)

const (
	maxRepairs = 100
	maxLogLine = 8 << 10
)

// Session is a connection to one server, safe for concurrent use.
type Session struct {
	opts      Options
	transport transport
	flights   flights
	parking   parking
	narrowing atomic.Int32
	terms     atomic.Pointer[terms]
	renewing  chan struct{} // a lock that a context can give up on
	mirrors   atomic.Pointer[map[string][]mirror]

	ctx   context.Context // ends with the session, and holds the reason
	stop  context.CancelCauseFunc
	close func()

	mu      sync.Mutex
	tasks   sync.WaitGroup
	repairs []string
}

// transport carries messages to the server, and hands what comes back to
// Session.receive.
type transport interface {
	// start sends a request. After an error, nothing of it was sent.
	start(ctx context.Context, x *exchange, body []byte) error
	// withdraw gives up on a request, and reports whether the server
	// certainly never saw it.
	withdraw(x *exchange) bool
	// notify sends a message that has no reply, and keeps it ahead of later ones.
	notify(ctx context.Context, t *terms, body []byte) error
	// tell sends a message that has no reply, if it can, without waiting.
	tell(t *terms, body []byte)
	// close interrupts all I/O.
	close()
}

func newSession(opts Options) *Session {
	opts.Version = cmp.Or(opts.Version, "dev")
	opts.AnswerTimeout = cmp.Or(opts.AnswerTimeout, 24*time.Hour)
	s := &Session{opts: opts, renewing: make(chan struct{}, 1)}
	s.ctx, s.stop = context.WithCancelCause(context.Background())
	s.terms.Store(&terms{})
	s.close = sync.OnceFunc(func() {
		s.fail(ErrClosed)
		s.transport.close()
		s.parking.clear()
		s.tasks.Wait()
	})
	return s
}

// Info describes the server. It can change when a remote session is renewed.
func (s *Session) Info() Info { return s.terms.Load().info }

// Repairs lists, in words, how the server departs from the protocol and what
// was done about it.
func (s *Session) Repairs() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.repairs)
}

// Done is closed when the session ends. A Streamable HTTP session has no
// connection to lose, and ends only with Close.
func (s *Session) Done() <-chan struct{} { return s.ctx.Done() }

// Err says why the session ended, or is nil.
func (s *Session) Err() error { return context.Cause(s.ctx) }

// Close fails the calls in flight, closes the pipes or connections, and waits
// for the session's goroutines. It must be called even after Done.
func (s *Session) Close() { s.close() }

// Ping checks that the server answers.
func (s *Session) Ping(ctx context.Context) error {
	method := "ping"
	if s.terms.Load().stateless() {
		method = methodDiscover
	}
	_, err := s.query(ctx, &request{method: method})
	if hasCode(err, codeMethodNotFound) {
		return nil
	}
	return err
}

// fail ends the session and every call that waits.
func (s *Session) fail(cause error) {
	s.mu.Lock()
	s.stop(cause)
	s.mu.Unlock()
	s.flights.shut(s.Err())
}

// spawn runs f on a goroutine that Close waits for, unless the session has ended.
func (s *Session) spawn(f func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return false
	}
	s.tasks.Go(f)
	return true
}

func (s *Session) repaired(format string, args ...any) {
	text := excerpt.Of(fmt.Sprintf(format, args...), 500)
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.repairs) < maxRepairs && !slices.Contains(s.repairs, text) {
		s.repairs = append(s.repairs, text)
	}
}

func (s *Session) log(line []byte) {
	if s.opts.Log != nil {
		s.opts.Log(excerpt.Of(line, maxLogLine))
	}
}

func (s *Session) changed(lists ...List) {
	if s.opts.Changed == nil {
		return
	}
	for _, list := range lists {
		s.opts.Changed(list)
	}
}
