package mcphost

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/parley-agents/parley/pkg/logging"
	"github.com/parley-agents/parley/pkg/secret"
	"github.com/parley-agents/parley/pkg/service"
)

const (
	// A line is written in parts once it is this long. Its end is held back,
	// so that a secret is never cut in two before it is masked.
	longLine, heldBack = 64 << 10, 16 << 10
	keptStderr         = 2 << 10
	maxLogRead         = 1 << 20
	maxLastWords       = 300
)

var notInFileName = regexp.MustCompile(`[^a-z0-9_-]+`)

// serverLog is one server's rotated log: its standard error, its log messages
// and stray output, and Parley's notes on it.
type serverLog struct {
	path string
	file io.WriteCloser
	mask *secret.Mask
	// latest belongs to the newest process.
	latest atomic.Pointer[stderr]
}

func newServerLog(deps service.Deps, id serverID) *serverLog {
	name := notInFileName.ReplaceAllString(strings.ToLower(id.name), "_")
	if name != id.name || id.project != "" {
		name += "." + id.key()[:8]
	}
	path := deps.Home.Logs("mcp-" + name + ".log")
	l := &serverLog{path: path, file: logging.File(path), mask: deps.Secrets.Mask}
	l.newStderr()
	return l
}

// write drops what the disk will not take: a server must never block on its log.
func (l *serverLog) write(masked []byte) { _, _ = l.file.Write(masked) }

func (l *serverLog) line(text string) { l.write([]byte(l.mask.Text(text) + "\n")) }

func (l *serverLog) note(format string, args ...any) {
	l.line(fmt.Sprintf("[parley %s] %s", time.Now().Format(time.RFC3339), fmt.Sprintf(format, args...)))
}

func (l *serverLog) close() { l.file.Close() }

// end returns the last lines of the log, an unfinished one included.
func (l *serverLog) end(lines int) (string, error) {
	data, err := readEnd(l.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	all := slices.Collect(strings.Lines(string(data) + l.latest.Load().unwritten()))
	return clean(l.mask, strings.Join(all[max(0, len(all)-lines):], "")), nil
}

func readEnd(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.NewSectionReader(f, max(0, size-maxLogRead), maxLogRead))
}

// stderr drains one process's standard error into the log, and keeps its end.
type stderr struct {
	log *serverLog

	mu            sync.Mutex
	pending, kept []byte
}

func (l *serverLog) newStderr() *stderr {
	e := &stderr{log: l}
	l.latest.Store(e)
	return e
}

func (e *stderr) Write(p []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.pending = append(e.pending, p...)
	if len(e.pending) < longLine && bytes.IndexByte(p, '\n') < 0 {
		return len(p), nil
	}
	masked := []byte(e.log.mask.Text(string(e.pending)))
	cut := max(bytes.LastIndexByte(masked, '\n')+1, len(masked)-heldBack)
	e.emit(masked[:cut])
	e.pending = masked[cut:]
	return len(p), nil
}

func (e *stderr) emit(masked []byte) {
	e.log.write(masked)
	e.kept = append(e.kept, masked[max(0, len(masked)-keptStderr):]...)
	e.kept = e.kept[max(0, len(e.kept)-keptStderr):]
}

func (e *stderr) flush() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.pending) > 0 {
		e.emit([]byte(e.log.mask.Text(string(e.pending)) + "\n"))
		e.pending = nil
	}
}

func (e *stderr) unwritten() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return string(e.pending)
}

// end is the last that the process printed.
func (e *stderr) end() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	text := e.log.mask.Text(string(e.kept) + string(e.pending))
	return strings.ToValidUTF8(strings.TrimSpace(text[max(0, len(text)-keptStderr):]), "")
}

// lastWords is the line that most likely says why the process ended.
func (e *stderr) lastWords() string {
	lines := strings.Split(e.end(), "\n")
	words := lines[len(lines)-1]
	for _, line := range lines {
		if strings.Contains(strings.ToLower(line), "error:") || strings.HasPrefix(line, "panic:") {
			words = line
		}
	}
	return strings.TrimSpace(words[:min(len(words), maxLastWords)])
}
