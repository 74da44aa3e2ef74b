package chat

import (
	"os"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/parley-agents/parley/pkg/chat/editor"
)

// paste never chooses an option.
func (f *frame) paste(text string) {
	if f.prompt != nil && len(f.prompt.options) == 0 {
		f.prompt.typed.Insert(text)
	} else {
		f.draft.Insert(text)
	}
}

func (f *frame) press(key tea.KeyPressMsg) tea.Cmd {
	warned := f.hint == leaveHint
	f.hint = ""
	switch name := key.String(); {
	case name == "ctrl+z":
		return tea.Suspend
	case name == "ctrl+l":
		return tea.ClearScreen
	case name == "ctrl+c":
		f.interrupt(warned)
	case name == "ctrl+d" && f.draft.Empty() && f.chatting:
		f.leave()
	case f.prompt != nil:
		f.answer(key)
	case f.chatting:
		return f.compose(key)
	}
	return nil
}

const leaveHint = "Ctrl-C again, or Ctrl-D, leaves the chat"

func (f *frame) interrupt(warned bool) {
	switch {
	case f.listener == nil:
		if len(f.queued) > 0 { // they were written for a turn that would finish
			f.draft.Set(strings.TrimSuffix(strings.Join(append(f.queued, f.draft.String()), "\n"), "\n"))
			f.queued = nil
		}
		select {
		case f.interrupts <- os.Interrupt:
		default:
		}
	case !f.draft.Empty():
		f.draft.Set("")
	case warned:
		f.leave()
	default:
		f.hint = leaveHint
	}
}

func edit(e *editor.Editor, key tea.KeyPressMsg) bool {
	if key.Text == "" {
		return e.Press(key.String())
	}
	e.Insert(key.Text)
	return true
}

func (f *frame) compose(key tea.KeyPressMsg) tea.Cmd {
	if edit(&f.draft, key) {
		if key.Text == "/" && f.draft.String() == "/" {
			return f.findPrompts
		}
		return nil
	}
	switch key.String() {
	case "enter":
		f.submit()
	case "tab":
		f.complete()
	case "up", "ctrl+p":
		f.history.Step(&f.draft, -1)
	case "down", "ctrl+n":
		f.history.Step(&f.draft, +1)
	}
	return nil
}

func (f *frame) submit() {
	text := f.draft.String()
	if open, continues := strings.CutSuffix(text, `\`); continues {
		f.draft.Set(open + "\n")
		return
	}
	if strings.TrimSpace(text) == "" || len(f.queued) == maxQueued {
		return
	}
	f.queued = append(f.queued, text)
	f.draft.Set("")
	if err := f.history.Add(text); err != nil {
		f.hint = "The history is not kept: " + err.Error()
	}
}

// answer gives a key to the question. Whatever was not meant for it joins the draft.
func (f *frame) answer(key tea.KeyPressMsg) {
	p, name := f.prompt, key.String()
	switch {
	case !p.armed && len(p.options) > 0:
		p.disturbed = time.Now()
		edit(&f.draft, key)
	case name == "enter":
		f.confirm()
	case len(p.options) > 0 && (name == "up" || name == "down"):
		p.move(name == "down")
	default:
		edit(&p.typed, key)
	}
}

func (f *frame) confirm() {
	p := f.prompt
	answer, ok := p.typed.String(), true
	if len(p.options) > 0 {
		answer, ok = p.match(answer)
	}
	if ok {
		p.answer <- answer
		f.prompt = nil
		return
	}
	if !p.typed.Empty() {
		f.hint = "That is no option, so it is kept for your next message. Type a letter, then Enter"
	}
	f.draft.Insert(p.typed.String())
	p.typed.Set("")
}

func (p *prompt) move(down bool) {
	chosen, _ := p.match(p.typed.String())
	at := slices.IndexFunc(p.options, func(o option) bool { return o.key == chosen })
	if down {
		at++
	} else {
		at = max(at, 0) + len(p.options) - 1
	}
	p.typed.Set(p.options[at%len(p.options)].key)
}
