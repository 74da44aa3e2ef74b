package embedded

import (
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/hashicorp/go-hclog"
)

// logger puts the server's log into Parley's, and keeps a fatal error for Start.
type logger struct {
	log   hclog.Logger
	fatal atomic.Pointer[string]
	// wedged means that a stream has met a full disk.
	wedged atomic.Bool
}

func (l *logger) Noticef(format string, v ...any) { l.log.Debug(fmt.Sprintf(format, v...)) }
func (l *logger) Debugf(format string, v ...any)  { l.log.Trace(fmt.Sprintf(format, v...)) }
func (l *logger) Tracef(format string, v ...any)  { l.log.Trace(fmt.Sprintf(format, v...)) }

func (l *logger) Errorf(format string, v ...any) {
	text := fmt.Sprintf(format, v...)
	if strings.Contains(text, syscall.ENOSPC.Error()) {
		l.wedged.Store(true)
	}
	l.log.Error(text)
}

func (l *logger) Warnf(format string, v ...any) {
	// The passwords are random and never written down, so hashing them gains nothing.
	if !strings.HasPrefix(format, "Plaintext passwords") {
		l.log.Warn(fmt.Sprintf(format, v...))
	}
}

func (l *logger) Fatalf(format string, v ...any) {
	text := fmt.Sprintf(format, v...)
	l.fatal.Store(&text)
	l.log.Error(text)
}
