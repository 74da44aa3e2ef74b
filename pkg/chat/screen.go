package chat

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"golang.org/x/term"

	"github.com/parley-agents/parley/pkg/chat/editor"
	"github.com/parley-agents/parley/pkg/chat/termtext"
)

// screen is the console on a terminal. It prints into the scrollback, and has a
// frame drawn below that.
type screen struct {
	program  *tea.Program
	color    bool
	printing sync.Mutex
}

// onScreen runs a conversation beside the frame, until either ends.
func (s *session) onScreen(ctx context.Context, keyboard *os.File, chatting bool, run func(context.Context, *session) error) error {
	ctx, leave := context.WithCancel(ctx)
	defer leave()
	sc := &screen{color: os.Getenv("NO_COLOR") == ""}
	f := &frame{color: sc.color, chatting: chatting, interrupts: s.interrupts, leave: leave, commands: builtinEntries()}
	f.findPrompts = func() tea.Msg { return promptEntries(s.prompts(ctx)) }
	var historyErr, err error
	if chatting {
		f.history, historyErr = editor.LoadHistory(s.History)
	}
	f.width, f.height = terminalSize()
	sc.program = tea.NewProgram(f, tea.WithInput(keyboard), tea.WithoutSignalHandler(),
		tea.WithColorProfile(colorprofile.ANSI), tea.WithWindowSize(f.width, f.height))
	s.console = sc
	stop := beside(ctx, func(ctx context.Context) {
		if historyErr != nil {
			s.note("warning: the history is not kept: %v", historyErr)
		}
		err = run(ctx, s)
		sc.program.Send(closing{})
	})
	_, drawErr := sc.program.Run()
	stop()
	return errors.Join(err, drawErr)
}

func terminalSize() (width, height int) {
	width, height, _ = term.GetSize(int(os.Stdout.Fd()))
	if width <= 0 || height <= 0 {
		return 80, 24
	}
	return width, height
}

// page leaves the last column free, since terminals differ in when they wrap.
func (sc *screen) page() termtext.Page {
	width, _ := terminalSize()
	return termtext.Page{Width: width, Color: sc.color}.Indented(1)
}

// printRoom is the rows that the frame leaves free. The renderer can insert no more at once.
func printRoom(height int) int { return max(1, height/5) }

func (sc *screen) print(lines []string) {
	if len(lines) == 0 {
		return
	}
	sc.printing.Lock()
	defer sc.printing.Unlock()
	width, height := terminalSize()
	for chunk := range slices.Chunk(termtext.Fold(strings.Join(lines, "\n"), width), printRoom(height)) {
		sc.program.Println(strings.Join(chunk, "\n") + "\x1b[m") // the renderer would skip an empty line
	}
}

func (sc *screen) narrate(lines []string) { sc.print(lines) }
func (sc *screen) show(now activity)      { sc.program.Send(now) }
func (sc *screen) label(text string)      { sc.program.Send(title(text)) }
func (*screen) reply(string) error        { return nil }
func (*screen) canAsk() bool              { return true }

func (sc *screen) message(ctx context.Context) (string, error) {
	next := make(listener, 1)
	sc.program.Send(next)
	select {
	case text := <-next:
		sc.print(said(text, sc.page()))
		return text, nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (sc *screen) ask(ctx context.Context, q question) (string, error) {
	p := &prompt{question: q, answer: make(chan string, 1)}
	sc.program.Send(p)
	select {
	case answer := <-p.answer:
		return answer, nil
	case <-ctx.Done():
		sc.program.Send((*prompt)(nil))
		return "", ctx.Err()
	}
}
