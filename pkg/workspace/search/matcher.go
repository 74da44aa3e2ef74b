package search

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// pattern is a compiled expression. The regexp package has the last word on
// every line, but is too slow to be shown them all. So two sieves come first,
// neither of which drops a line that matches: a search for text that every match
// holds, and a DFA.
type pattern struct {
	exact   *regexp.Regexp
	program *syntax.Prog
	needles []needle
}

func compile(args grepArgs) (*pattern, error) {
	expr := args.Pattern
	switch {
	case expr == "" || len(expr) > maxPattern:
		return nil, fmt.Errorf("the pattern must have 1 to %d bytes", maxPattern)
	case args.Literal:
		expr = regexp.QuoteMeta(expr)
	}
	if args.IgnoreCase {
		expr = "(?i)" + expr
	}
	exact, err := regexp.Compile(expr)
	if err != nil {
		return nil, fmt.Errorf("%w; the syntax is RE2, and literal searches for plain text", err)
	}
	tree, _ := syntax.Parse(expr, syntax.Perl) // regexp just did the same
	if tree = tree.Simplify(); needsNewline(tree) {
		return nil, errors.New("grep matches one line at a time, so the pattern cannot hold a line break")
	}
	program, err := syntax.Compile(tree)
	return &pattern{exact: exact, program: program, needles: needlesOf(tree)}, err
}

func needsNewline(re *syntax.Regexp) bool {
	return re.Op == syntax.OpLiteral && strings.ContainsRune(string(re.Rune), '\n') ||
		re.Op == syntax.OpConcat && slices.ContainsFunc(re.Sub, needsNewline)
}

// matcher finds the lines that match, for one goroutine.
type matcher struct {
	*pattern
	dfa *dfa
	// ahead is where each needle is next in the text: -1 if not looked for, and its length if nowhere.
	ahead []int
}

func (p *pattern) newMatcher() *matcher {
	return &matcher{pattern: p, dfa: newDFA(p.program), ahead: make([]int, len(p.needles))}
}

// reset comes before next is given another text.
func (m *matcher) reset() {
	for i := range m.ahead {
		m.ahead[i] = -1
	}
}

// next finds the first matching line from a line's start on. Its end is before
// the newline. If there is none, both are the end of the text.
func (m *matcher) next(text []byte, from int) (start, end int, found bool) {
	for ; from < len(text); from = end + 1 {
		at := m.candidate(text, from)
		if at == len(text) {
			break
		}
		start, end = from+bytes.LastIndexByte(text[from:at], '\n')+1, len(text)
		if i := bytes.IndexByte(text[at:], '\n'); i >= 0 {
			end = at + i
		}
		line := text[start:min(end+1, len(text))]
		if (len(m.needles) == 0 || m.dfa.candidate(line) < len(line)) && m.exact.Match(trimEnd(line)) {
			return start, end, true
		}
	}
	return len(text), len(text), false
}

// candidate is an offset in the first line that may match, or the text's length.
func (m *matcher) candidate(text []byte, from int) int {
	if len(m.needles) == 0 {
		return from + m.dfa.candidate(text[from:])
	}
	for i, n := range m.needles {
		if m.ahead[i] < from {
			m.ahead[i] = n.find(text, from)
		}
	}
	return slices.Min(m.ahead)
}
