package trail

import (
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
	"github.com/parley-agents/parley/services/dashboard/web"
)

// Query is what a list's address asks for.
type Query struct{ url.Values }

// ReadQuery keeps those of the named parameters that are set.
func ReadQuery(r *http.Request, names ...string) Query {
	q := Query{url.Values{}}
	for _, name := range names {
		if value := web.Text(r, name); value != "" {
			q.Set(name, value)
		}
	}
	return q
}

// With returns q with one parameter changed, or dropped if value is empty.
func (q Query) With(name, value string) Query {
	changed := Query{maps.Clone(q.Values)}
	if changed.Set(name, value); value == "" {
		changed.Del(name)
	}
	return changed
}

// Before returns the page of q that begins below id, or the first page for 0.
func (q Query) Before(id uint64) Query {
	if id == 0 {
		return q.With("before", "")
	}
	return q.With("before", strconv.FormatUint(id, 10))
}

// At is the address of path with q.
func (q Query) At(path string) string {
	if len(q.Values) == 0 {
		return path
	}
	return path + "?" + q.Encode()
}

// IsLive reports whether q asks for the first page, which follows new records.
func (q Query) IsLive() bool { return !q.Has("before") }

// Events is the address of the stream of the list at path, if it is live.
func (q Query) Events(path string) string {
	if !q.IsLive() {
		return ""
	}
	return q.At(path + "/events")
}

func queryOf(r *http.Request) Query {
	return ReadQuery(r, "q", "action", "agent", "principal", "target", "thread", "call", "outcome", "since", "until", "before")
}

func (q Query) filter() (f *auditv1.Filter, err error) {
	f = &auditv1.Filter{
		Text: q.Get("q"), Action: q.Get("action"), Agent: q.Get("agent"), Principal: q.Get("principal"),
		Target: q.Get("target"), Thread: q.Get("thread"), Call: q.Get("call"), Outcome: q.Get("outcome"),
	}
	if f.Since, err = parseTime(q.Get("since")); err == nil {
		f.Until, err = parseTime(q.Get("until"))
	}
	return f, err
}

// parseTime reads what a datetime-local field sends.
func parseTime(text string) (*timestamppb.Timestamp, error) {
	if text == "" {
		return nil, nil
	}
	at, err := time.Parse("2006-01-02T15:04", text)
	if err != nil {
		return nil, web.Refuse("%q is not a time such as 2006-01-02T15:04, in UTC.", text)
	}
	return timestamppb.New(at), nil
}
