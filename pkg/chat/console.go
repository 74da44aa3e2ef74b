package chat

import (
	"context"
	"strings"

	"github.com/parley-agents/parley/pkg/chat/termtext"
)

// console is where a conversation is held. Lines that it is given are printable
// already, and laid out for its page.
type console interface {
	page() termtext.Page
	// print adds lines for good, and narrate those that only a watching person wants.
	print(lines []string)
	narrate(lines []string)
	// show replaces what is going on at the moment.
	show(now activity)
	// label names the conversation.
	label(text string)
	// reply gives a turn's result, which narrate has had too.
	reply(text string) error
	// message waits for the next thing that the person says.
	message(ctx context.Context) (string, error)
	canAsk() bool
	// ask takes a line that is typed after the question is shown. With options, it
	// returns the key of one.
	ask(ctx context.Context, q question) (string, error)
}

// activity is shown until it is replaced. With no status, nothing is going on.
type activity struct {
	text   []string
	calls  []string
	status string
}

type question struct {
	text    string
	options []option
}

type option struct{ key, label string }

// match finds the option that an answer names, by its key or its label's first word.
func (q question) match(answer string) (key string, ok bool) {
	answer = strings.ToLower(strings.TrimSpace(answer))
	for _, o := range q.options {
		if word, _, _ := strings.Cut(strings.ToLower(o.label), " "); answer == o.key || answer == strings.Trim(word, ",:") {
			return o.key, true
		}
	}
	return "", false
}

// lines lays the question out, with a mark at the chosen option.
func (q question) lines(page termtext.Page, chosen string) []string {
	lines := page.Prose(termtext.Bold, q.text)
	for _, o := range q.options {
		mark, style := "  ", termtext.Plain
		if o.key == chosen {
			mark, style = "❯ ", termtext.Cyan
		}
		key := mark + page.Paint(termtext.Bold.With(termtext.Cyan), o.key) + "  "
		lines = append(lines, termtext.Hang(key, "     ", page.Indented(5).Prose(style, o.label))...)
	}
	return lines
}

// say prints any text as a paragraph.
func say(c console, style termtext.Style, text string) {
	c.print(append([]string{""}, c.page().Prose(style, text)...))
}

// said lays out a message of the person's.
func said(text string, page termtext.Page) []string {
	const most = 20
	lines := shorten(termtext.Fold(termtext.Printable(strings.TrimSpace(text)), page.Width-2), most)
	return append([]string{""}, termtext.Hang(page.Paint(termtext.Cyan, "› "), "  ", page.PaintAll(termtext.Bold, lines))...)
}
