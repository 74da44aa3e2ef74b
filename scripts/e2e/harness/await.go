package harness

import "regexp"

// Await returns the first group of pattern, once the process has printed a match.
func (p *Process) Await(pattern *regexp.Regexp) string {
	p.t.Helper()
	var match []string
	Eventually(p.t, "the process prints "+pattern.String(), func() bool {
		ended := false
		select {
		case <-p.Done():
			ended = true
		default:
		}
		printed := p.Stdout.String() + p.Stderr.String()
		if match = pattern.FindStringSubmatch(printed); match == nil && ended {
			p.t.Fatalf("%v ended without printing %s:\n%s", p.cmd, pattern, printed)
		}
		return match != nil
	})
	return match[1]
}
