package search

import (
	"fmt"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Each group of alternatives multiplies the work.
const maxGroups = 6

// wildcard matches files by a glob. A walk tries each on every file, so the
// common forms are compared as plain text.
type wildcard struct {
	// anchored compares the whole path, not only its last part.
	anchored bool
	text     string
	fits     func(name, text string) bool
}

func newWildcard(pattern string) wildcard {
	if rest, ok := strings.CutPrefix(pattern, "**/"); ok && !strings.Contains(rest, "/") {
		pattern = rest
	}
	w := wildcard{anchored: strings.Contains(pattern, "/"), text: strings.TrimPrefix(pattern, "/")}
	switch suffix, starred := strings.CutPrefix(w.text, "*"); {
	case isPlain(w.text):
		w.fits = func(name, text string) bool { return name == text }
	case starred && isPlain(suffix) && !w.anchored:
		w.text, w.fits = suffix, strings.HasSuffix
	default:
		w.fits = func(name, text string) bool { return doublestar.MatchUnvalidated(text, name) }
	}
	return w
}

// filterOf is the files that grep's glob names. One that ends in a slash, or
// that leaves out, also names all that is in a folder.
func filterOf(glob string, negated bool) (filter []wildcard) {
	glob, foldersOnly := strings.CutSuffix(glob, "/")
	if !foldersOnly {
		filter = append(filter, newWildcard(glob))
	}
	if !strings.Contains(glob, "/") {
		glob = "**/" + glob
	}
	if foldersOnly || negated {
		filter = append(filter, newWildcard(glob+"/**/*"))
	}
	return filter
}

func isPlain(pattern string) bool { return !strings.ContainsAny(pattern, `*?[{\`) }

func checkGlob(pattern string) error {
	switch {
	case len(pattern) > maxPattern || strings.Count(pattern, "{") > maxGroups:
		return fmt.Errorf("a glob has at most %d bytes and %d groups in braces", maxPattern, maxGroups)
	case pattern == "" || !doublestar.ValidatePattern(pattern):
		return fmt.Errorf("%q is not a glob such as **/*.go; close each [ and {, or put \\ before it", pattern)
	}
	return nil
}

func (w wildcard) matches(path string) bool {
	if !w.anchored {
		path = path[strings.LastIndexByte(path, '/')+1:]
	}
	return w.fits(path, w.text)
}
