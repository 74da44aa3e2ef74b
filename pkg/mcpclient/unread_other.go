//go:build !linux

package mcpclient

import "io"

// hasUnread is false: only Linux tells a pipe's writer what is left to read.
func hasUnread(io.Writer) bool { return false }
