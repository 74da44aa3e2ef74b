//go:build !linux

package mcpstdio

import "os"

// Widen does nothing here: only Linux lets a pipe be resized.
func Widen(*os.File) {}
