package config

import (
	"path"
	"slices"
	"strings"
)

// Matches reports whether a tool's name fits any of the names or globs.
func Matches(globs []string, name string) bool {
	// A server's own tool names may hold a slash, at which '*' would stop.
	flat := func(s string) string { return strings.ReplaceAll(s, "/", "\x00") }
	return slices.ContainsFunc(globs, func(glob string) bool {
		ok, _ := path.Match(flat(glob), flat(name)) // globs are checked when a file is read
		return ok
	})
}
