package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/parley-agents/parley/pkg/chat"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/workspace"
)

const (
	maxPiped = rpc.MaxMessage / 2
	// A pipe may be one that the parent process merely left open, so its first
	// byte is waited for only this long. A person who watches can press Ctrl-C.
	pipePatience        = 10 * time.Second
	watchedPipePatience = time.Minute
)

// readMessage joins the arguments and any piped input. gaveUp means that a
// pipe stayed open and silent.
func readMessage(ctx context.Context, args []string) (text string, gaveUp bool, err error) {
	words := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "-" })
	text, demanded := strings.Join(words, " "), len(words) < len(args)
	switch {
	case onTerminal(os.Stdin) && len(args) == 0:
		return "", false, errors.New("say what to ask, as in `parley ask \"TEXT\"`, or pipe it in; `parley chat` holds a conversation")
	case onTerminal(os.Stdin) && !demanded:
		return text, false, nil
	case len(words) > 0 && !demanded && !awaitPipe(ctx):
		return text, true, ctx.Err()
	}
	piped, err := io.ReadAll(io.LimitReader(workspace.Text(&chat.Input{Done: ctx.Done()}), maxPiped+1))
	if errors.Is(err, syscall.EBADF) { // nohup leaves an input that cannot be read
		err = nil
	}
	if len(piped) > maxPiped {
		return "", false, fmt.Errorf("standard input is larger than %d MiB; put it in a file, and ask the agent to read that", maxPiped>>20)
	}
	if text != "" && len(piped) > 0 {
		text += "\n\n"
	}
	return text + string(piped), false, err
}

func awaitPipe(ctx context.Context) bool {
	patience := pipePatience
	if onTerminal(os.Stderr) {
		patience = watchedPipePatience
	}
	defer time.AfterFunc(time.Second, func() { note("Waiting for standard input. If there is none, add </dev/null.") }).Stop()
	for deadline := time.Now().Add(patience); ctx.Err() == nil; {
		if chat.HasInput(100 * time.Millisecond) {
			return true
		}
		if time.Now().After(deadline) {
			note("Nothing came on standard input in %s, so the text is sent alone. Add - to the arguments to wait for it.", patience)
			break
		}
	}
	return false
}

// checkNothingCame fails a reply that was made without input which has come since.
func checkNothingCame(ctx context.Context) error {
	if !chat.HasInput(0) {
		return nil
	}
	if n, _ := (&chat.Input{Done: ctx.Done()}).Read(make([]byte, 1)); n > 0 {
		return errors.New("standard input came too late, and the agent did not see it; add - to the arguments to wait for it")
	}
	return nil
}
