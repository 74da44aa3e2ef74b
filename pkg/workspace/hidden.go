package workspace

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const maxLinks = 40

// fileID tells a file whatever it is called: in another case, by a hard link or
// through a second mount.
type fileID struct{ device, inode uint64 }

func idOf(info fs.FileInfo) fileID {
	st, _ := info.Sys().(*syscall.Stat_t)
	return fileID{uint64(st.Dev), st.Ino} //nolint:unconvert // it is an int32 on macOS
}

func idOfStat(st *unix.Stat_t) fileID {
	return fileID{uint64(st.Dev), st.Ino} //nolint:unconvert // it is an int32 on macOS
}

// hidden is the private files and folders that exist.
type hidden struct {
	ids   []fileID
	names []string
}

func findHidden(private []string) (h hidden) {
	for _, path := range private {
		if info, err := os.Stat(path); err == nil {
			h.ids, h.names = append(h.ids, idOf(info)), append(h.names, filepath.Base(path))
		}
	}
	return h
}

func (h hidden) has(id fileID) bool { return slices.Contains(h.ids, id) }

// place is where a path ends once its links are followed.
type place struct {
	path string
	info fs.FileInfo
	// private is the innermost private folder or file on the way, if any.
	private string
	err     error
}

func (h hidden) follow(path string) place { return h.followFrom(place{}, path) }

// followFrom does not go over the way to known again, if path leads through it.
func (h hidden) followFrom(known place, path string) (p place) {
	for range maxLinks {
		if p, path = h.descend(known, path); path == "" {
			return p
		}
	}
	p.err = syscall.ELOOP
	return p
}

// descend goes down a clean path. At a link it stops, and says where to go next.
func (h hidden) descend(known place, path string) (p place, next string) {
	p.path = path
	from := 1
	if known.info != nil && strings.HasPrefix(path, known.path+"/") {
		from, p.private = len(known.path)+1, known.private
	}
	for i := from; i <= len(path); i++ {
		if i < len(path) && path[i] != '/' {
			continue
		}
		step := path[:i]
		info, err := os.Lstat(step)
		switch {
		case err != nil:
			p.err = err
			return p, ""
		case info.Mode()&fs.ModeSymlink != 0:
			target, err := os.Readlink(step)
			if p.err = err; err != nil {
				return p, ""
			}
			return p, filepath.Join(absolute(filepath.Dir(step), target), path[i:])
		case h.has(idOf(info)):
			p.private = step
		}
		if i == len(path) {
			p.info = info
		}
	}
	return p, ""
}
