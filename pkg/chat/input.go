package chat

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Input reads standard input until Done is closed, which a plain read would not notice.
type Input struct{ Done <-chan struct{} }

func (in *Input) Read(p []byte) (int, error) {
	for {
		select {
		case <-in.Done:
			return 0, context.Canceled
		default:
		}
		if HasInput(100 * time.Millisecond) {
			return os.Stdin.Read(p)
		}
	}
}

// HasInput reports whether, within wait, standard input has data or has ended.
func HasInput(wait time.Duration) bool {
	ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(unix.Stdin), Events: unix.POLLIN}}, int(wait.Milliseconds()))
	return ready > 0
}

// openKeyboard returns the terminal to take keys from, or nil if this is no
// place to draw. Only a single question may have had its input from a pipe.
func openKeyboard(chatting bool) *os.File {
	if !isTerminal(os.Stdout) || !isTerminal(os.Stderr) || os.Getenv("TERM") == "dumb" || chatting && !isTerminal(os.Stdin) {
		return nil
	}
	if group, err := unix.IoctlGetInt(unix.Stdout, unix.TIOCGPGRP); err != nil || group != unix.Getpgrp() {
		return nil // a background job that touched the terminal would be stopped
	}
	tty, _ := os.OpenFile("/dev/tty", os.O_RDWR, 0) // nil without one
	return tty
}
