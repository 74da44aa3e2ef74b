package chat

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/parley-agents/parley/pkg/approval"
	"github.com/parley-agents/parley/pkg/chat/termtext"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
)

const (
	// A longer change is shown whole on request.
	shownLines = 60
	maxOldFile = 1 << 20
)

// decision asks about a call. With a rule to save, summary says what that allows.
func (a *asker) decision(ctx context.Context, call *registryv1.Record) (req *registryv1.DecideRequest, summary string, err error) {
	switch call.GetState() {
	case registryv1.State_STATE_ASKING:
		req, err = a.elicit(ctx, call)
	case registryv1.State_STATE_UNKNOWN:
		req, err = a.settle(ctx, call)
	default:
		return a.approve(ctx, call)
	}
	return req, "", err
}

func (a *asker) approve(ctx context.Context, call *registryv1.Record) (*registryv1.DecideRequest, string, error) {
	remember, scope := approval.Narrowest(call)
	options := []option{{"y", "Yes, once"}, {"t", "Thread: allow " + scope + " in this thread"}, {"a", "Always allow " + scope}, {"n", "No, and say why"}}
	if !approval.Rememberable(call) {
		options = slices.Delete(options, 1, 3)
	}
	choice, err := a.choose(ctx, call, "wants to", question{"Allow it?", options})
	req, summary := &registryv1.DecideRequest{Decision: registryv1.Decision_DECISION_APPROVE}, ""
	switch choice {
	case "t":
		remember.ThisThread = true
		req.Remember, summary = remember, "Allowed "+scope+" in this thread"
	case "a":
		req.Remember, summary = remember, "Allowed "+scope+" from now on"
	case "n":
		req.Decision = registryv1.Decision_DECISION_REJECT
		req.Reason, err = a.console.ask(ctx, question{text: "Tell the agent why, or what to do instead (optional)"})
		req.Reason = strings.ToValidUTF8(req.GetReason(), "\uFFFD")
	}
	return req, summary, err
}

func (a *asker) settle(ctx context.Context, call *registryv1.Record) (*registryv1.DecideRequest, error) {
	choice, err := a.choose(ctx, call, "tried to", question{"Its outcome is unknown: " + call.GetReason() + "\nCheck, then say what happened.", []option{
		{"d", "Done: it happened"}, {"r", "Retry: it did not happen, so send it again"}, {"f", "Failed: tell the agent so"},
	}})
	return &registryv1.DecideRequest{Decision: map[string]registryv1.Decision{
		"d": registryv1.Decision_DECISION_DONE, "r": registryv1.Decision_DECISION_RETRY, "f": registryv1.Decision_DECISION_FAILED,
	}[choice]}, err
}

// choose shows a call, and asks about it.
func (a *asker) choose(ctx context.Context, call *registryv1.Record, verb string, q question) (string, error) {
	page := a.console.page()
	deed, body, mayCut := a.describe(call, page.Indented(2))
	who := call.GetOrigin().GetAgent()
	if via := call.GetCaller().GetVia(); len(via) > 0 {
		who += ", asked by " + via[len(via)-1] + ","
	}
	heading := page.Prose(termtext.Bold.With(termtext.Yellow), fmt.Sprintf("%s %s %s", who, verb, deed))
	show := func(body []string) {
		bar := page.Paint(termtext.Yellow, "│ ")
		a.console.print(slices.Concat([]string{""}, heading, termtext.Hang(bar, bar, body)))
	}
	if short := shorten(body, shownLines); mayCut && len(short) < len(body) {
		show(short)
		all := option{"v", fmt.Sprintf("View all %d lines", len(body))}
		if choice, err := a.console.ask(ctx, question{q.text, append(slices.Clone(q.options), all)}); choice != all.key {
			return choice, err
		}
	}
	show(body)
	return a.console.ask(ctx, q)
}

// describe says what a call does. Only a change to a file may be shown in part.
func (a *asker) describe(call *registryv1.Record, page termtext.Page) (deed string, body []string, mayCut bool) {
	d := approval.DeedOf(call.GetName(), call.GetArguments(), func(path string) (string, bool) { return a.currentText(call, path) })
	deed = strings.TrimSuffix(d.Verb+" "+strings.ReplaceAll(termtext.Exact(d.Object), "\n", `\n`), " ")
	if d.Change != nil {
		return deed, diff(d.Change, page), true
	}
	return deed, verbatim(d.Text, page), false
}

// verbatim marks where a line was folded, since in a script a line's end has a meaning.
func verbatim(text string, page termtext.Page) (lines []string) {
	for line := range strings.SplitSeq(strings.ReplaceAll(termtext.Exact(text), "↪", `\u21aa`), "\n") {
		lines = append(lines, termtext.Hang("", page.Paint(termtext.Dim, "↪ "), termtext.Fold(line, page.Width-2))...)
	}
	return lines
}

// currentText reads a file that a call would replace, if it is in this chat's folder.
func (a *asker) currentText(call *registryv1.Record, path string) (string, bool) {
	root, err := os.OpenRoot(a.Dir)
	if err != nil {
		return "", false
	}
	defer root.Close()
	file, err := root.OpenFile(strings.TrimPrefix(path, a.Dir+string(filepath.Separator)), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", false
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > maxOldFile || call.GetOrigin().GetWorkspace() != a.Workspace {
		return "", false
	}
	data, err := io.ReadAll(file)
	return string(data), err == nil
}
