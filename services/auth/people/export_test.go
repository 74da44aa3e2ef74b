package people

import "time"

// SetClock is for use before the service runs.
func (s *Service) SetClock(now func() time.Time) { s.now = now }
