package secret

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
)

// Masked stands where a secret's value stood.
const Masked = "[secret]"

const (
	// minMasked keeps a value such as "1" from blotting out ordinary text.
	minMasked  = 4
	keptValues = 16
)

// isWord reports whether a secret could as well be an ordinary word or number,
// such as the password "postgres".
func isWord(secret string) bool {
	return len(secret) < 6 || len(secret) < 12 && (strings.Trim(secret, "abcdefghijklmnopqrstuvwxyz") == "" || strings.Trim(secret, "0123456789") == "")
}

// Mask hides the secrets that a process has used. The zero value is ready.
type Mask struct {
	mu    sync.Mutex
	held  map[string][][]string    // the spellings of each holder's values, oldest first
	forms atomic.Pointer[[]string] // longest first
	// doubtful holds what only Text hides.
	doubtful atomic.Pointer[Mask]
}

// Add hides value from now on, in each of its spellings.
func (m *Mask) Add(value string) { m.AddFor(value, value) }

// AddFor is Add for a value that will be replaced, such as a server's access
// token. Only the newest keptValues of each holder stay hidden.
func (m *Mask) AddFor(holder, value string) {
	if len(value) < minMasked {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.held == nil {
		m.held = map[string][][]string{}
	}
	values := m.held[holder]
	if i := slices.IndexFunc(values, func(spelt []string) bool { return spelt[0] == value }); i >= 0 {
		m.held[holder] = slices.Concat(values[:i], values[i+1:], values[i:i+1])
		return
	}
	m.held[holder] = append(values[max(0, len(values)+1-keptValues):], spellings(value))
	m.publish()
}

func (m *Mask) publish() {
	var forms []string
	for _, values := range m.held {
		forms = append(forms, slices.Concat(values...)...)
	}
	slices.SortFunc(forms, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	forms = slices.Compact(forms)
	m.forms.Store(&forms)
}

// AddDoubtful is Add for a value that only looks like a secret. It is hidden in
// errors and logs, and left in content, which hiding it could corrupt.
func (m *Mask) AddDoubtful(value string) {
	m.doubtful.CompareAndSwap(nil, &Mask{})
	m.doubtful.Load().Add(value)
}

func (m *Mask) load() []string {
	if forms := m.forms.Load(); forms != nil {
		return *forms
	}
	return nil
}

// Text returns s with every secret hidden.
func (m *Mask) Text(s string) string {
	for _, form := range m.load() {
		s = strings.ReplaceAll(s, form, Masked)
	}
	if doubtful := m.doubtful.Load(); doubtful != nil {
		return doubtful.Text(s)
	}
	return s
}

// Content is Text for data that may be used again, such as a file that a model
// reads and writes back. A secret that is an ordinary word is left in it.
func (m *Mask) Content(s string) string {
	for _, form := range m.load() {
		if !isWord(form) {
			s = strings.ReplaceAll(s, form, Masked)
		}
	}
	return s
}

// JSON is Content for each string of a valid JSON value, however it is escaped.
// All other bytes stay as they are.
func (m *Mask) JSON(value []byte) []byte {
	forms := m.load()
	suspect := func(b []byte) bool {
		return bytes.Contains(b, []byte(`\u`)) || bytes.Contains(b, []byte(`\/`)) || bytes.Contains(b, []byte(`\\`)) ||
			slices.ContainsFunc(forms, func(form string) bool { return bytes.Contains(b, []byte(form)) })
	}
	if len(forms) == 0 || !suspect(value) {
		return value
	}
	var out []byte
	copied := 0
	dec := jsontext.NewDecoder(bytes.NewBuffer(value), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for {
		token, err := dec.ReadToken()
		if err != nil {
			break
		}
		if token.Kind() != '"' {
			continue
		}
		text := token.String()
		if masked := m.Content(text); masked != text {
			end := int(dec.InputOffset())
			out, _ = jsontext.AppendQuote(append(out, value[copied:openingQuote(value, end-1)]...), masked)
			copied = end
		}
	}
	if out == nil {
		return value
	}
	return append(out, value[copied:]...)
}

// openingQuote finds the start of the JSON string that closes at b[closing].
func openingQuote(b []byte, closing int) int {
	for {
		closing = bytes.LastIndexByte(b[:closing], '"')
		if closing == 0 || b[closing-1] != '\\' {
			return closing
		}
	}
}

// Writer hides secrets in what is written to w. Each write must hold whole lines.
func (m *Mask) Writer(w io.Writer) io.Writer { return maskWriter{mask: m, w: w} }

type maskWriter struct {
	mask *Mask
	w    io.Writer
}

func (w maskWriter) Write(p []byte) (int, error) {
	_, err := io.WriteString(w.w, w.mask.Text(string(p)))
	return len(p), err
}
