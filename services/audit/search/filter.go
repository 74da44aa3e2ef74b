package search

import (
	"bytes"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go/jetstream"

	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
)

// Filter is an auditv1.Filter, ready to be held against records and summaries.
type Filter struct {
	values [fields][]byte
	words  []term
	// terms are what a record that matches must have in the index.
	terms []uint32
	// since and until are in Unix microseconds.
	since, until int64
}

// NewFilter prepares f. A text that has no word matches nothing.
func NewFilter(f *auditv1.Filter) Filter {
	made := Filter{since: math.MinInt64, until: math.MaxInt64}
	if f.GetSince() != nil {
		made.since = f.GetSince().AsTime().UnixMicro()
	}
	if f.GetUntil() != nil {
		made.until = f.GetUntil().AsTime().UnixMicro()
	}
	named := kind
	if strings.Contains(f.GetAction(), ".") {
		named = action
	}
	for field, value := range map[field]string{
		named: f.GetAction(), principal: f.GetPrincipal(), agent: f.GetAgent(), thread: f.GetThread(), target: f.GetTarget(),
		call: f.GetCall(), outcome: f.GetOutcome(), conversation: f.GetConversation(), side: f.GetSide(),
	} {
		if value != "" {
			made.values[field] = spelled(value)
			made.terms = append(made.terms, termOf(field, made.values[field]).short())
		}
	}
	made.requireWords(f.GetText())
	return made
}

func (f *Filter) requireWords(text string) {
	if f.words = slices.Compact(slices.Sorted(words(spelled(text)))); len(f.words) == 0 && strings.TrimSpace(text) != "" {
		f.words = []term{blank}
	}
	for _, word := range f.words {
		f.terms = append(f.terms, word.short())
	}
}

// spelled is text as it stands between the quotes of a record's string.
func spelled(text string) []byte {
	quoted, _ := jsontext.AppendQuote(nil, text) // bad UTF-8 is replaced, as the writer does
	return quoted[1 : len(quoted)-1]
}

// In yields the records of a message that match.
func (f *Filter) In(msg *jetstream.RawStreamMsg) iter.Seq[*auditv1.Entry] {
	return func(yield func(*auditv1.Entry) bool) {
		for r := range records(msg) {
			if f.admits(r) && !yield(r.entry()) {
				return
			}
		}
	}
}

func (f *Filter) admits(r *record) bool {
	for field, want := range &f.values {
		if want != nil && !bytes.Equal(want, r.values[field]) {
			return false
		}
	}
	at := r.time.UnixMicro()
	return f.overlaps(at, at) && !slices.ContainsFunc(f.words, r.lacks) && jsontext.Value(r.line).IsValid(jsontext.AllowDuplicateNames(true))
}

func (f *Filter) overlaps(oldest, newest int64) bool { return newest >= f.since && oldest < f.until }

func (r *record) lacks(word term) bool {
	for f := range fields {
		if !f.hasWords() {
			continue
		}
		for have := range words(r.values[f]) {
			if have == word {
				return false
			}
		}
	}
	return true
}
