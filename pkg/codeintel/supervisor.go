package codeintel

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const maxBackOff = time.Minute

var (
	errEnded = errors.New("ended")
	errSlow  = errors.New("did not answer")
)

// supervisor keeps one server running for as long as it is asked.
type supervisor struct {
	server *server
	// The failures since the last answer, and the last of them.
	failures int
	failure  error
	retryAt  time.Time
	// slow says that the last call ran out of time.
	slow bool
}

// run gives use a server that knows the files as they are now. A question
// changes nothing, so after a crash it is put again.
func (s *supervisor) run(ctx context.Context, l *launch, use func(context.Context, *server) error) error {
	for {
		if wait := time.Until(s.retryAt); wait > 0 {
			return fmt.Errorf("%w\n(it can be started again in %v)", s.failure, wait.Truncate(time.Second)+time.Second)
		}
		files, err := scan(ctx, l)
		if err != nil {
			return err
		}
		if err := s.ensure(ctx, l, files); err != nil {
			return err
		}
		if err := s.attempt(ctx, l, files, use); !errors.Is(err, errEnded) {
			return err
		}
	}
}

func (s *supervisor) ensure(ctx context.Context, l *launch, files snapshot) (err error) {
	if s.server != nil && s.server.canFollow(files) {
		return nil
	}
	s.stop()
	if s.server, err = start(ctx, l, files); err != nil && ctx.Err() == nil {
		s.fail(err)
	}
	return err
}

func (s *supervisor) attempt(ctx context.Context, l *launch, files snapshot, use func(context.Context, *server) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, l.CallTimeout, errSlow)
	defer cancel()
	server := s.server
	err := server.follow(ctx, l.ws, files)
	if err != nil {
		s.stop() // what it knows is uncertain
	} else {
		err = use(ctx, server)
	}
	switch {
	case errors.Is(err, errEnded):
		s.stop()
		s.fail(server.obituary())
	case errors.Is(err, errSlow):
		// Once, it may be loading a large project. Twice, it is stuck.
		if s.slow = !s.slow; !s.slow {
			s.stop()
		}
		return fmt.Errorf("%s %w within %v; it may still be loading the project, so try again", l.command, err, l.CallTimeout)
	case ctx.Err() == nil:
		s.failures, s.slow = 0, false
	}
	return err
}

// fail lets the first failure pass, and doubles the wait for each further one.
func (s *supervisor) fail(err error) {
	if s.failures++; s.failures > 1 {
		s.failure, s.retryAt = err, time.Now().Add(min(time.Second<<min(s.failures-1, 6), maxBackOff))
	}
}

func (s *supervisor) stop() {
	if s.server != nil {
		s.server.stop()
		s.server = nil
	}
}
