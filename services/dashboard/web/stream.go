package web

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/a-h/templ"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/services/dashboard/ui"
)

const eventStream = "text/event-stream"

// Stream is a page's server-sent events. Goroutines may share it.
type Stream struct {
	ctx context.Context
	mu  sync.Mutex
	w   http.ResponseWriter
}

// Swap is one change to a page. It is dropped if the page has no Target.
type Swap struct {
	// Target is a CSS selector, and How an hx-swap value, such as innerMorph,
	// outerHTML, beforeend or "beforeend scroll:bottom".
	Target, How string
	Content     templ.Component
	// ID, if set, comes back as the parameter "after" when the page connects again.
	ID string
}

// Send changes the page.
func (s *Stream) Send(swap Swap) error {
	var html strings.Builder
	if err := swap.Content.Render(s.ctx, &html); err != nil {
		return err
	}
	data, err := json.Marshal(map[string]string{"target": swap.Target, "how": swap.How, "html": html.String()}, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	return s.write("swap", swap.ID, string(data))
}

// Changed has the page draw the topic's Live regions again.
func (s *Stream) Changed(topic ui.Topic) error { return s.write("changed", "", string(topic)) }

func (s *Stream) write(event, id, data string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.ctx.Err(); err != nil {
		return err
	}
	return writeEvent(s.w, event, id, data)
}

// writeEvent takes an id and data of one line each.
func writeEvent(w http.ResponseWriter, event, id, data string) error {
	if id != "" {
		id = "id: " + id + "\n"
	}
	if _, err := fmt.Fprintf(w, "event: %s\n%sdata: %s\n\n", event, id, data); err != nil {
		return err
	}
	return http.NewResponseController(w).Flush()
}
