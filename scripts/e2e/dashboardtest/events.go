package dashboardtest

import (
	"bufio"
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

// Events is a page's stream.
type Events struct {
	lines *bufio.Reader
	t     testing.TB
}

// Event is one of a stream's events. A "swap" has Target, and its HTML as Data.
type Event struct{ Name, ID, Target, Data string }

// Events opens a stream, and returns once it is ready. It closes with the test.
func (c *Client) Events(path string) *Events {
	c.t.Helper()
	resp := c.open(http.MethodGet, path, nil, http.Header{"Accept": {"text/event-stream"}})
	c.t.Cleanup(func() { _ = resp.Body.Close() })
	events := &Events{lines: bufio.NewReader(resp.Body), t: c.t}
	if first, _ := events.Next(); first.Name != "ready" {
		c.t.Fatalf("%s: status %d, and the first event is %+v", path, resp.StatusCode, first)
	}
	return events
}

// Next returns false once the stream has ended.
func (e *Events) Next() (event Event, ok bool) {
	for {
		line, err := e.lines.ReadString('\n')
		switch field, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); {
		case err != nil:
			return event, false
		case field == "event":
			event.Name = value
		case field == "id":
			event.ID = value
		case field == "data" && event.Name == "swap":
			var swap map[string]string
			if err := json.Unmarshal([]byte(value), &swap); err != nil {
				e.t.Fatal(err)
			}
			event.Target, event.Data = swap["target"], swap["html"]
		case field == "data":
			event.Data = value
		case field == "":
			return event, true
		}
	}
}

// Until returns the next event of that name whose data holds text.
func (e *Events) Until(name, text string) Event {
	e.t.Helper()
	for {
		event, ok := e.Next()
		if !ok {
			e.t.Fatalf("the stream ended with no %s event that holds %q", name, text)
		}
		if event.Name == name && strings.Contains(event.Data, text) {
			return event
		}
	}
}
