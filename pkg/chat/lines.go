package chat

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/parley-agents/parley/pkg/chat/termtext"
)

// lines is the console with no screen to draw on. Standard output gets the
// replies, and nothing more.
type lines struct {
	asks, narrates bool
	source         *Input
	input          *bufio.Reader
}

func newLines(canAsk, chatting bool) *lines {
	source := &Input{}
	return &lines{asks: canAsk, narrates: chatting || isTerminal(os.Stderr), source: source, input: bufio.NewReader(source)}
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func (*lines) page() termtext.Page { return termtext.Page{Width: math.MaxInt16} }
func (*lines) show(activity)       {}
func (*lines) label(string)        {}
func (l *lines) canAsk() bool      { return l.asks }

func (*lines) print(lines []string) {
	if text := strings.Trim(strings.Join(lines, "\n"), "\n"); text != "" {
		fmt.Fprintln(os.Stderr, text)
	}
}

func (l *lines) narrate(lines []string) {
	if l.narrates {
		l.print(lines)
	}
}

func (*lines) reply(text string) error {
	if isTerminal(os.Stdout) {
		text = termtext.Printable(text)
	}
	_, err := fmt.Println(strings.TrimSuffix(text, "\n"))
	return err
}

func (l *lines) message(ctx context.Context) (string, error) {
	if l.asks {
		fmt.Fprint(os.Stderr, "> ")
	}
	return l.read(ctx)
}

func (l *lines) ask(ctx context.Context, q question) (string, error) {
	for {
		if err := l.dropTypedAhead(); err != nil {
			return "", err
		}
		l.print(q.lines(l.page(), ""))
		answer, err := l.message(ctx)
		if err != nil || len(q.options) == 0 {
			return answer, err
		}
		if key, ok := q.match(answer); ok {
			return key, nil
		}
	}
}

func (l *lines) read(ctx context.Context) (string, error) {
	l.source.Done = ctx.Done()
	line, err := l.input.ReadString('\n')
	if errors.Is(err, io.EOF) && line != "" {
		err = nil
	}
	return strings.TrimRight(strings.TrimPrefix(line, "\uFEFF"), "\r\n"), err
}

// dropTypedAhead goes raw for a moment, which makes an unfinished line readable too.
func (l *lines) dropTypedAhead() error {
	fd := int(os.Stdin.Fd())
	state, err := term.MakeRaw(fd)
	if err != nil {
		return err
	}
	l.input.Reset(l.source)
	for err == nil && HasInput(0) {
		_, err = os.Stdin.Read(make([]byte, 4096))
	}
	return errors.Join(err, term.Restore(fd, state))
}
