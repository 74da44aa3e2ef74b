package harness

import (
	"bytes"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Patience bounds every wait. It is no measure of speed.
const Patience = 90 * time.Second

// Process is a child that ends with its test at the latest.
type Process struct {
	Stdout, Stderr Buffer
	t              testing.TB
	cmd            *exec.Cmd
	done           chan struct{}
}

// Spawn starts cmd. The test fails if the race detector reports in it, or if NATS
// refuses it a subject, which pkg/identity/access.go must then list.
func Spawn(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, done: make(chan struct{})}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &p.Stdout, &p.Stderr, time.Second
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait() // the state has the exit code
		close(p.done)
	}()
	t.Cleanup(func() {
		p.Kill()
		if said := p.Stderr.String(); strings.Contains(said, "DATA RACE") || strings.Contains(said, "\ngoroutine ") ||
			strings.Contains(said, "Permissions Violation") {
			t.Errorf("%v:\n%s", cmd.Args, said)
		}
	})
	return p
}

// PID is the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed when the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Signal does nothing to a process that has ended.
func (p *Process) Signal(sig syscall.Signal) { _ = p.cmd.Process.Signal(sig) }

// Kill is kill -9, and waits for the end.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.done
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Wait returns once the process has ended.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(Patience):
		p.t.Fatalf("%v has not ended; it said:\n%s%s", p.cmd.Args, &p.Stdout, &p.Stderr)
	}
	return Result{Stdout: p.Stdout.String(), Stderr: p.Stderr.String(), Code: p.cmd.ProcessState.ExitCode()}
}

// Output waits for the process, which must succeed, and returns its trimmed standard output.
func (p *Process) Output() string {
	p.t.Helper()
	result := p.Wait()
	if result.Code != 0 {
		p.t.Fatalf("%v exited with %d:\n%s%s", p.cmd.Args, result.Code, result.Stdout, result.Stderr)
	}
	return strings.TrimSpace(result.Stdout)
}

// Buffer is output that can be read while it is written.
type Buffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}

// Eventually fails the test unless ok comes true.
func Eventually(t testing.TB, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !ok(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}
