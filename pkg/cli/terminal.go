package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/term"

	"github.com/parley-agents/parley/pkg/chat"
)

func onTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// agrees asks a question at the terminal. Enter gives the usual answer, and
// anything else but yes is no.
func agrees(ctx context.Context, question string, usual bool) bool {
	fmt.Fprint(os.Stderr, printable(question), map[bool]string{true: " [Y/n] ", false: " [y/N] "}[usual])
	line := make([]byte, 4096)
	n, err := (&chat.Input{Done: ctx.Done()}).Read(line)
	word := strings.ToLower(strings.TrimSpace(string(line[:n])))
	return err == nil && (word == "y" || word == "yes" || word == "" && usual)
}

// indent lays JSON out for reading, with its values untouched.
func indent(value jsontext.Value) string {
	value = value.Clone()
	_ = value.Indent(jsontext.WithIndent("  ")) // what is not JSON stays as it is
	return string(value)
}
