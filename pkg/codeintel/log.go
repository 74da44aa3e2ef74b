package codeintel

import (
	"io"
	"strings"
	"sync"
)

const tailLength = 600

// log takes what a server says, and keeps the end of it to explain a failure.
type log struct {
	file io.WriteCloser

	mu   sync.Mutex
	tail []byte
}

// Write never fails, so that a full disk does not stop the server.
func (l *log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file != nil {
		_, _ = l.file.Write(p)
	}
	l.tail = append(l.tail, p[max(0, len(p)-tailLength):]...)
	l.tail = l.tail[max(0, len(l.tail)-tailLength):]
	return len(p), nil
}

func (l *log) lastWords() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if words := strings.TrimSpace(string(l.tail)); words != "" {
		return "; its last words:\n" + words
	}
	return ""
}

func (l *log) close() {
	if l.file != nil {
		l.file.Close()
	}
}
