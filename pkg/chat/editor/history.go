package editor

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/renameio/v2"
)

const (
	maxEntries = 1000
	maxEntry   = 16 << 10
)

// History is what was sent before. Its file has a JSON string on each line, and
// several chats may append to it at once.
type History struct {
	path    string
	entries []string
	// at is the entry on show, or len(entries) for the draft.
	at    int
	draft string
}

// LoadHistory reads the file at path. The history is usable even after an error.
func LoadHistory(path string) (*History, error) {
	h := &History{path: path}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return h, os.MkdirAll(filepath.Dir(path), 0o700)
	}
	lines := bytes.SplitAfter(data, []byte("\n"))
	kept := lines[max(0, len(lines)-1-maxEntries):]
	for _, line := range kept {
		var entry string
		if json.Unmarshal(line, &entry) == nil {
			h.remember(entry)
		}
	}
	if len(lines) > 2*maxEntries {
		err = renameio.WriteFile(path, bytes.Join(kept, nil), 0o600)
	}
	return h, err
}

func (h *History) remember(entry string) {
	h.entries = append(h.entries[max(0, len(h.entries)+1-maxEntries):], entry)
	h.at = len(h.entries)
}

// Add records an entry, unless it repeats the last. One that is very long or
// starts with a space stays out of the file.
func (h *History) Add(entry string) error {
	if h.at = len(h.entries); h.at > 0 && h.entries[h.at-1] == entry {
		return nil
	}
	h.remember(entry)
	if len(entry) > maxEntry || strings.HasPrefix(entry, " ") {
		return nil
	}
	file, err := os.OpenFile(h.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	line, _ := jsontext.AppendQuote(nil, entry) // bad UTF-8 is replaced
	_, err = file.Write(append(line, '\n'))
	return errors.Join(err, file.Close())
}

// Step shows an older (-1) or newer (+1) entry in e. After the newest comes
// what was being typed.
func (h *History) Step(e *Editor, by int) {
	if h.at == len(h.entries) {
		h.draft = e.String()
	}
	switch to := h.at + by; {
	case to == len(h.entries):
		h.at = to
		e.Set(h.draft)
	case to >= 0 && to < len(h.entries):
		h.at = to
		e.Set(h.entries[to])
	}
}
