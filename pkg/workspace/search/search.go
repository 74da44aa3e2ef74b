// Package search is the tools that find files by name and by content.
//
// Both honour .gitignore, follow no link, answer in the order of the names, and
// stop as soon as their answer is full.
package search

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/parley-agents/parley/pkg/builtin"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/toolresult"
)

const (
	defaultLimit = 200
	maxLimit     = 20000
	maxAnswer    = 1 << 20
	maxPattern   = 4096

	sharedProperties = `"path":{"type":"string","description":"Where to look, relative to the workspace; all of it by default"},` +
		`"limit":{"type":"integer","minimum":0,"description":"How many results at most; 200 by default"},` +
		`"include_ignored":{"type":"boolean","description":"Also look at what .gitignore names"}`
)

// Tools returns glob and grep.
func Tools() []builtin.Tool {
	return []builtin.Tool{{
		Name: "glob", Effect: toolv1.Effect_EFFECT_READ, Run: builtin.Typed(glob),
		Description: "Find files in the workspace by name, leaving out what .gitignore names. A pattern with no slash, such as *.go, " +
			"matches at any depth; one such as src/**/*.{ts,tsx} is relative to path.",
		Schema: `{"type":"object","properties":{"pattern":{"type":"string"},` + sharedProperties + `},"required":["pattern"],"additionalProperties":false}`,
	}, {
		Name: "grep", Effect: toolv1.Effect_EFFECT_READ, Run: builtin.Typed(grep),
		Description: "Search the workspace's text files for lines that match a regular expression (RE2: no look-around), " +
			"leaving out what .gitignore names. Each result is path:line:text.",
		Schema: `{"type":"object","properties":{"pattern":{"type":"string"},` + sharedProperties + `,` +
			`"glob":{"type":"string","description":"Only files that match this, such as *.go or src/; or with ! before it, only the others"},` +
			`"ignore_case":{"type":"boolean"},"literal":{"type":"boolean","description":"The pattern is plain text"},` +
			`"context":{"type":"integer","minimum":0,"maximum":100,"description":"Lines to show before and after each match"},` +
			`"output_mode":{"type":"string","enum":["content","files_with_matches","count"]}` +
			`},"required":["pattern"],"additionalProperties":false}`,
	}}
}

// errFull ends a walk that has found more than its answer holds.
var errFull = errors.New("the answer is full")

// answer is the results so far.
type answer struct {
	text         []byte
	count, limit int
}

func newAnswer(limit uint) *answer {
	return &answer{limit: int(min(cmp.Or(limit, defaultLimit), maxLimit))}
}

// add takes one result, which is whole lines.
func (a *answer) add(result string) error {
	if a.count == a.limit || len(a.text) >= maxAnswer {
		return errFull
	}
	a.text, a.count = append(a.text, result...), a.count+1
	return nil
}

// result is given how the walk ended.
func (a *answer) result(none string, unreadable int, err error) (*toolv1.Result, error) {
	switch {
	case errors.Is(err, errFull):
		a.text = fmt.Appendf(a.text, "[There are more than these %d; narrow the search, or raise limit.]\n", a.count)
	case err != nil:
		return nil, err
	case a.count == 0:
		a.text = fmt.Appendf(a.text, "[%s]\n", none)
	}
	if unreadable > 0 {
		a.text = fmt.Appendf(a.text, "[%d file(s) or folder(s) could not be read.]\n", unreadable)
	}
	return toolresult.Text(a.text), nil
}
