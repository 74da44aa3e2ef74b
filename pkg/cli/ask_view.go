package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
)

func onTerminal(files ...*os.File) bool {
	for _, f := range files {
		if !term.IsTerminal(int(f.Fd())) {
			return false
		}
	}
	return true
}

// turnView shows a running turn. On a terminal it streams the text and names
// each call. Elsewhere standard output gets the final reply and nothing more.
type turnView struct {
	streams bool
	asker   *asker // nil without a terminal to ask on
	// streamed is the text of the model's current output that has been shown.
	streamed strings.Builder
	midLine  bool
	retrying string
	named    map[string]bool
}

func newTurnView(ctx context.Context, s *stack) *turnView {
	v := &turnView{streams: onTerminal(os.Stdout, os.Stderr), named: map[string]bool{}}
	if canAsk() {
		v.asker = newAsker(ctx, s)
	}
	return v
}

func (v *turnView) show(update *runtimev1.AskResponse) {
	live, event := update.GetLive(), update.GetEvent()
	switch {
	case live.GetText() != "" && v.streams:
		v.streamed.WriteString(live.GetText())
		v.write(live.GetText())
	case live.GetRetry() != "" && live.GetRetry() != v.retrying:
		v.retrying = live.GetRetry()
		v.note("Trying again: %s", v.retrying)
	case live.GetProgress().GetMessage() != "" && v.streams:
		v.note("  %s", oneLine(live.GetProgress().GetMessage(), 100))
	case event.GetCompacted() != nil:
		v.note("The thread was summarised, to fit the model's context.")
	case live.GetFinished().GetIsError() && v.streams:
		v.note("  ✗ %s", oneLine(live.GetFinished().GetPreview(), 160))
	}
	for _, call := range event.GetOutput().GetMessage().GetCalls() {
		if v.streams {
			v.note("→ %s %s", call.GetName(), oneLine(string(call.GetArguments()), 100))
		}
	}
	for _, wait := range event.GetParked().GetWaits() {
		if key := wait.GetId() + wait.GetState().String(); !v.named[key] || wait.GetState() == registryv1.State_STATE_ASKING {
			v.named[key] = true
			v.wait(wait)
		}
	}
}

func (v *turnView) wait(wait *registryv1.Wait) {
	switch id, name := wait.GetId(), wait.GetName(); wait.GetState() {
	case registryv1.State_STATE_PENDING:
		v.note("Waiting for another agent's reply. If that agent needs a person, `parley approvals list` shows why.")
		return
	case registryv1.State_STATE_UNKNOWN:
		v.note("The outcome of %s is unknown. Check, then: parley approvals settle %s --retry, --done or --failed", name, id)
		return
	case registryv1.State_STATE_ASKING:
		v.note("%s asks a question: parley approvals answer %s 'JSON' (or reject)", name, id)
	default:
		v.note("%s waits for approval: parley approvals approve %s (or reject)", name, id)
	}
	if v.asker != nil {
		v.asker.ask(wait.GetId())
	}
}

func (v *turnView) write(text string) {
	fmt.Print(printable(text))
	v.midLine = !strings.HasSuffix(text, "\n")
}

func (v *turnView) endLine() {
	if v.midLine {
		v.write("\n")
	}
	v.streamed.Reset()
}

func (v *turnView) note(format string, args ...any) {
	v.endLine()
	note(format, args...)
}

// reply prints what streaming has not. Live text can be lost, and the stored reply cannot.
func (v *turnView) reply(text string) error {
	if !onTerminal(os.Stdout) {
		_, err := fmt.Println(strings.TrimSuffix(text, "\n"))
		return err
	}
	if rest, ok := strings.CutPrefix(text, v.streamed.String()); !ok {
		v.endLine()
		v.write(text)
	} else if rest != "" {
		v.write(rest)
	}
	v.endLine()
	return nil
}
