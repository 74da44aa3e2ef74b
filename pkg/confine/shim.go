package confine

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
)

const (
	shimName = "parley-confine"
	// A program that forgot to call Main refuses this flag, and so does not start itself forever.
	shimFlag = "--confine-shim"
)

// report is the shim's word to Parley: first why the child did not start, if
// it did not, and later how it ended.
type report struct {
	Text        string
	Unavailable bool
}

func (r report) err() error {
	switch {
	case r.Unavailable:
		return errUnavailable
	case r.Text != "":
		return errors.New(r.Text)
	}
	return nil
}

// Main returns at once unless this process is a shim, and then it never does.
// A program that starts children calls it before anything else.
func Main() {
	if len(os.Args) != 2 || os.Args[0] != shimName || os.Args[1] != shimFlag {
		return
	}
	keepFilesFromChild()
	s := shim{lifeline: os.NewFile(3, "lifeline"), reports: gob.NewEncoder(os.NewFile(4, "reports"))}
	if err := s.run(); err != nil {
		s.say(report{Text: err.Error(), Unavailable: errors.Is(err, errUnavailable)})
	}
	syscall.Exit(0)
}

// keepFilesFromChild covers the shim's pipes, and whatever Parley itself inherited.
func keepFilesFromChild() {
	open, _ := os.ReadDir(openFiles) // the shim could not have been started without it
	for _, file := range open {
		if fd, _ := strconv.Atoi(file.Name()); fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
}

type shim struct {
	plan
	lifeline *os.File
	reports  *gob.Encoder
	// scratch is the child's own temporary folder, if it needs one.
	scratch string
}

func (s *shim) say(r report) { _ = s.reports.Encode(r) } // Parley may be gone

func (s *shim) run() error {
	if err := gob.NewDecoder(s.lifeline).Decode(&s.plan); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(s.scratch) }()
	stop := s.stopRequests()
	if err := s.isolate(); err != nil {
		return err
	}
	child, err := s.startChild()
	if err != nil {
		return err
	}
	s.say(report{})
	// The child alone holds these now, so that Parley sees it close them.
	os.Stdin.Close()
	os.Stdout.Close()
	if s.Program != "" {
		s.say(report{Text: watch(child, stop)})
	}
	return nil
}

// stopRequests yields when the lifeline closes or the shim is told to end.
func (s *shim) stopRequests() <-chan os.Signal {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	go func() {
		_, _ = io.Copy(io.Discard, s.lifeline)
		stop <- syscall.SIGHUP
	}()
	return stop
}

// startChild forks from a thread of its own. The restrictions bind only that
// thread and the child, which leaves the shim able to clean up.
func (s *shim) startChild() (pid int, err error) {
	forked := make(chan struct{})
	runtime.LockOSThread() // keeps the goroutine below off the main thread, which signals are judged by
	go func() {
		runtime.LockOSThread()
		if err = s.restrict(); err == nil && s.Program != "" {
			pid, err = s.fork()
		}
		close(forked)
		select {} // the child's parent-death signal is tied to this thread
	}()
	<-forked
	return pid, err
}

func (s *shim) fork() (int, error) {
	files := []uintptr{0, 1, 2}
	if s.Merge {
		files[1] = 2
	}
	pid, err := syscall.ForkExec(s.Program, s.Argv, &syscall.ProcAttr{Dir: s.Dir, Env: s.Env, Files: files, Sys: childAttributes()})
	switch {
	case err == nil:
		return pid, nil
	case errors.Is(err, syscall.ENOENT):
		return 0, fmt.Errorf("run %s: the interpreter or loader that it names was not found; check its first line", s.Program)
	case errors.Is(err, syscall.ENOEXEC):
		return 0, fmt.Errorf("run %s: it is neither a program for this machine nor a script with a #! line", s.Program)
	}
	return 0, fmt.Errorf("run %s: %w", s.Program, err)
}
