package files

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/toolresult"
	"github.com/parley-agents/parley/pkg/workspace"
)

const maxEntries = 1000

type listArgs struct {
	Path   string `json:"path,omitzero"`
	Offset uint   `json:"offset,omitzero"`
	Limit  uint   `json:"limit,omitzero"`
}

func list(_ context.Context, ws *workspace.Workspace, args listArgs) (*toolv1.Result, error) {
	entries, err := entriesOf(ws, args.Path)
	skip, total := max(args.Offset, 1)-1, uint(len(entries))
	switch {
	case err != nil:
		return nil, err
	case total == 0:
		return toolresult.Text("[The folder is empty.]"), nil
	case skip >= total:
		return nil, fmt.Errorf("offset %d is past the end: the folder has %d entries", args.Offset, total)
	}
	end := min(skip+min(cmp.Or(args.Limit, maxEntries), maxEntries), total)
	var out strings.Builder
	for _, entry := range entries[skip:end] {
		out.WriteString(describe(entry) + "\n")
	}
	if end < total {
		fmt.Fprintf(&out, "[There are %d more: go on with offset %d.]", total-end, end+1)
	}
	return toolresult.Text(out.String()), nil
}

// entriesOf merges the workspace's folder with its knowledge's.
func entriesOf(ws *workspace.Workspace, name string) (all []fs.DirEntry, err error) {
	found, err := ws.Find(name)
	for i, p := range found {
		if !p.Info.IsDir() {
			if i > 0 {
				continue
			}
			return nil, fmt.Errorf("%s is not a folder; read_file reads a file", p.Name)
		}
		folder, err := p.OpenFolder()
		if err != nil {
			return nil, err
		}
		entries, err := folder.Entries()
		if folder.Close(); err != nil {
			return nil, err
		}
		all = append(all, entries...)
	}
	slices.SortStableFunc(all, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return slices.CompactFunc(all, func(a, b fs.DirEntry) bool { return a.Name() == b.Name() }), err
}

func describe(entry fs.DirEntry) string {
	name := workspace.Display(entry.Name())
	switch mode := entry.Type(); {
	case mode.IsDir():
		return name + "/"
	case mode&fs.ModeSymlink != 0:
		return name + " (link)"
	case !mode.IsRegular():
		return name + " (" + workspace.Kind(mode) + ")"
	}
	if info, err := entry.Info(); err == nil {
		return fmt.Sprintf("%s (%d bytes)", name, info.Size())
	}
	return name
}
