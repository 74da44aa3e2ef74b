package confine

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"
)

const (
	// A child has this long to exit once its input is closed,
	closeGrace = 500 * time.Millisecond
	// and its tree this long after SIGTERM.
	termGrace = time.Second
	// A shim that has still not exited by then is killed.
	shimGrace = termGrace + 3*time.Second
)

// Process is a running child. Its owner must call Stop.
type Process struct {
	Stdin  *os.File
	Stdout *os.File
	Level  Level

	shim     *exec.Cmd
	lifeline *os.File
	done     chan struct{}
	exit     string
}

// Done is closed once the child's whole tree has ended and its standard error is read.
func (p *Process) Done() <-chan struct{} { return p.done }

// Exit waits for Done, and says how the child ended, as in "exit status 1".
func (p *Process) Exit() string {
	<-p.done
	return p.exit
}

// Stop closes the child's input, then sends its tree SIGTERM, then SIGKILL. It
// returns when all have ended, and may be called again.
func (p *Process) Stop() {
	p.Stdin.Close()
	p.await(closeGrace)
	p.Interrupt()
}

// Interrupt is Stop for a child that will not end because its input did.
func (p *Process) Interrupt() {
	p.Stdin.Close()
	p.lifeline.Close()
	p.await(shimGrace)
	_ = p.shim.Process.Kill() // it has nearly always exited
	<-p.done
	p.Stdout.Close()
}

func (p *Process) await(limit time.Duration) {
	select {
	case <-p.done:
	case <-time.After(limit):
	}
}

// launch runs a shim at the plan's level, and returns once its child runs.
func launch(ctx context.Context, what plan, stderr io.Writer) (*Process, error) {
	p, reports, err := spawn(what.Level, stderr)
	if err != nil {
		return nil, err
	}
	started := make(chan error, 1)
	go p.follow(what, reports, started)
	select {
	case err = <-started:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		p.Stop()
		return nil, err
	}
	return p, nil
}

func spawn(level Level, stderr io.Writer) (p *Process, reports *os.File, err error) {
	shim, err := shimCommand(level)
	if err != nil {
		return nil, nil, err
	}
	var pipes pipes
	defer func() { pipes.close(err != nil) }()
	p = &Process{Level: level, shim: shim, done: make(chan struct{})}
	shim.ExtraFiles = make([]*os.File, 2)
	p.Stdin, shim.Stdin = pipes.toShim()
	p.Stdout, shim.Stdout = pipes.fromShim()
	p.lifeline, shim.ExtraFiles[0] = pipes.toShim()
	reports, shim.ExtraFiles[1] = pipes.fromShim()
	if pipes.err != nil {
		return nil, nil, pipes.err
	}
	shim.Args, shim.Env = []string{shimName, shimFlag}, []string{"GOMAXPROCS=1"}
	shim.Stderr, shim.WaitDelay = stderr, termGrace
	if err := shim.Start(); err != nil {
		return nil, nil, fmt.Errorf("start the confining shim: %w", refusal(level, err))
	}
	return p, reports, nil
}

// follow hands the shim its plan, and hears how the child starts and ends.
func (p *Process) follow(what plan, reports *os.File, started chan<- error) {
	defer close(p.done)
	defer reports.Close()
	var start, end report
	dec := gob.NewDecoder(reports)
	err := gob.NewEncoder(p.lifeline).Encode(what)
	if err == nil {
		err = dec.Decode(&start)
	}
	if err != nil {
		start.Text = fmt.Sprintf("the confining shim ended early (%v)", err)
	}
	started <- start.err()
	_ = dec.Decode(&end) // a shim that was killed says nothing
	if err := p.shim.Wait(); end.Text == "" {
		end.Text = fmt.Sprint(err)
	}
	p.exit = end.Text
}

// pipes makes the pipes between Parley and a shim, and keeps the first error.
type pipes struct {
	ours, theirs []*os.File
	err          error
}

func (p *pipes) toShim() (ours, theirs *os.File) {
	r, w, err := os.Pipe()
	return p.keep(w, r, err)
}

func (p *pipes) fromShim() (ours, theirs *os.File) { return p.keep(os.Pipe()) }

func (p *pipes) keep(ours, theirs *os.File, err error) (_, _ *os.File) {
	p.ours, p.theirs, p.err = append(p.ours, ours), append(p.theirs, theirs), errors.Join(p.err, err)
	return ours, theirs
}

func (p *pipes) close(oursToo bool) {
	for i, theirs := range p.theirs {
		if theirs.Close(); oursToo {
			p.ours[i].Close()
		}
	}
}
