package door

import (
	"net/http"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// KeepAlive is how often an open stream says something, so that neither a proxy
// nor the caller takes it for dead.
const KeepAlive = 10 * time.Second

// Events is a response of server-sent events. It is safe for concurrent use.
type Events struct {
	mu     sync.Mutex
	w      http.ResponseWriter
	ticker *time.Timer
	closed bool
}

// NewEvents starts the stream. After each silence of KeepAlive it calls idle,
// or sends a comment if that is nil. Close it before the handler returns.
func NewEvents(w http.ResponseWriter, idle func(*Events)) *Events {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("X-Accel-Buffering", "no") // or nginx would hold events back
	e := &Events{w: w}
	if idle == nil {
		idle = func(e *Events) { _ = e.write([]byte(": waiting\n\n")) }
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.ticker = time.AfterFunc(KeepAlive, func() { idle(e) })
	return e
}

// Send writes value, as JSON, as one event.
func Send[T any](e *Events, value T) error {
	data, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err != nil {
		return err
	}
	return e.write(append(append([]byte("data: "), data...), "\n\n"...))
}

func (e *Events) write(event []byte) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		return http.ErrHandlerTimeout
	}
	e.ticker.Reset(KeepAlive)
	if _, err := e.w.Write(event); err != nil {
		return err
	}
	return http.NewResponseController(e.w).Flush()
}

// Close ends the keep-alive.
func (e *Events) Close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.closed = true
	e.ticker.Stop()
}
