package mcphost

import (
	"context"
	"fmt"
)

// settled returns the first status that is not a start here, or the last before ctx ended.
func (s *server) settled(ctx context.Context) *status {
	for {
		st := s.current()
		if st.state != starting || st.away {
			return st
		}
		select {
		case <-st.replaced:
		case <-ctx.Done():
			return st
		}
	}
}

// acquire waits for the server to be ready on any link but the broken one,
// waking it if need be. The status's link must be released.
func (s *server) acquire(ctx context.Context, broken *link) (*status, error) {
	for {
		switch st, held := s.hold(broken); {
		case held:
			return st, nil
		case st.away:
			return nil, errAway
		case !st.callable():
			return nil, st.refusal()
		default:
			select {
			case <-st.replaced:
			case <-ctx.Done():
				return nil, fmt.Errorf("it is still starting: %w", context.Cause(ctx))
			}
		}
	}
}

func (s *server) hold(broken *link) (st *status, held bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.status.state == sleeping {
		s.begin(func(*status) {})
	}
	if st = s.status; st.link == nil || st.link == broken || st.lease.Lost() {
		return st, false
	}
	st.link.hold()
	return st, true
}

func (s *server) busy() bool {
	l := s.current().link
	return l != nil && l.idleFor() == 0
}
