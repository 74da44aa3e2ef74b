package mcphost

import "time"

// SweepAt looks for unused projects as if the time had come.
func (s *Service) SweepAt(now time.Time) { s.fleet.reconcile("", now) }

// TakeNoServers makes a replica hand every errand on.
func (s *Service) TakeNoServers() { s.fleet.leases.Leave() }
