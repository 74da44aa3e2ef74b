package search

import (
	"iter"
	"unicode"
	"unicode/utf8"
)

// term is the FNV-1a hash of a word, or of a field and its value.
type term uint64

const blank term = 14695981039346656037

func (t term) with(r rune) term { return (t ^ term(r)) * 1099511628211 }

// short is as much of a term as the index keeps.
func (t term) short() uint32 { return uint32(t>>32) ^ uint32(t) }

func termOf(f field, value []byte) term {
	t := blank.with(rune(f)) // no word begins with a control character
	for _, b := range value {
		t = t.with(rune(b))
	}
	return t
}

// words yields the runs of letters and digits in JSON text, in lower case. In
// scripts that have no spaces, each character is a word.
func words(text []byte) iter.Seq[term] {
	return func(yield func(term) bool) {
		word := blank
		for len(text) > 0 {
			if b := text[0]; 'a' <= b && b <= 'z' || '0' <= b && b <= '9' {
				word, text = word.with(rune(b)), text[1:]
				continue
			}
			r, size := letterAt(text)
			text = text[size:]
			alone := r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
			if r != 0 && !alone {
				word = word.with(r)
				continue
			}
			if word != blank && !yield(word) || alone && !yield(blank.with(r)) {
				return
			}
			word = blank
		}
		if word != blank {
			yield(word)
		}
	}
}

// letterAt returns the first character of text in lower case, or 0 for what parts two words.
func letterAt(text []byte) (r rune, size int) {
	switch b := text[0]; {
	case 'A' <= b && b <= 'Z':
		return rune(b - 'A' + 'a'), 1
	case b == '\\':
		return 0, escapeLength(text)
	case b < utf8.RuneSelf:
		return 0, 1
	}
	if r, size = utf8.DecodeRune(text); unicode.In(r, unicode.L, unicode.M, unicode.N) {
		return unicode.ToLower(r), size
	}
	return 0, size
}

// escapeLength takes the second backslash of a pair as the start of an escape
// too, since tools' results often hold JSON within a string.
func escapeLength(text []byte) int {
	switch {
	case len(text) >= 6 && string(text[1:4]) == "u00":
		return 6
	case len(text) >= 2 && (text[1] == 'n' || text[1] == 'r' || text[1] == 't'):
		return 2
	}
	return 1
}
