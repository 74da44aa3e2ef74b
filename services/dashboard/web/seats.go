package web

import (
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// A hidden tab has no stream, so this is how many pages someone has in sight.
const streamsPerPerson = 32

// seats counts each person's streams on this replica.
type seats struct {
	mu    sync.Mutex
	taken map[string]int
}

func (s *seats) take(principal string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.taken[principal] >= streamsPerPerson {
		return status.Errorf(codes.ResourceExhausted, "You have %d pages open already. Close one of them.", streamsPerPerson)
	}
	s.taken[principal]++
	return nil
}

func (s *seats) leave(principal string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.taken[principal]--; s.taken[principal] == 0 {
		delete(s.taken, principal)
	}
}
