package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/workspace"
)

type globArgs struct {
	Pattern        string `json:"pattern"`
	Path           string `json:"path,omitzero"`
	Limit          uint   `json:"limit,omitzero"`
	IncludeIgnored bool   `json:"include_ignored,omitzero"`
}

func glob(ctx context.Context, ws *workspace.Workspace, args globArgs) (*toolv1.Result, error) {
	_, err := ws.Find(args.Path)
	if err = cmp.Or(checkGlob(args.Pattern), err); err != nil {
		return nil, err
	}
	dir, pattern, depth := args.split()
	wanted, found := newWildcard(pattern), newAnswer(args.Limit)
	w := walk{includeIgnored: args.IncludeIgnored, depth: depth, visit: func(in *workspace.Folder, entry fs.DirEntry, path string) error {
		if !wanted.matches(path) {
			return nil
		}
		return found.add(workspace.Display(in.Join(entry.Name())) + "\n")
	}}
	starts, err := ws.Find(dir)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	for _, start := range starts {
		if !start.Info.IsDir() {
			return nil, fmt.Errorf("%s is not a folder", start.Name)
		}
		if err = w.from(ctx, ws, start); err != nil {
			break
		}
	}
	return found.result(args.noMatch(), w.unreadable, err)
}

// noMatch thinks of a path that was copied as it is, such as app/[id]/page.tsx.
func (a globArgs) noMatch() string {
	if strings.Contains(a.Pattern, "[") && !strings.Contains(a.Pattern, `\[`) {
		return `No file matches. If a bracket is part of a name, put \ before it.`
	}
	return "No file matches."
}

// split moves the folders that a pattern spells out to where the walk begins,
// and says how deep the rest can match.
func (a globArgs) split() (dir, pattern string, depth int) {
	if !strings.Contains(a.Pattern, "/") {
		return a.Path, a.Pattern, -1
	}
	dir, pattern = doublestar.SplitPattern(a.Pattern)
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(a.Path, dir)
	}
	switch pattern = cmp.Or(pattern, "*"); {
	case strings.HasPrefix(pattern, "**/"):
		return dir, pattern, -1
	case strings.Contains(pattern, "**"):
		return dir, "/" + pattern, -1
	}
	return dir, "/" + pattern, strings.Count(pattern, "/")
}
