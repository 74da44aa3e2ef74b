package chat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/parley-agents/parley/pkg/chat/editor"
	"github.com/parley-agents/parley/pkg/chat/termtext"
)

const maxMenu = 8

func (f *frame) View() tea.View {
	if f.closed {
		return tea.NewView("")
	}
	page := termtext.Page{Width: f.width, Color: f.color}.Indented(1)
	above, input, below := f.parts(page)
	room := max(1, f.height-printRoom(f.height))
	var cursor *tea.Cursor
	if input != nil {
		typed, x, y := input.View(page.Width-2, max(1, room/2))
		cursor = tea.NewCursor(x+2, len(above)+y)
		above = append(above, termtext.Hang(page.Paint(termtext.Cyan, "› "), "  ", typed)...)
	}
	cut := max(0, len(above)+min(len(below), 1)-room)
	lines := slices.Concat(above[cut:], below)
	view := tea.NewView(strings.Join(lines[:min(len(lines), room)], "\n"))
	if view.Cursor = cursor; cursor != nil {
		cursor.Y -= cut
	}
	return view
}

// parts is what lies above and below the text that is being typed, if any is.
func (f *frame) parts(page termtext.Page) (above []string, input *editor.Editor, below []string) {
	footer := func(text string) []string {
		return []string{"  " + page.Paint(termtext.Dim, termtext.Line(text, page.Width-2))}
	}
	switch p := f.prompt; {
	case p != nil && len(p.options) == 0:
		return append([]string{""}, p.lines(page, "")...), &p.typed, footer("Enter goes on · Ctrl-C cancels")
	case p != nil && !p.armed:
		return append([]string{""}, p.lines(page, "")...), nil, append([]string{""}, footer("…")...)
	case p != nil:
		chosen, _ := p.match(p.typed.String())
		return append([]string{""}, p.lines(page, chosen)...), &p.typed, footer(cmp.Or(f.hint, "Type a letter, then Enter · Ctrl-C cancels the turn"))
	case !f.chatting:
		return f.activity(page), nil, nil
	}
	above = append(f.activity(page), "")
	if menu := f.menu(); len(menu) > 0 {
		return above, &f.draft, shorten(columns(menu, page), maxMenu)
	}
	return above, &f.draft, footer(cmp.Or(f.hint, f.title+" · /help"))
}

func (f *frame) activity(page termtext.Page) []string {
	lines := slices.Clone(f.now.text)
	if f.now.status != "" {
		elapsed, spinner := time.Since(f.since), []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
		spin := page.Paint(termtext.Cyan, string(spinner[int(elapsed/tickEvery)%len(spinner)])) + " "
		status := fmt.Sprintf("%s · %s · Ctrl-C cancels", f.now.status, elapsed.Truncate(time.Second))
		lead := spin
		if len(f.now.calls) > 0 {
			lead = "  "
		}
		lines = slices.Concat(lines, []string{""}, termtext.Hang(spin, spin, f.now.calls),
			[]string{lead + page.Paint(termtext.Dim, termtext.Line(status, page.Width-2))})
	}
	for _, text := range f.queued {
		lines = append(lines, "  "+page.Paint(termtext.Dim, termtext.Line("Next: "+text, page.Width-2)))
	}
	return lines
}

// menu lists the commands that the draft may become.
func (f *frame) menu() (entries []entry) {
	typed := f.draft.String()
	for _, e := range f.commands {
		if typed != "" && strings.HasPrefix(e.name, typed) {
			entries = append(entries, e)
		}
	}
	return entries
}

// complete extends the draft as far as the menu's entries agree.
func (f *frame) complete() {
	menu := f.menu()
	if len(menu) == 0 {
		return
	}
	shared := []rune(menu[0].name + " ")
	for _, e := range menu {
		for !strings.HasPrefix(e.name+" ", string(shared)) {
			shared = shared[:len(shared)-1]
		}
	}
	f.draft.Set(string(shared))
}
