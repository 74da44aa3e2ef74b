package auditlog

import (
	"bytes"
	"iter"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Summary is a record's names, without its values.
type Summary struct {
	Time      time.Time `json:"time"`
	Action    string    `json:"action"`
	Principal string    `json:"principal"`
	Agent     string    `json:"agent"`
	Thread    string    `json:"thread"`
	Target    string    `json:"target"`
}

// Records yields each line of a message's body, without its line end. It skips
// what is no record.
func Records(body []byte) iter.Seq2[[]byte, Summary] {
	return func(yield func([]byte, Summary) bool) {
		for line := range bytes.Lines(body) {
			var s Summary
			err := json.Unmarshal(line, &s, jsontext.AllowDuplicateNames(true))
			if err == nil && s.Action != "" && !yield(bytes.TrimSpace(line), s) {
				return
			}
		}
	}
}

// Decode reads as much of a line as is a record.
func Decode(line []byte) (r Record) {
	_ = json.Unmarshal(line, &r, jsontext.AllowDuplicateNames(true)) // the fields before a fault are kept
	return r
}
