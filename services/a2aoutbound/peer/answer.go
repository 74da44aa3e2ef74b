package peer

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
)

const maxImages = 4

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

// distinct says a text once, unless artifacts of different names share it: a
// fare and a fee may both be "100". Names are shown when there are several.
func distinct(pieces []*piece) string {
	names, named := map[string]bool{}, map[string]bool{}
	for _, p := range pieces {
		if p.name != "" {
			names[p.name], named[string(bytes.TrimSpace(p.text))] = true, true
		}
	}
	var texts []string
	seen := map[string]bool{}
	for _, p := range pieces {
		text := string(bytes.TrimSpace(p.text))
		if text == "" || p.name == "" && named[text] {
			continue
		}
		if p.name != "" && len(names) > 1 {
			text = "[" + p.name + "]\n" + text
		}
		if !seen[text] {
			seen[text], texts = true, append(texts, text)
		}
	}
	return strings.Join(texts, "\n\n")
}

// Images is the last few different images that the remote sent, in order.
func (t *Task) Images() (images []*modelv1.Image) {
	for _, p := range slices.Backward(t.pieces) {
		for _, image := range slices.Backward(p.images) {
			same := func(other *modelv1.Image) bool { return bytes.Equal(other.GetData(), image.GetData()) }
			if len(images) < maxImages && !slices.ContainsFunc(images, same) {
				images = append(images, image)
			}
		}
	}
	slices.Reverse(images)
	return images
}
