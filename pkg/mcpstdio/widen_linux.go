package mcpstdio

import (
	"os"

	"golang.org/x/sys/unix"
)

// Widen lets a pipe take a large message in one write, where the system allows.
func Widen(pipe *os.File) {
	if conn, err := pipe.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 256<<10) })
	}
}
