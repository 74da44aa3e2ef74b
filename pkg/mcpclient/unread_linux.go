package mcpclient

import (
	"io"
	"syscall"

	"golang.org/x/sys/unix"
)

// hasUnread reports whether w is a pipe with bytes that nobody has read yet.
func hasUnread(w io.Writer) (unread bool) {
	file, ok := w.(syscall.Conn)
	if !ok {
		return false
	}
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // a closed pipe holds nothing
			n, err := unix.IoctlGetUint32(int(fd), unix.TIOCINQ)
			unread = err == nil && n > 0
		})
	}
	return unread
}
