package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/parley-agents/parley/pkg/home"
)

// `parley up` locks data/lock for as long as it lives, which keeps a second
// one out. Once it is ready it writes data/run.json, and locks data/ready to
// say that the file is its own and no leftover of a crash.

const (
	pollEvery   = 5 * time.Millisecond
	startWithin = 2 * time.Minute
)

var (
	errNotRunning     = errors.New("Parley is not running; `parley up` starts it")
	errAlreadyRunning = errors.New("Parley is already running")
)

type running struct {
	PID int    `json:"pid"`
	URL string `json:"url"`
}

// claim makes this process the one that runs in dir, until it calls release.
func claim(ctx context.Context, dir home.Dir) (announce func(url string) error, release func(), err error) {
	alive, ready := flock.New(dir.Data("lock")), flock.New(dir.Data("ready"))
	// Another command may hold the lock for an instant, to see whether it is free.
	ctx, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
	defer cancel()
	if _, err := alive.TryLockContext(ctx, pollEvery); errors.Is(err, context.DeadlineExceeded) {
		return nil, nil, fmt.Errorf("%w in %s; `parley status` shows it, `parley down` stops it", errAlreadyRunning, dir)
	} else if err != nil {
		return nil, nil, err
	}
	announce = func(url string) error {
		data, err := json.Marshal(running{PID: os.Getpid(), URL: url})
		if err != nil {
			return err
		}
		if err := renameio.WriteFile(dir.Data("run.json"), data, 0o600); err != nil {
			return err
		}
		return ready.Lock()
	}
	return announce, func() { _, _ = ready.Unlock(), alive.Unlock() }, nil
}

func isLocked(path string) (bool, error) {
	lock := flock.New(path)
	defer lock.Close()
	free, err := lock.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return !free, err
}

// findRunning returns errNotRunning at once, and waits for a stack that is starting.
func findRunning(ctx context.Context, dir home.Dir) (run running, err error) {
	err = poll(ctx, startWithin, func() (bool, error) {
		ready, err := isLocked(dir.Data("ready"))
		if ready || err != nil {
			return ready, err
		}
		alive, err := isLocked(dir.Data("lock"))
		if !alive && err == nil {
			err = errNotRunning
		}
		return false, err
	})
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("Parley is still starting; see %s", dir.Logs(logName))
	}
	if err != nil {
		return run, err
	}
	data, err := os.ReadFile(dir.Data("run.json"))
	if err != nil {
		return run, err
	}
	return run, json.Unmarshal(data, &run)
}

// startDetached runs `parley up` in a session of its own, and waits until it,
// or another that won the race, is ready.
func startDetached(ctx context.Context, dir home.Dir) (run running, err error) {
	self, err := os.Executable()
	if err = errors.Join(err, dir.Create()); err != nil {
		return run, err
	}
	output, err := os.OpenFile(dir.Logs("up.log"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return run, err
	}
	defer output.Close()
	cmd := exec.CommandContext(context.WithoutCancel(ctx), self, "up", "--quiet")
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = output, output, &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return run, err
	}
	exited, exit := context.WithCancel(context.Background())
	go func() {
		_ = cmd.Wait() // its output says why
		exit()
	}()
	err = poll(ctx, startWithin, func() (bool, error) {
		gone := exited.Err() != nil
		if run, err = findRunning(ctx, dir); !errors.Is(err, errNotRunning) {
			return true, err
		}
		if gone {
			said, _ := os.ReadFile(output.Name())
			return false, fmt.Errorf("Parley did not start: %s", strings.TrimPrefix(strings.TrimSpace(string(said)), "parley: "))
		}
		return false, nil
	})
	return run, err
}

func poll(ctx context.Context, limit time.Duration, check func() (done bool, err error)) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for {
		if done, err := check(); done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollEvery):
		}
	}
}
