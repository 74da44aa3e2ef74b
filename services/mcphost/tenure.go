package mcphost

import (
	"context"

	"github.com/parley-agents/parley/services/mcphost/lease"
)

// supervise returns once the server is closed and all its links have ended.
// With leases, it runs the server only while this replica holds it.
func (s *server) supervise(overdue context.Context, leases *lease.Registry) {
	if leases == nil {
		s.runHere(overdue)
		return
	}
	for {
		l := leases.Await(s.wanted, s.id.key(), s.id.project == "", s.standBy)
		if l == nil {
			return
		}
		s.runUnder(l)
		l.Release()
	}
}

func (s *server) runUnder(l *lease.Lease) {
	recalled, cancel := l.Recalled()
	defer cancel()
	s.moveIn(l)
	defer context.AfterFunc(recalled, s.moveOut)()
	s.runHere(l.Context())
}

// moveIn begins with what the server offered when it last ran, wherever that was.
func (s *server) moveIn(l *lease.Lease) {
	entry := s.current().settings
	ctx, cancel := context.WithTimeout(l.Context(), recallWithin)
	defer cancel()
	catalog := s.catalogs.recall(ctx, s.id, entry)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.begin(func(st *status) {
		if st.away, st.holder, st.lease = false, nil, l; catalog != nil && st.settings.launch == entry.launch {
			st.catalog = catalog
		}
	})
}

// moveOut takes no more calls here. Those in flight finish, unless the lease is lost.
func (s *server) moveOut() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.begin(func(st *status) { st.away, st.lease = true, nil })
}

// standBy notes which replica holds the server, if any.
func (s *server) standBy(holder *lease.Peer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.status.holder != holder {
		s.begin(func(st *status) { st.holder = holder })
	}
}
