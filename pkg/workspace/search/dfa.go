package search

import (
	"fmt"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

const (
	alphabet  = 256
	maxStates = 2048

	// Any other entry of the table is where the next state's row begins.
	unknown = 0
	maybe   = -1
	// The first row is left unused, so that no state is 0.
	lineStart = alphabet
)

// dfa passes over lines that cannot match, at one look-up a byte. It makes its
// states as the text calls for them, and says "maybe" where it gives up: outside
// ASCII, and once its table is full.
type dfa struct {
	program *syntax.Prog
	table   []int32
	states  []state
	known   map[string]int32
}

// state is the instructions that wait for the next byte.
type state struct {
	waiting []uint32
	// after stands for the byte before: -1 for none, 'a' for one of a word, or ' '.
	after rune
}

func newDFA(program *syntax.Prog) *dfa {
	return &dfa{program: program, table: make([]int32, 2*alphabet), states: []state{{}, {after: -1}}, known: map[string]int32{}}
}

// candidate is an offset in the first line that may match, or the text's length.
func (d *dfa) candidate(text []byte) int {
	at, table := int32(lineStart), d.table
	for i, b := range text {
		next := table[int(at)+int(b)]
		if next <= unknown {
			if next = d.step(at, b); next == maybe {
				return i
			}
			table = d.table
		}
		at = next
	}
	if at != lineStart && d.step(at, '\n') == maybe {
		return len(text) - 1
	}
	return len(text)
}

func (d *dfa) step(at int32, b byte) int32 {
	i := int(at) + int(b)
	if d.table[i] == unknown {
		next := d.successor(d.states[at/alphabet], rune(b))
		d.table[i] = next
	}
	return d.table[i]
}

func (d *dfa) successor(s state, r rune) int32 {
	if r == '\n' || r == '\r' {
		if _, matched := d.closure(s, -1); matched {
			return maybe
		}
	}
	if r == '\n' {
		return lineStart
	}
	ready, matched := d.closure(s, r)
	if matched || r >= utf8.RuneSelf {
		return maybe
	}
	next := state{after: ' '}
	if syntax.IsWordChar(r) {
		next.after = 'a'
	}
	for _, inst := range ready {
		if inst.MatchRune(r) {
			next.waiting = append(next.waiting, inst.Out)
		}
	}
	slices.Sort(next.waiting)
	next.waiting = slices.Compact(next.waiting)
	return d.intern(next)
}

// closure returns the instructions that can take r, which is -1 at a line's end.
// A match may begin anywhere, so the program's start is always among its sources.
func (d *dfa) closure(s state, r rune) (ready []*syntax.Inst, matched bool) {
	holds, seen := syntax.EmptyOpContext(s.after, r), make([]bool, len(d.program.Inst))
	for todo := append([]uint32{uint32(d.program.Start)}, s.waiting...); len(todo) > 0; todo = todo[1:] {
		inst := &d.program.Inst[todo[0]]
		if seen[todo[0]] {
			continue
		}
		seen[todo[0]] = true
		switch inst.Op {
		case syntax.InstMatch:
			return nil, true
		case syntax.InstAlt, syntax.InstAltMatch:
			todo = append(todo, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			todo = append(todo, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^holds == 0 {
				todo = append(todo, inst.Out)
			}
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			ready = append(ready, inst)
		}
	}
	return ready, false
}

func (d *dfa) intern(s state) int32 {
	key := fmt.Sprint(s)
	if at, ok := d.known[key]; ok {
		return at
	}
	if len(d.states) == maxStates {
		return maybe
	}
	d.known[key] = int32(len(d.table))
	d.states, d.table = append(d.states, s), append(d.table, make([]int32, alphabet)...)
	return d.known[key]
}
