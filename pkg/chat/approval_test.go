package chat

import (
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/parley-agents/parley/pkg/chat/termtext"
	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
)

func TestACommandIsShownWholeWithNothingHidden(t *testing.T) {
	command := strings.Repeat(`true\n`, 200) + `a\r\nb\u200b\u001b[2K 0123456789`
	_, body, mayCut := new(asker).describe(&registryv1.Record{Name: "bash", Arguments: []byte(`{"command":"` + command + `"}`)}, termtext.Page{Width: 22})
	if got := strings.Join(body[200:], "\n"); mayCut || got != "a\\u000d\nb\\u200b\\u001b[2K 012\n↪ 3456789" {
		t.Errorf("got %q, mayCut %v", got, mayCut)
	}
}

func TestOnlyAnAnswerMeantForAQuestionAnswersIt(t *testing.T) {
	f, p := &frame{}, &prompt{question: question{options: []option{{"y", "Yes"}, {"a", "Always"}}}, answer: make(chan string, 1)}
	enter := func(text string) {
		for _, r := range text {
			f.Update(tea.KeyPressMsg{Code: r, Text: string(r)})
		}
		f.Update(tea.KeyPressMsg{Code: tea.KeyEnter})
	}
	f.Update(p)
	enter("y")
	p.disturbed = time.Now().Add(-stillFor)
	f.Update(tick{})
	enter("")
	enter("also this")
	f.Update(tea.PasteMsg{Content: "y\n"})
	enter("")
	if len(p.answer) > 0 || f.draft.String() != "yalso thisy\n" {
		t.Fatalf("answered: %v; the draft is %q", len(p.answer) > 0, f.draft.String())
	}
	if enter("a"); len(p.answer) == 0 || <-p.answer != "a" {
		t.Error("a real answer was not taken")
	}
}

func TestAnAnswerThatIsNoOptionIsExplained(t *testing.T) {
	f := &frame{width: 100, height: 30, chatting: true}
	f.prompt = &prompt{question: question{"Allow it?", []option{{"y", "Yes"}}}, armed: true}
	f.Update(tea.KeyPressMsg{Text: "use glob"})
	f.Update(tea.KeyPressMsg{Code: tea.KeyEnter})
	if shown := f.View().Content; !strings.Contains(shown, "no option") || f.draft.String() != "use glob" {
		t.Errorf("the draft is %q, and the screen:\n%s", f.draft.String(), shown)
	}
}

func TestTwoCommandsDoNotPassForOne(t *testing.T) {
	call := &modelv1.ToolCall{Name: "bash", Arguments: []byte(`{"command":"echo a\nrm b\n"}`)}
	if got := headline(call, termtext.Page{Width: 80}); got != "bash echo a ↵ rm b" {
		t.Errorf("got %q", got)
	}
}
