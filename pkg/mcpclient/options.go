// Package mcpclient speaks every revision of MCP to a server, over a child's
// pipes (Stdio) or HTTP (Dial). Definitions, arguments and results stay raw JSON.
//
// A tools/call is never sent twice unless the server provably refused it, and
// every error of a call is one of three kinds:
//
//   - errors.Is(err, ErrNotSent): the tool certainly did not run;
//   - errors.As(err, **Error): the server answered with a JSON-RPC error;
//   - anything else: nobody knows whether it ran.
package mcpclient

import (
	"time"

	"github.com/parley-agents/parley/pkg/mcpstdio"
)

// The revisions of the protocol. All but the newest begin with a handshake.
const (
	Revision20241105 = "2024-11-05"
	Revision20250326 = "2025-03-26"
	Revision20250618 = "2025-06-18"
	Revision20251125 = "2025-11-25"
	Revision20260728 = "2026-07-28"
)

// Type is a transport, named as in mcp.json.
type Type string

// The transports.
const (
	TypeStdio Type = "stdio"
	TypeHTTP  Type = "http"
	TypeSSE   Type = "sse"
)

// List is one of a server's listings.
type List string

// The listings. Resources covers resource templates.
const (
	Tools     List = "tools"
	Resources List = "resources"
	Prompts   List = "prompts"
)

// Options shape a session. The zero value works.
//
// The callbacks run on the session's own goroutines, possibly several at once
// and before the session is returned. They must not block or use the session.
type Options struct {
	// Version is Parley's version, as told to the server.
	Version string
	// Framing fixes the framing of a stdio session; empty detects it.
	Framing mcpstdio.Framing
	// Hint is what worked last time. A stale one costs only time.
	Hint Hint
	// Roots are the absolute paths of the folders that the server may work in.
	Roots []string
	// AnswerTimeout is how long a call stays in flight while its question
	// waits for an answer. The default is a day.
	AnswerTimeout time.Duration
	// Log gets the server's log messages and whatever else it prints on
	// standard output, a line of at most 8 KiB at a time.
	Log func(line string)
	// Changed is told that a listing may have changed.
	Changed func(List)
}

// Hint is the outcome of negotiation, which is worth storing.
type Hint struct {
	Revision string           `json:"revision,omitempty"`
	Type     Type             `json:"type,omitempty"`
	Framing  mcpstdio.Framing `json:"framing,omitempty"`
}

// Info is what was learnt of a server.
type Info struct {
	Hint
	Name, Version string
	Instructions  string
	// The listings that it says it has.
	HasTools, HasResources, HasPrompts bool
}
