// Package chat is the conversation at a terminal: `parley chat`, and the one
// turn of `parley ask`. It draws below the terminal's own scrollback, which
// keeps what was said, and goes line by line where there is no terminal.
//
// Nothing from a model or a tool reaches the terminal as an escape sequence,
// and nothing typed before a question appears can answer it.
package chat

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"google.golang.org/grpc"

	"github.com/parley-agents/parley/pkg/chat/termtext"
	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	"github.com/parley-agents/parley/pkg/rpc"
)

// ErrInterrupted means that the person pressed Ctrl-C, and has been told what came of it.
var ErrInterrupted = errors.New("interrupted")

// Stack is a connection to Parley that outlasts its restarts.
type Stack interface {
	grpc.ClientConnInterface
	// Wake starts Parley if it is local and down, and puts its files in force.
	Wake(ctx context.Context) (started bool, err error)
}

// Options say who is talked to, and where.
type Options struct {
	Stack Stack
	// An empty Thread is a new one.
	Agent, Thread      string
	Project, Workspace string
	// Dir is the workspace's folder, if that is on this machine.
	Dir string
	// Timeout is how long a turn is waited for; 0 is for ever.
	Timeout time.Duration
	// History is the file that keeps what was typed.
	History string
	// CanAsk says that a person sees standard error and types standard input.
	CanAsk bool
}

// session is a conversation. One goroutine runs it.
type session struct {
	Options
	console    console
	interrupts chan os.Signal
	runtime    runtimev1.RuntimeServiceClient
	// model stands in for the agent's own.
	model string
	// stored means that the thread has a message, so it can be resumed.
	stored bool
}

// open takes over the terminal and Ctrl-C for the time of run.
func open(ctx context.Context, o Options, chatting bool, run func(context.Context, *session) error) error {
	s := &session{Options: o, interrupts: make(chan os.Signal, 1), runtime: runtimev1.NewRuntimeServiceClient(o.Stack)}
	signal.Notify(s.interrupts, os.Interrupt)
	defer signal.Stop(s.interrupts)
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.WithoutCancel(ctx), syscall.SIGTERM)
	defer stop()
	keyboard := openKeyboard(chatting)
	if keyboard == nil {
		s.console = newLines(o.CanAsk, chatting)
		return run(ctx, s)
	}
	defer keyboard.Close()
	return s.onScreen(ctx, keyboard, chatting, run)
}

// Ask sends one message, and shows its turn.
func Ask(ctx context.Context, o Options, text string, images []*modelv1.Image) error {
	o.Thread = cmp.Or(o.Thread, newThread("ask"))
	return open(ctx, o, false, func(ctx context.Context, s *session) error {
		req := s.request(text)
		req.Images = images
		return s.interruptible(ctx, func(ctx context.Context) error { return s.follow(ctx, req) })
	})
}

// Run holds a conversation until the person leaves or the input ends.
func Run(ctx context.Context, o Options) error {
	return open(ctx, o, true, func(ctx context.Context, s *session) error {
		defer s.farewell()
		resumes := s.Thread != ""
		s.Thread = cmp.Or(s.Thread, newThread("chat"))
		s.greet(ctx)
		if resumes {
			s.report(ctx, s.interruptible(ctx, s.resume))
		}
		return s.converse(ctx)
	})
}

func newThread(kind string) string { return kind + "-" + strings.ToLower(rand.Text()[:8]) }

func (s *session) converse(ctx context.Context) error {
	failures := 0
	for ctx.Err() == nil {
		var text string
		err := s.interruptible(ctx, func(ctx context.Context) (err error) {
			text, err = s.console.message(ctx)
			return err
		})
		if err == nil && strings.TrimSpace(text) != "" {
			err = s.interruptible(ctx, func(ctx context.Context) error { return s.handle(ctx, text) })
			if !errors.Is(err, errLeave) {
				failures += s.report(ctx, err)
				continue
			}
		}
		if errors.Is(err, io.EOF) || errors.Is(err, errLeave) || ctx.Err() != nil {
			break
		} else if err != nil {
			return err
		}
	}
	if failures > 0 && !s.console.canAsk() {
		return fmt.Errorf("%d of the messages failed", failures)
	}
	return nil
}

func (s *session) handle(ctx context.Context, text string) error {
	name, args, isCommand := splitCommand(text)
	if name == "/exit" || name == "/quit" {
		return errLeave
	}
	s.console.show(activity{status: "Working"})
	defer s.console.show(activity{})
	if started, err := s.Stack.Wake(ctx); err != nil {
		return err
	} else if started {
		s.note("Parley was not running, so it was started.")
	}
	if isCommand {
		return s.command(ctx, name, args)
	}
	return s.follow(ctx, s.request(text))
}

func (s *session) request(text string) *runtimev1.AskRequest {
	return &runtimev1.AskRequest{
		Agent: s.Agent, Thread: s.Thread, Project: s.Project, Workspace: s.Workspace, Model: s.model,
		Text: strings.ToValidUTF8(text, "\uFFFD"), Live: true,
	}
}

// report shows a failure, and counts it.
func (s *session) report(ctx context.Context, err error) (failures int) {
	if err == nil || errors.Is(err, ErrInterrupted) || ctx.Err() != nil {
		return 0
	}
	say(s.console, termtext.Red, "✗ "+rpc.Message(err))
	return 1
}

func (s *session) note(format string, args ...any) {
	say(s.console, termtext.Dim, fmt.Sprintf(format, args...))
}

func (s *session) greet(ctx context.Context) {
	models, _ := s.runtime.ListModels(ctx, &runtimev1.ListModelsRequest{Agent: s.Agent}) // a turn reports what is wrong
	page := s.console.page()
	s.relabel(models)
	s.console.print(append([]string{""}, page.Prose(termtext.Bold, fmt.Sprintf("Chatting with %s in %s", s.Agent, cmp.Or(s.Dir, "its own folder")))...))
}

func (s *session) farewell() {
	if s.stored {
		s.note("To resume: parley chat --thread %s", s.Thread)
	}
}

func (s *session) relabel(models *runtimev1.ListModelsResponse) {
	s.console.label(strings.Join([]string{s.Agent, cmp.Or(s.model, models.GetModel(), "no model"), s.Thread}, " · "))
}
