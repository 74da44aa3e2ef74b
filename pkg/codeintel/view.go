package codeintel

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/parley-agents/parley/pkg/confine"
	"github.com/parley-agents/parley/pkg/workspace"
)

const maxResults = 200

// view is one call's use of a server. Every place that the server names passes
// through it, and so through the workspace's rules.
type view struct {
	*server
	ws *workspace.Workspace
}

func (v *view) answer(ctx context.Context, path string, q question) (string, error) {
	d, err := readNamed(v.ws, path)
	if err != nil {
		return "", err
	}
	if err := v.show(ctx, d); err != nil {
		return "", err
	}
	if err := v.awaitQuiet(ctx); err != nil {
		return "", err
	}
	text, err := q(ctx, v, d)
	if err == nil && v.news.busy() {
		// It began to load the project only after it was asked.
		if err = v.awaitQuiet(ctx); err == nil {
			text, err = q(ctx, v, d)
		}
	}
	if err != nil {
		return "", fmt.Errorf("%w%s", err, v.caveats())
	}
	return text + v.caveats(), nil
}

func (v *view) caveats() (text string) {
	for _, task := range v.news.running() {
		text += fmt.Sprintf("\n[This may be incomplete: the language server reports %.400q.]", task)
	}
	if v.files.partial {
		text += "\n[The workspace is too large to check whole, so changes to other files may be missed.]"
	}
	return text
}

// awaitQuiet gives the server's own work up to a third of the time that is left.
func (v *view) awaitQuiet(ctx context.Context) error {
	deadline, _ := ctx.Deadline()
	limit := time.Now().Add(time.Until(deadline) / 3)
	for v.news.busy() && time.Now().Before(limit) {
		if err := v.await(ctx, v.news.arrived, time.After(time.Until(limit))); err != nil {
			return err
		}
	}
	return nil
}

// place is a result. It is shown with its label, or else with its line's text.
type place struct {
	path  string
	line  int
	label string
}

// list puts the workspace's places first, and leaves out the private ones.
func (v *view) list(places []place, none string) string {
	slices.SortFunc(places, func(a, b place) int {
		return cmp.Or(cmp.Compare(a.path, b.path), cmp.Compare(a.line, b.line), cmp.Compare(a.label, b.label))
	})
	var own, foreign []string
	var name string
	var lines []string
	var ours bool
	places = slices.Compact(places)
	for i, p := range places {
		if i == 0 || p.path != places[i-1].path {
			name, lines, ours = v.source(p.path, len(own) < maxResults)
		}
		if ours {
			own = append(own, fmt.Sprintf("%s:%d: %s", name, p.line+1, cmp.Or(p.label, excerpt(lineAt(lines, p.line)))))
		} else if name != "" {
			foreign = append(foreign, fmt.Sprintf("%s:%d: %s", name, p.line+1, cmp.Or(p.label, "(outside the workspace; code_hover describes it)")))
		}
	}
	return join(append(own, foreign...), none)
}

// source gives no name for a private file, and no lines for one outside the
// workspace: a file can make a server point anywhere.
func (v *view) source(path string, read bool) (name string, lines []string, ours bool) {
	p, err := v.ws.Resolve(path)
	switch {
	case path == "", err != nil && confine.Conflict(v.ws.Private, path) != nil:
		return "", nil, false
	case err != nil:
		return workspace.Display(path), nil, false
	case read:
		if d, err := readSource(p); err == nil {
			lines = splitLines(d.text)
		}
	}
	return workspace.Display(p.Name), lines, true
}

func lineAt(lines []string, n int) string {
	if n < 0 || n >= len(lines) {
		return ""
	}
	return lines[n]
}

func join(rows []string, none string) string {
	if len(rows) > maxResults {
		rows = append(rows[:maxResults], fmt.Sprintf("[%d more are not shown.]", len(rows)-maxResults))
	}
	return cmp.Or(strings.Join(rows, "\n"), none)
}
