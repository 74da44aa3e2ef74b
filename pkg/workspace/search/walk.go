package search

import (
	"context"
	"io/fs"
	"slices"
	"strings"

	"github.com/parley-agents/parley/pkg/workspace"
)

// walk goes through folders in the order of their names.
type walk struct {
	includeIgnored bool
	// depth is how many folders down to go; negative is all the way.
	depth int
	// visit is given all but folders, with their paths from where the walk began.
	visit      func(in *workspace.Folder, entry fs.DirEntry, path string) error
	unreadable int
}

// position is where a walk stands.
type position struct {
	folder *workspace.Folder
	// real and path end in a slash, unless path is empty.
	real, path string
	ignores    *ignores
	depth      int
}

func (w *walk) from(ctx context.Context, ws *workspace.Workspace, start workspace.Path) error {
	folder, err := start.OpenFolder()
	if err != nil {
		return err
	}
	at := position{folder: folder, real: strings.TrimSuffix(start.Real, "/") + "/"}
	if !w.includeIgnored {
		at.ignores = inherited(ws, start)
	}
	return w.folder(ctx, at)
}

func (w *walk) folder(ctx context.Context, at position) error {
	defer at.folder.Close()
	entries, err := at.folder.Entries()
	if err != nil {
		w.unreadable++
	}
	if repository := has(entries, ".git"); !w.includeIgnored && (repository || has(entries, ".gitignore")) {
		at.ignores = at.ignores.entering(at.real, repository)
	}
	for _, entry := range entries {
		if err := w.entry(ctx, at, entry); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (w *walk) entry(ctx context.Context, at position, entry fs.DirEntry) error {
	name := entry.Name()
	switch {
	case name == ".git" || at.ignores != nil && at.ignores.hide(at.real+name, entry.IsDir()):
		return nil
	case !entry.IsDir():
		return w.visit(at.folder, entry, at.path+name)
	case at.depth == w.depth:
		return nil
	}
	folder, err := at.folder.Folder(name)
	if err != nil {
		w.unreadable++
		return nil
	}
	return w.folder(ctx, position{folder, at.real + name + "/", at.path + name + "/", at.ignores, at.depth + 1})
}

func has(entries []fs.DirEntry, name string) bool {
	_, found := slices.BinarySearchFunc(entries, name, func(e fs.DirEntry, name string) int { return strings.Compare(e.Name(), name) })
	return found
}
