package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"
)

const maxName = 4096

var (
	errOutside  = errors.New("is outside the workspace, which is all that the file tools reach")
	errPrivate  = errors.New("is one of Parley's own files, which no tool reaches")
	errAbsolute = errors.New("give a path that is relative to the workspace, and inside it")
)

// Path is a place inside a workspace that a tool may read.
type Path struct {
	// Real is absolute and has no link in it. It is not for a stranger's eyes.
	Real string
	// Root is the workspace's directory, likewise.
	Root string
	// Name is Real relative to Root: "." for the workspace itself.
	Name string
	// Info is nil if nothing is there.
	Info fs.FileInfo

	hidden hidden
}

// Resolve checks a path from a model, which is relative to the workspace or
// absolute, and may name something that does not exist. Its errors, and those
// of a Path, are fit to show.
func (w *Workspace) Resolve(name string) (Path, error) {
	name = cmp.Or(name, ".")
	switch {
	case len(name) > maxName || strings.ContainsRune(name, 0):
		return Path{}, fmt.Errorf("%.80q is not a path: it is over %d bytes, or holds a NUL", name, maxName)
	case w.Outside && !filepath.IsLocal(name):
		return Path{}, errAbsolute
	case name == "~" || strings.HasPrefix(name, "~/"):
		return Path{}, fmt.Errorf("%s: the file tools do not expand ~; give a path that is relative to the workspace, or ./~ for a folder of that name", name)
	}
	h := findHidden(w.Private)
	root := h.follow(w.Dir)
	end := root
	if name != "." {
		end = h.followFrom(root, absolute(root.path, name))
	}
	rel, inside := within(root.path, end.path)
	switch {
	case root.info == nil && w.Dir != w.Own && !w.Outside:
		return Path{}, fmt.Errorf("the workspace %s no longer exists; start again from a folder that does", w.Dir)
	case !inside:
		return Path{}, fmt.Errorf("%s %w", name, errOutside)
	case end.private != "" && !w.owns(h, root, end):
		return Path{}, fmt.Errorf("%s %w", name, errPrivate)
	case end.err != nil && !errors.Is(end.err, fs.ErrNotExist):
		return Path{}, explain(name, end.err)
	}
	return Path{Real: end.path, Name: rel, Info: end.info, Root: root.path, hidden: h}, nil
}

// Find returns what exists under a name: in the workspace, then in its knowledge.
// A workspace that is still to be made is an empty folder, and gives no Path.
func (w *Workspace) Find(name string) (found []Path, err error) {
	for layer := w; layer != nil; layer = layer.Knowledge {
		p, failed := layer.Resolve(name)
		if err = cmp.Or(err, failed); p.Info != nil {
			found = append(found, p)
		}
	}
	if len(found) > 0 || err == nil && filepath.Clean(name) == "." {
		return found, nil
	}
	return nil, cmp.Or(err, explain(name, fs.ErrNotExist))
}

// owns reports whether end lies in Own with nothing private in between.
func (w *Workspace) owns(h hidden, root, end place) bool {
	if w.Own == "" {
		return false
	}
	own := root
	if w.Own != w.Dir {
		own = h.follow(w.Own)
	}
	_, inside := within(own.path, end.path)
	return inside && len(end.private) < len(own.path)
}

func absolute(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

// explain words a system's error with the name that the model knows.
func explain(name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: %w; list_dir and glob show what does", name, fs.ErrNotExist)
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	return fmt.Errorf("%s: %w", name, err)
}
