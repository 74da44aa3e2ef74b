package codeintel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A server that pushes may send an empty report first and the real one later,
// so a report counts once this long has passed without another.
const (
	settleFound = 300 * time.Millisecond
	settleEmpty = 2 * time.Second
)

var errUnchecked = errors.New("the language server gave no diagnostics for this file, so it is not known whether it has problems; run the project's build or linter")

// severities are numbered from 1.
var severities = []string{"error", "warning", "information", "hint"}

type diagnostic struct {
	Range    span
	Severity int
	Message  string
}

type diagnoser func(context.Context, *server, *document) ([]diagnostic, error)

func diagnostics(ctx context.Context, v *view, d *document) (string, error) {
	diagnose := v.lang.diagnose
	if diagnose == nil {
		diagnose = anyDiagnostics
	}
	found, err := diagnose(ctx, v.server, d)
	if err != nil {
		return "", err
	}
	slices.SortStableFunc(found, func(a, b diagnostic) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Range.Start.Line, b.Range.Start.Line))
	})
	var rows []string
	lines := splitLines(d.text)
	for _, f := range found {
		at, line := f.Range.Start, lineAt(lines, f.Range.Start.Line)
		rows = append(rows, fmt.Sprintf("%s:%d:%d: %s: %.1000s\n    %s", d.name, at.Line+1, column(line, at.Character),
			severities[f.rank()], strings.TrimSpace(f.Message), excerpt(line)))
	}
	return join(slices.Compact(rows), fmt.Sprintf("%s found no problems in %s.", v.lang.command, d.name)), nil
}

func (d diagnostic) rank() int { return min(max(d.Severity, 1), len(severities)) - 1 }

func anyDiagnostics(ctx context.Context, s *server, d *document) ([]diagnostic, error) {
	if !s.news.pulls.Load() && s.news.latest(d.path) == nil {
		if err := s.resend(ctx, d); err != nil {
			return nil, err
		}
	}
	// A server may take up pulling at any time, and then pushes no more.
	var last *report
	var settled time.Time
	for !s.news.pulls.Load() {
		if r := s.news.latest(d.path); r != last {
			last, settled = r, time.Now().Add(r.settling())
		}
		var timer <-chan time.Time
		if last != nil {
			if timer = time.After(time.Until(settled)); !time.Now().Before(settled) {
				return slices.Clone(last.Diagnostics), nil
			}
		}
		if err := s.await(ctx, s.news.arrived, timer); errors.Is(err, errSlow) {
			return nil, errUnchecked
		} else if err != nil {
			return nil, err
		}
	}
	return pullDiagnostics(ctx, s, d)
}

func (r *report) settling() time.Duration {
	if len(r.Diagnostics) == 0 {
		return settleEmpty
	}
	return settleFound
}

func pullDiagnostics(ctx context.Context, s *server, d *document) ([]diagnostic, error) {
	var reply struct{ Items *[]diagnostic }
	if err := s.call(ctx, "textDocument/diagnostic", d.params(), &reply); err != nil {
		return nil, err
	}
	if reply.Items == nil {
		return nil, errUnchecked
	}
	return *reply.Items, nil
}
