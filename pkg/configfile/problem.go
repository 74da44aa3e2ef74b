// Package configfile turns the text of Parley's three kinds of file into the
// types of package config, and says by line what is wrong with it.
//
// The types are the schema: a key is known when a field carries its name. No
// problem quotes a value that could be a secret.
package configfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/parley-agents/parley/pkg/document"
)

// MaxSize bounds one file.
const MaxSize = 1 << 20

// maxShown bounds the problems that are described for one file.
const maxShown = 10

// Problem is one thing that is wrong with a file.
type Problem struct {
	// Line is 0 for a problem with the file as a whole.
	Line int
	// Path names the value, as in limits.steps.
	Path    string
	Message string
	// Harmless means that the file can be used all the same.
	Harmless bool
}

func (p Problem) Error() string {
	if p.Path == "" {
		return p.Message
	}
	return shorten(p.Path) + ": " + p.Message
}

// Problems is all that is wrong with a file.
type Problems []Problem

// ProblemsOf is the problem of a file that could not be read or parsed.
func ProblemsOf(err error) Problems {
	if syntax, ok := errors.AsType[*document.SyntaxError](err); ok {
		return Problems{{Line: syntax.Line, Message: syntax.Message}}
	}
	return Problems{{Message: err.Error()}}
}

// Errors leaves out the harmless problems.
func (ps Problems) Errors() Problems {
	return slices.DeleteFunc(slices.Clone(ps), func(p Problem) bool { return p.Harmless })
}

// Broken reports whether what was read must not be used.
func (ps Problems) Broken() bool { return len(ps.Errors()) > 0 }

// Describe returns lines of the form "file:line: what", the errors first.
func (ps Problems) Describe(file string) (lines []string) {
	harmless := slices.DeleteFunc(slices.Clone(ps), func(p Problem) bool { return !p.Harmless })
	errs := slices.SortedStableFunc(slices.Values(ps.Errors()), func(a, b Problem) int { return a.Line - b.Line })
	for i, p := range slices.Concat(errs, harmless) {
		switch {
		case i == maxShown:
			return append(lines, fmt.Sprintf("%s: and %d more problems", file, len(ps)-maxShown))
		case p.Line == 0:
			lines = append(lines, fmt.Sprintf("%s: %v", file, p))
		default:
			lines = append(lines, fmt.Sprintf("%s:%d: %v", file, p.Line, p))
		}
	}
	return lines
}

func shorten(text string) string {
	const limit = 160
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
