// Package shellcmd judges shell scripts on their parsed form, so that
// `go test; rm` is not taken for `go test`.
package shellcmd

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A longer script is left to a person.
const maxJudgedScript = 8 << 10

// AllStartWith reports whether a script runs nothing but commands that begin
// with one of prefixes.
func AllStartWith(script string, prefixes ...[]string) bool {
	commands, plain := Plain(script)
	return plain && len(commands) > 0 && !slices.ContainsFunc(commands, func(words []string) bool {
		return !slices.ContainsFunc(prefixes, func(prefix []string) bool { return slices.Equal(words[:min(len(words), len(prefix))], prefix) })
	})
}

// Plain lists the words of each command in a script. A script is plain
// if it only joins commands with ; && || and |: no expansion, assignment,
// compound command, background job or redirection to a file.
func Plain(script string) (commands [][]string, plain bool) {
	// The parser takes a carriage return for a space, and shells do not.
	if len(script) > maxJudgedScript || strings.ContainsAny(script, "\r\x00") {
		return nil, false
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, false
	}
	plain = true
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok {
			commands = append(commands, literals(call.Args))
		}
		plain = plain && isPlain(node)
		return plain
	})
	return commands, plain
}

func isPlain(node syntax.Node) bool {
	switch n := node.(type) {
	case nil, *syntax.File, *syntax.BinaryCmd, *syntax.CallExpr, *syntax.Word, *syntax.Lit:
		return true
	case *syntax.Stmt:
		return n.Cmd != nil && !n.Background && !n.Coprocess
	case *syntax.SglQuoted:
		return !n.Dollar
	case *syntax.DblQuoted:
		return !n.Dollar
	case *syntax.Redirect:
		target := n.Word.Lit()
		return (n.N == nil || n.N.Value == "1" || n.N.Value == "2") &&
			(n.Op == syntax.DplOut && (target == "1" || target == "2") || n.Op == syntax.RdrOut && target == "/dev/null")
	default:
		return false
	}
}

// literals drops the quotes from words. Backslashes stay, so an escaped word
// matches only the same spelling.
func literals(words []*syntax.Word) []string {
	texts := make([]string, len(words))
	for i, word := range words {
		syntax.Walk(word, func(node syntax.Node) bool {
			switch n := node.(type) {
			case *syntax.Lit:
				texts[i] += n.Value
			case *syntax.SglQuoted:
				texts[i] += n.Value
			}
			return true
		})
	}
	return texts
}
