package mcpclient

import (
	"bytes"
	stdjson "encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tmaxmax/go-sse"
)

// standard is an object's members as encoding/json reads them, or nil.
func standard(data []byte) (members map[string]stdjson.RawMessage) {
	if stdjson.Unmarshal(data, &members) != nil {
		return nil
	}
	return members
}

func standardText(raw []byte) (s string) {
	_ = stdjson.Unmarshal(raw, &s) // anything but a string is empty
	return s
}

// A result goes on as raw bytes, so its next reader must see in it what Parley did.
func FuzzAMessageIsReadAsEncodingJSONReadsIt(f *testing.F) {
	f.Add([]byte(`{"result": {"content":[],"isError":true} ,"jsonrpc":"2.0","id":7}`))
	f.Add([]byte(`{"jsonrpc":"2.0","\u0069d":"7","result":{"is\u0045rror":true,"resultType":"input\u005frequired"}}`))
	f.Add([]byte(`{"jsonrpc":"2.0","id":1,"id":null,"result":{"isError":true},"result":{"IsError":true},"Method":"ping"}`))
	f.Add([]byte(`{"jsonrpc":"2.0","method":"p\u0069ng","params":[1],"error":null} x`))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, ok := new(parser).parse(data)
		want := standard(bytes.TrimRightFunc(data, func(r rune) bool { return strings.TrimSpace(string(r)) == "" }))
		if ok != (want["jsonrpc"] != nil) {
			t.Fatalf("taken for a message: %v", ok)
		}
		if !ok || !utf8.Valid(data) {
			return
		}
		const form = "id %s, method %q, params %s, result %s, failed %v, isError %v, asks %v"
		result := standard(want["result"])
		got := fmt.Sprintf(form, []byte(m.id), m.method, []byte(m.params), []byte(m.result), m.err != nil, m.isError, m.needsInput)
		if want := fmt.Sprintf(form, bytes.TrimPrefix(want["id"], []byte("null")), standardText(want["method"]), want["params"], want["result"],
			want["error"] != nil && string(want["error"]) != "null", string(result["isError"]) == "true", standardText(result["resultType"]) == "input_required"); got != want {
			t.Fatalf("got %s\nwant %s", got, want)
		}
	})
}

// mute is a transport that loses what the session tells the server.
type mute struct{ transport }

func (mute) tell(*terms, []byte) {}
func (mute) close()              {}

// outcomes is how the calls 1 to 3 stand once feed has played the server.
func outcomes(t *testing.T, feed func(*Session)) (ends [3]string) {
	s := newSession(Options{})
	s.transport = mute{}
	defer s.Close()
	var calls [len(ends)]exchange
	for i := range calls {
		calls[i].method = methodCall
		calls[i].doubted.Store(true) // no guess is settled later
		if err := s.flights.add(&calls[i]); err != nil {
			t.Fatal(err)
		}
	}
	feed(s)
	for i := range calls {
		if _, _, done := s.flights.take(&calls[i]); done {
			var result bytes.Buffer
			if raw := calls[i].reply.result; raw != nil && stdjson.Compact(&result, raw) != nil {
				t.Fatalf("the result %q is not JSON", raw)
			}
			ends[i] = fmt.Sprint(&result, " ", calls[i].err != nil)
		}
	}
	return ends
}

func FuzzEventsAreReadAsGoSSEReadsThem(f *testing.F) {
	const reply = `{"jsonrpc":"2.0","id":%d,"result":{"n":%d}}`
	f.Add(fmt.Sprintf(": hi\r\nid: 4\r\nretry: 5\r\ndata: "+reply+"\r\n\r\nevent: other\ndata:"+reply+"\n\n", 1, 1, 2, 2))
	f.Add("event: message\ndata: {\"jsonrpc\":\"2.0\",\ndata\ndata: \"id\":\"3\",\"error\":{\"code\":1}}\n\n")
	f.Add(fmt.Sprintf("data: ["+reply+","+reply+",[]]\n\ndata: log "+reply+"\n\n", 2, 1, 2, 2, 1, 3))
	f.Add(`data: {"jsonrpc":"2.0","id":9,"method":"elicitation/create","params":{}}` + "\n\n" + `data: {"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":1}}` + "\n\n")
	f.Fuzz(func(t *testing.T, stream string) {
		stream += "\n\n"
		got := outcomes(t, func(s *Session) { _ = (&events{s: s}).read(strings.NewReader(stream)) })
		// Parley ends no line at a carriage return alone, and skips a byte order mark on any.
		if strings.ContainsAny(strings.ReplaceAll(stream, "\r\n", ""), "\r\uFEFF") {
			return
		}
		want := outcomes(t, func(s *Session) {
			for event, cutShort := range sse.Read(strings.NewReader(stream), &sse.ReadConfig{MaxEventSize: 2 * len(stream)}) {
				if cutShort != nil {
					return
				}
				if event.Type == "" || event.Type == "message" {
					s.receive(&source{}, []byte(event.Data))
				}
			}
		})
		if got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestABatchInsideABatchIsNotUnpacked(t *testing.T) {
	const batch = `[{"jsonrpc":"2.0","id":1,"result":{}},[{"jsonrpc":"2.0","id":2,"result":{}}]]`
	if got := outcomes(t, func(s *Session) { s.receive(&source{}, []byte(batch)) }); got != [3]string{"{} false"} {
		t.Fatalf("got %q", got)
	}
}
