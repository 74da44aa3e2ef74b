package codeintel

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/parley-agents/parley/pkg/workspace"
)

const maxEntries = 200_000

// snapshot is the state of a language's files. Comparing two finds every change
// at once, where a watcher would tell of it a little after the next question.
type snapshot struct {
	stamps map[string]stamp
	// partial says that the workspace is too large to look through.
	partial bool
}

type stamp struct {
	size    int64
	inode   uint64
	changed unix.Timespec
}

// The protocol's kinds of change.
const (
	created = iota + 1
	modified
	deleted
)

func scan(ctx context.Context, l *launch) (s snapshot, err error) {
	s.stamps = map[string]stamp{}
	var unsafe string
	s.partial, err = walk(ctx, l.ws, l.root, func(path string) {
		var st unix.Stat_t
		if named(path, l.unsafe) {
			unsafe = path
		} else if (l.id(path) != "" || named(path, l.manifests)) && unix.Stat(path, &st) == nil {
			s.stamps[path] = stamp{st.Size, st.Ino, st.Ctim}
		}
	})
	if unsafe != "" {
		return s, fmt.Errorf("%s could make %s run the project's code, so it is not started; "+
			"to allow that, add it to language_servers in config.yaml under a name other than %q", unsafe, l.command, l.name)
	}
	return s, err
}

func (s snapshot) changesSince(old snapshot) map[string]int {
	changes := map[string]int{}
	for path, now := range s.stamps {
		if before, known := old.stamps[path]; !known {
			changes[path] = created
		} else if now != before {
			changes[path] = modified
		}
	}
	for path := range old.stamps {
		if _, kept := s.stamps[path]; !kept {
			changes[path] = deleted
		}
	}
	return changes
}

// walk visits the entries under dir, the shallow ones first, but enters no
// folder that is hidden, private or full of other people's code.
func walk(ctx context.Context, ws *workspace.Workspace, dir string, visit func(path string)) (partial bool, err error) {
	seen := 0
	for queue := []string{dir}; len(queue) > 0 && ctx.Err() == nil; queue = queue[1:] {
		entries, _ := os.ReadDir(queue[0]) // what Parley cannot read, the server cannot
		if seen += len(entries); seen > maxEntries {
			return true, nil
		}
		if queue[0] != dir && slices.ContainsFunc(entries, marksGenerated) {
			continue
		}
		for _, entry := range entries {
			path := filepath.Join(queue[0], entry.Name())
			if visit(path); entry.IsDir() && !isSkipped(entry.Name()) && !slices.Contains(ws.Private, path) {
				queue = append(queue, path)
			}
		}
	}
	return false, context.Cause(ctx)
}

func isSkipped(folder string) bool {
	return strings.HasPrefix(folder, ".") || folder == "node_modules" || folder == "__pycache__"
}

func marksGenerated(entry fs.DirEntry) bool {
	return entry.Name() == "CACHEDIR.TAG" || entry.Name() == "pyvenv.cfg"
}
