// Package logging opens Parley's logs. They are rotated, and hold no secret.
package logging

import (
	"cmp"
	"io"
	"os"

	"github.com/hashicorp/go-hclog"
	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/parley-agents/parley/pkg/secret"
)

// File is a log that keeps its last three parts of 10 MiB.
func File(path string) io.WriteCloser {
	return &lumberjack.Logger{Filename: path, MaxSize: 10, MaxBackups: 2}
}

// New logs to w at the level that PARLEY_LOG_LEVEL names, or at info; as JSON
// if PARLEY_LOG_FORMAT says so.
func New(w io.Writer, mask *secret.Mask) hclog.Logger {
	return hclog.New(&hclog.LoggerOptions{
		JSONFormat: os.Getenv("PARLEY_LOG_FORMAT") == "json", JSONEscapeDisabled: true, // or the mask would miss a secret with < in it
		Output: mask.Writer(w),
		Level:  cmp.Or(hclog.LevelFromString(os.Getenv("PARLEY_LOG_LEVEL")), hclog.Info),
	})
}
