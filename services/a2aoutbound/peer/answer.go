package peer

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"
)

// Answer is all that the remote said, each thing once. What it said along the
// way is left out if the whole would be over limit characters.
func (t *Task) Answer(limit int) string {
	pieces := withoutPreviews(t.pieces)
	whole := distinct(pieces)
	if utf8.RuneCountInString(whole) <= limit {
		return whole
	}
	if final := distinct(slices.DeleteFunc(pieces, func(p *piece) bool { return p.passing })); final != "" {
		return final
	}
	return whole
}

// withoutPreviews drops the passing remarks that only spell out, bit by bit, a
// text that also came whole.
func withoutPreviews(pieces []*piece) (kept []*piece) {
	var spelt []byte
	for _, p := range pieces {
		if p.passing {
			spelt = append(spelt, p.text...)
		}
	}
	spelt = bytes.TrimSpace(spelt)
	previews := slices.ContainsFunc(pieces, func(p *piece) bool { return !p.passing && bytes.Equal(bytes.TrimSpace(p.text), spelt) })
	for i, p := range pieces {
		grows := i+1 < len(pieces) && bytes.HasPrefix(pieces[i+1].text, p.text)
		if !p.passing || !previews && !grows {
			kept = append(kept, p)
		}
	}
	return kept
}

func distinct(pieces []*piece) string {
	var texts []string
	seen := map[string]bool{"": true}
	for _, p := range pieces {
		if text := strings.TrimSpace(string(p.text)); !seen[text] {
			seen[text], texts = true, append(texts, text)
		}
	}
	return strings.Join(texts, "\n\n")
}
