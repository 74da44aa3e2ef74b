package approval

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const maxIndentDepth = 24

// Arguments is those of the built-in tools that say what a call does.
type Arguments struct {
	Command string  `json:"command"`
	Seconds float64 `json:"timeout_seconds"`
	URL     string  `json:"url"`
	Pattern string  `json:"pattern"`
	Path    string  `json:"path"`
	Content string  `json:"content"`
	Old     string  `json:"old_string"`
	New     string  `json:"new_string"`
	All     bool    `json:"replace_all"`
}

// ArgumentsOf is empty for arguments of another shape.
func ArgumentsOf(raw []byte) (args Arguments) {
	if json.Unmarshal(raw, &args) != nil {
		return Arguments{}
	}
	return args
}

// Subject is what a call is about, for a glance and not for a decision.
func Subject(tool string, raw []byte) string {
	args := ArgumentsOf(raw)
	subject := cmp.Or(strings.ReplaceAll(strings.TrimSpace(args.Command), "\n", " ↵ "), args.URL, strings.TrimSpace(args.Pattern+" "+args.Path))
	if subject == "" || strings.HasPrefix(tool, "mcp__") {
		return strings.TrimPrefix(string(raw), "{}")
	}
	return subject
}

// Deed is what a call would do.
type Deed struct {
	// Verb and Object follow "wants to", as in "edit" and a path. Object may be empty.
	Verb, Object string
	// Text is the command, the address or the arguments, whole.
	Text string
	// Change stands in for Text when a file is changed.
	Change *Change
}

// Change is a text before and after.
type Change struct{ Before, After string }

// DeedOf describes a call. current returns a file's text, if that can be known; it may be nil.
func DeedOf(tool string, raw []byte, current func(path string) (string, bool)) Deed {
	switch args := ArgumentsOf(raw); {
	case tool == "bash" && args.Command != "":
		return Deed{Verb: "run", Text: args.Command}
	case tool == "web_fetch" && args.URL != "":
		return Deed{Verb: "fetch", Text: args.URL}
	case tool == "edit_file" && args.Path != "":
		if args.All {
			args.Path += ", wherever this occurs"
		}
		return Deed{Verb: "edit", Object: args.Path, Change: &Change{args.Old + "\n", args.New + "\n"}}
	case tool == "write_file" && args.Path != "":
		return writing(args, current)
	default:
		return Deed{Verb: "call", Object: tool, Text: Indented(raw)}
	}
}

func writing(args Arguments, current func(path string) (string, bool)) Deed {
	if current != nil {
		if old, ok := current(args.Path); ok {
			return Deed{Verb: "overwrite", Object: args.Path, Change: &Change{old, args.Content}}
		}
	}
	return Deed{Verb: "write the whole of", Object: args.Path, Change: &Change{After: args.Content}}
}

// Indented lays JSON out with every digit kept. What is not JSON, or is nested
// so deep that its indentation would dwarf it, stays as it is.
func Indented(raw []byte) string {
	value := jsontext.Value(slices.Clone(raw))
	if isDeep(raw) || value.Indent(jsontext.WithIndent("  ")) != nil {
		return string(raw)
	}
	return string(value)
}

func isDeep(raw []byte) bool {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(raw), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for decoder.StackDepth() <= maxIndentDepth {
		if _, err := decoder.ReadToken(); err != nil {
			return false
		}
	}
	return true
}

// Line is one line of a change. Its Mark is '+', '-', ' ', '\\' for a remark, or '@' for a gap.
type Line struct {
	Mark byte
	Text string
}

// Lines is the change as a unified diff.
func (c *Change) Lines() (lines []Line) {
	_, hunks, _ := strings.Cut(udiff.Unified("a", "b", c.Before, c.After), "@@\n")
	for line := range strings.Lines(hunks) {
		if line[0] == '@' {
			line = "@…"
		}
		lines = append(lines, Line{line[0], strings.TrimSuffix(line[1:], "\n")})
	}
	return lines
}
