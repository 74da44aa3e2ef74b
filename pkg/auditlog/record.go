// Package auditlog writes the audit trail. When Write returns without error the
// record is on disk, in a message that is chained by hash to its writer's last.
package auditlog

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/caller"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
)

// Record is one line of the audit trail.
type Record struct {
	// Time and Service are set by the writer.
	Time    time.Time `json:"time"`
	Service string    `json:"service"`
	// Action is "<noun>.<verb>", such as tool.call or vault.read.
	Action    string   `json:"action"`
	Caller    string   `json:"caller,omitempty"`
	Principal string   `json:"principal,omitempty"`
	Via       []string `json:"via,omitempty"`
	Agent     string   `json:"agent,omitempty"`
	Thread    string   `json:"thread,omitempty"`
	// Target is what was acted on: a tool, a secret's name, a token's id, a file.
	Target string `json:"target,omitempty"`
	// Call joins the records of one tool call, or a message and its reply.
	Call      string `json:"call,omitempty"`
	Outcome   string `json:"outcome,omitempty"`
	Detail    string `json:"detail,omitempty"`
	Arguments Value  `json:"arguments,omitzero"`
	Result    Value  `json:"result,omitzero"`
}

// By returns a record of an action taken for c.
func By(c *callerv1.Caller, action, target string) Record {
	return Record{Action: action, Target: target, Caller: caller.Display(c), Principal: c.GetPrincipal(), Via: c.GetVia()}
}

// Value is raw JSON. One that is large or malformed is written as {"preview", "bytes", "sha256"}.
type Value = jsontext.Value
