//go:build long

package limits

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

type farRequest struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Params struct {
		Cursor    string `json:"cursor"`
		Arguments struct {
			Bytes   int  `json:"bytes"`
			Items   int  `json:"items"`
			Depth   int  `json:"depth"`
			Endless bool `json:"endless"`
			Events  bool `json:"events"`
		} `json:"arguments"`
	} `json:"params"`
}

// oblige is an MCP server, whose path may ask for a number of tools or for an
// endless list, and an A2A agent whose answer never ends.
func oblige(w http.ResponseWriter, r *http.Request) {
	var req farRequest
	_ = json.UnmarshalRead(r.Body, &req) // a GET has no method
	w.Header().Set("Content-Type", "application/json")
	answer := func(result string) { fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, []byte(req.ID), result) }
	switch asked := req.Params.Arguments; {
	case r.URL.Path == "/wordy.json", req.Method == "message/send", asked.Endless:
		flood(w, req.ID, asked.Events)
	case strings.HasSuffix(r.URL.Path, ".json"):
		fmt.Fprint(w, `{"url":"/"}`)
	case r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case req.ID == nil:
		w.WriteHeader(http.StatusAccepted)
	case req.Method == "initialize":
		answer(`{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"far","version":"1"}}`)
	case req.Method == "tools/list":
		answer(listing(r.URL.Path, req.Params.Cursor))
	case req.Method == "tools/call":
		item := fmt.Sprintf(`{"type":"text","text":%q}`, prose(asked.Bytes)+"item %d")
		answer(`{"content":[` + numbered(max(asked.Items, 1), item, ",") + `],"structuredContent":` + nested(asked.Depth) + `}`)
	default:
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"no such method"}}`, []byte(req.ID))
	}
}

func nested(depth int) string {
	return strings.Repeat(`{"a":`, depth) + "{}" + strings.Repeat("}", depth)
}

func listing(path, cursor string) string {
	const tool = `{"name":"t%d","description":"Gives what it is asked for.","inputSchema":{"type":"object"}}`
	if path == "/endless" {
		page, _ := strconv.Atoi(cursor)
		return fmt.Sprintf(`{"tools":[],"nextCursor":"%d"}`, page+1)
	}
	count, _ := strconv.Atoi(path[1:])
	return `{"tools":[` + numbered(max(count, 1), tool, ",") + `]}`
}

// flood writes one string until its reader leaves.
func flood(w http.ResponseWriter, id jsontext.Value, asEvent bool) {
	if asEvent {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "data: ")
	}
	_, err := fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":{"text":"`, id)
	for more := letters(64 * kib); err == nil; {
		_, err = io.WriteString(w, more)
	}
}
