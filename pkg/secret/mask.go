package secret

import (
	"bytes"
	"cmp"
	"io"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
)

// Masked stands where a secret's value stood.
const Masked = "[secret]"

// minMasked keeps a value such as "1" from blotting out ordinary text.
const minMasked = 4

// isWord reports whether a secret could as well be an ordinary word or number,
// such as the password "postgres".
func isWord(secret string) bool {
	return len(secret) < 6 || len(secret) < 12 && (strings.Trim(secret, "abcdefghijklmnopqrstuvwxyz") == "" || strings.Trim(secret, "0123456789") == "")
}

// Mask hides the secrets that a process has used. The zero value is ready.
type Mask struct {
	mu    sync.Mutex
	forms atomic.Pointer[[]string] // longest first
	// doubtful holds what only Text hides.
	doubtful atomic.Pointer[Mask]
}

// Add hides value from now on, as it is and as JSON or a URL would spell it.
func (m *Mask) Add(value string) {
	if len(value) < minMasked {
		return
	}
	quoted, _ := jsontext.AppendQuote(nil, value) // bad UTF-8 is replaced, as any encoder would
	m.mu.Lock()
	defer m.mu.Unlock()
	forms := append(slices.Clone(m.load()), value, string(quoted[1:len(quoted)-1]), url.QueryEscape(value))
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
