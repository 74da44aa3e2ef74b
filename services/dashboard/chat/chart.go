package chat

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/parley-agents/parley/services/dashboard/ui"
)

const (
	// A thread shows a turn's last steps, and folds the others away.
	unfoldedSteps = 12
	// The shortest bar, in percent, so that every step can be seen.
	shortestBar = 1.0
)

// chart is a turn's steps on one scale of time.
type chart struct {
	rows   []row
	length time.Duration
}

type row struct {
	step
	index int
	// waits is set for a wait that goes on.
	waits bool
	// x and width place its bar, in percent. A step with no time has no width.
	x, width float64
}

func (t *turnView) chart(now time.Time) (c chart) {
	steps := t.timeline.steps
	if t.running() && !slices.ContainsFunc(t.timeline.calls, (*step).unfinished) {
		steps = append(slices.Clip(steps), &step{name: "Model", tone: ui.Info, began: t.timeline.last, text: "The model is working."})
	}
	first, last := span(steps, now)
	c.length = last.Sub(first)
	percent := func(d time.Duration) float64 { return 100 * float64(d) / float64(max(c.length, 1)) }
	for i, s := range steps {
		r := row{step: *s, index: i, waits: s == t.timeline.wait}
		if r.ended = cmp.Or(s.ended, now); !s.began.IsZero() {
			r.width = min(max(percent(r.ended.Sub(s.began)), shortestBar), 100)
			r.x = min(percent(s.began.Sub(first)), 100-r.width)
		}
		c.rows = append(c.rows, r)
	}
	return c
}

func span(steps []*step, now time.Time) (first, last time.Time) {
	for _, s := range steps {
		if s.began.IsZero() {
			continue
		}
		if first.IsZero() || s.began.Before(first) {
			first = s.began
		}
		if ended := cmp.Or(s.ended, now); ended.After(last) {
			last = ended
		}
	}
	return first, last
}

func (c chart) hasCalls() bool {
	return slices.ContainsFunc(c.rows, func(r row) bool { return r.call != nil })
}

// folded is how many of the first rows are out of sight.
func (c chart) folded() int {
	if len(c.rows) <= unfoldedSteps+2 {
		return 0
	}
	return len(c.rows) - unfoldedSteps
}

// outcome says in words what a row's colour does.
func (r row) outcome() string {
	if r.waits || r.unfinished() && r.began.IsZero() {
		return "waiting"
	}
	return map[ui.Tone]string{ui.Good: "done", ui.Bad: "failed", ui.Info: "running"}[r.tone]
}

func (r row) length() string {
	if r.width == 0 || r.waits {
		return r.outcome()
	}
	return duration(r.ended.Sub(r.began))
}

func duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%d ms", max(d.Milliseconds(), 0))
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%.1f min", d.Minutes())
	default:
		return fmt.Sprintf("%.1f h", d.Hours())
	}
}

func percent(value float64) string { return fmt.Sprintf("%.1f%%", value) }
