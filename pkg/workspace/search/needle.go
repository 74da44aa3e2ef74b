package search

import (
	"bytes"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// commonest orders bytes by how often they come in code and prose. Any other is rare.
	commonest = " et\tranosi0cl,ud.pf)(m/g1x=h_\"b2yv:A{}SET3R4k6IC8w-O5NPLDM9F7*UB"
	// Past this cost, the DFA alone is faster.
	maxCost = 1200
)

// needle is text that is found by looking for its rarest byte, which the
// processor does many bytes at a time.
type needle struct {
	text []byte
	fold bool
	// rare is the byte at offset, in the one case that this needle looks for.
	rare   byte
	offset int
}

// find returns an offset inside the first occurrence, or the text's length.
func (n needle) find(text []byte, from int) int {
	for at := from + n.offset; at < len(text); at++ {
		i := bytes.IndexByte(text[at:], n.rare)
		if i < 0 {
			break
		}
		at += i
		if here := text[at-n.offset:]; len(here) >= len(n.text) && n.begins(here) {
			return at - n.offset
		}
	}
	return len(text)
}

func (n needle) begins(text []byte) bool {
	// Setting this bit makes a letter lower case. That it joins other bytes too only lets more through.
	var caseBit byte
	if n.fold {
		caseBit = 0x20
	}
	for i, b := range n.text {
		if text[i]|caseBit != b|caseBit {
			return false
		}
	}
	return true
}

// needlesOf returns needles of which every match holds one, or none if looking
// for them would not pay.
func needlesOf(re *syntax.Regexp) (best []needle) {
	switch re.Op {
	case syntax.OpLiteral:
		best = literalNeedles(re)
	case syntax.OpCapture, syntax.OpPlus:
		best = needlesOf(re.Sub[0])
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			best = cheaper(best, needlesOf(sub))
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			some := needlesOf(sub)
			if len(some) == 0 {
				return nil
			}
			best = append(best, some...)
		}
	}
	return cheaper(nil, best)
}

// literalNeedles splits a literal where its bytes are not certain: at what
// stands for invalid UTF-8, and at a letter with a case outside ASCII, as k and s have.
func literalNeedles(re *syntax.Regexp) (best []needle) {
	fold := re.Flags&syntax.FoldCase != 0
	for piece := range strings.FieldsFuncSeq(string(re.Rune), func(r rune) bool {
		return r == utf8.RuneError || r == '\n' || fold && max(r, unicode.SimpleFold(r), unicode.SimpleFold(unicode.SimpleFold(r))) >= utf8.RuneSelf
	}) {
		best = cheaper(best, newNeedles([]byte(piece), fold))
	}
	return best
}

func newNeedles(text []byte, fold bool) []needle {
	if fold {
		text = bytes.ToLower(text)
	}
	rare := slices.MinFunc(text, func(a, b byte) int { return frequency(a) - frequency(b) })
	n := needle{text: text, fold: fold, rare: rare, offset: bytes.LastIndexByte(text, rare)}
	if upper := n; fold && 'a' <= rare && rare <= 'z' {
		upper.rare -= 'a' - 'A'
		return []needle{n, upper}
	}
	return []needle{n}
}

// frequency is roughly how many in 10,000 bytes are b.
func frequency(b byte) int {
	if rank := strings.IndexByte(commonest, b); rank >= 0 {
		return 2400 / (rank + 2)
	}
	return 15
}

// cost counts a pass over the text for each needle, a stop at each rare byte,
// and a look at each line that holds the needle, of which a short one has many.
func cost(needles []needle) (total int) {
	for _, n := range needles {
		total += 40 + frequency(n.rare) + 32*frequency(n.rare)>>min(2*len(n.text), 30)
	}
	return total
}

func cheaper(a, b []needle) []needle {
	if len(b) > 0 && cost(b) <= maxCost && (len(a) == 0 || cost(b) < cost(a)) {
		return b
	}
	return a
}
