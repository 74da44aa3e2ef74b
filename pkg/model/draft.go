package model

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/tmaxmax/go-sse"
	"google.golang.org/protobuf/proto"

	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
)

const (
	// maxReply bounds a reply, and so each event.
	maxReply = 8 << 20
	// maxStream leaves room for the envelope that comes with every token.
	maxStream = 64 << 20
	maxCalls  = 1024
)

// reader turns one API's events into a draft.
type reader interface {
	event(data []byte) error
	// keep returns the list of items that goes back to the model in place of its
	// text and calls, or nil if those say it all. Sealed items are valid only
	// after the very same prompt and history.
	keep(calls []call) (items any, sealed bool)
}

// draft is a reply so far.
type draft struct {
	onText    func(string)
	text      strings.Builder
	calls     []*modelv1.ToolCall
	usage     *modelv1.Usage
	truncated bool
	// whole means that the model has finished, and ended that no event follows.
	whole, ended bool
}

func (d *draft) say(text string) {
	d.text.WriteString(text)
	if text != "" && d.onText != nil {
		d.onText(text)
	}
}

func (d *draft) addCall(id, name string, arguments []byte) *modelv1.ToolCall {
	c := &modelv1.ToolCall{Id: id, Name: name, Arguments: arguments}
	d.calls = append(d.calls, c)
	return c
}

func (d *draft) read(resp *http.Response, r reader) error {
	switch kind := resp.Header.Get("Content-Type"); {
	case strings.HasPrefix(kind, "text/html"):
		return errorf("answered with a web page; check the provider's address")
	case strings.HasPrefix(kind, "application/json"):
		return d.readAtOnce(resp.Body, r)
	}
	// Some servers leave out the blank line after their last event.
	stream := io.MultiReader(resp.Body, strings.NewReader("\n\n"))
	var data []byte
	for event, err := range sse.Read(stream, &sse.ReadConfig{MaxEventSize: maxReply}) {
		if err != nil {
			return d.interrupted(err)
		}
		if data = append(data[:0], event.Data...); len(data) == 0 {
			continue
		}
		if err := d.take(r, data); err != nil || d.ended {
			return err
		}
	}
	return d.interrupted(io.ErrUnexpectedEOF)
}

// readAtOnce reads a server that ignored the request to stream.
func (d *draft) readAtOnce(from io.Reader, r reader) error {
	data, err := io.ReadAll(from)
	if err != nil {
		return d.interrupted(err)
	}
	if err := d.take(r, data); err != nil || d.whole {
		return err
	}
	return errorf("sent no reply in this API's form (%s); check the provider's api and base_url", oneLine(string(data)))
}

func (d *draft) take(r reader, event []byte) error {
	err := r.event(event)
	if d.text.Len() > maxReply || len(d.calls) > maxCalls {
		return tooLarge()
	}
	return garbled(err)
}

func (d *draft) interrupted(err error) error {
	_, tooLong := errors.AsType[*http.MaxBytesError](err)
	switch {
	case tooLong || errors.Is(err, bufio.ErrTooLong):
		return tooLarge()
	case d.whole:
		return nil
	}
	return retryable("broke off in the middle of its reply (%v); try again", err)
}

func garbled(err error) error {
	if _, explained := errors.AsType[*Error](err); err == nil || explained {
		return err
	}
	return retryable("sent a reply that cannot be read (%v); try again, or check the provider's api", err)
}

func tooLarge() *Error {
	return errorf("sent a reply of more than %d MiB or %d calls; set the provider's max_output_tokens in config.yaml", maxReply>>20, maxCalls)
}

func (d *draft) reply(r reader, origin, sealedOrigin string) (Reply, error) {
	m := &modelv1.Message{Role: modelv1.Role_ROLE_ASSISTANT, Text: d.text.String(), Calls: d.calls, Origin: origin}
	if items, sealed := r.keep(d.settleCalls()); items != nil {
		var raw body
		if raw.encode(items); raw.err != nil {
			return Reply{}, garbled(raw.err)
		}
		if m.Raw = raw.Bytes(); sealed {
			m.Origin = sealedOrigin
		}
	}
	if proto.Size(m) > maxReply {
		return Reply{}, tooLarge()
	}
	return Reply{Message: m, Usage: d.usage, Truncated: d.truncated}, nil
}

// settleCalls gives every call its own id, and arguments.
func (d *draft) settleCalls() []call {
	calls := make([]call, len(d.calls))
	for i, c := range d.calls {
		for c.GetId() == "" || slices.ContainsFunc(calls[:i], func(earlier call) bool { return earlier.id == c.GetId() }) {
			c.Id = newID()
		}
		switch {
		case present(bytes.TrimSpace(c.GetArguments())):
		case d.truncated && i == len(d.calls)-1:
			c.Arguments = []byte("{") // cut off before they began, which is not to have none
		default:
			c.Arguments = []byte("{}")
		}
		calls[i] = acceptable(c.GetId(), c)
	}
	return calls
}
