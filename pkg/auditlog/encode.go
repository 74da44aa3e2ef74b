package auditlog

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/secret"
)

// Every field is bounded, so that no record is too large to be stored.
const (
	maxValue = 4 << 10
	maxName  = 512
	maxVia   = 32
)

// encode returns r as one line, with its secrets hidden.
func encode(r Record, mask *secret.Mask) ([]byte, error) {
	r.Detail, r.Target, r.Thread = clip(mask.Text(r.Detail), maxValue), mask.Text(r.Target), mask.Text(r.Thread)
	for _, name := range []*string{&r.Action, &r.Caller, &r.Principal, &r.Agent, &r.Thread, &r.Target, &r.Call, &r.Outcome} {
		*name = clip(*name, maxName)
	}
	via := r.Via[:min(len(r.Via), maxVia)]
	r.Via = nil
	for _, agent := range via {
		r.Via = append(r.Via, clip(agent, maxName))
	}
	r.Arguments, r.Result = fit(r.Arguments, mask), fit(r.Result, mask)
	line, err := json.Marshal(&r, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	return append(line, '\n'), err
}

// fit makes a preview of a value that is large, or that is not JSON.
func fit(v Value, mask *secret.Mask) Value {
	if len(v) == 0 {
		return nil
	}
	if v = mask.JSON(v); len(v) <= maxValue && v.IsValid(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) {
		return v
	}
	return preview(v, mask)
}

// preview masks again, as text, since v may stop being JSON before a secret.
func preview(v []byte, mask *secret.Mask) Value {
	beginning := clip(mask.Text(string(v[:min(len(v), 2*maxValue)])), maxValue/4)
	cut, _ := json.Marshal(excerpt{beginning, len(v), sumOf(v)}, jsontext.AllowInvalidUTF8(true)) // strings and a number always encode
	return cut
}

// excerpt is written in place of a value.
type excerpt struct {
	Preview string `json:"preview"`
	Bytes   int    `json:"bytes"`
	SHA256  string `json:"sha256"`
}

func sumOf(v []byte) string {
	sum := sha256.Sum256(v)
	return hex.EncodeToString(sum[:])
}

func clip(s string, n int) string {
	if len(s) <= n {
		return s
	}
	return strings.ToValidUTF8(s[:n], "") + "…"
}
