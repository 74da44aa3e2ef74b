package confine

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// private is what a child is kept from. No path has a link among its folders.
type private struct {
	// Paths are out of reach. None lies inside another, but by way of Keep.
	Paths []string
	// Keep, if set, lies inside one of them and is within reach.
	Keep string
	// Links lead to the paths. Whoever replaced one would redirect Parley.
	Links []string
}

func findPrivate(names []string, keep string) (p private) {
	var paths, links []string
	for _, name := range names {
		name, _ = filepath.Abs(name) // an empty result resolves to nothing
		if path, err := filepath.EvalSymlinks(name); err == nil {
			paths, links = append(paths, path), append(links, linksTo(name)...)
		}
	}
	slices.Sort(paths)
	if keep, err := filepath.EvalSymlinks(keep); err == nil && filepath.IsAbs(keep) && (private{Paths: paths}).holder(keep) != "" && !slices.Contains(paths, keep) {
		p.Keep = keep
	}
	for _, path := range paths {
		if p.holder(path) == "" {
			p.Paths = append(p.Paths, path)
		}
	}
	p.Links = slices.DeleteFunc(links, func(link string) bool { return p.holder(link) != "" })
	return p
}

// linksTo lists the symbolic links that are followed on the way to a path that exists.
func linksTo(path string) (links []string) {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		target, err := os.Readlink(path)
		if err != nil {
			continue
		}
		dir, _ := filepath.EvalSymlinks(filepath.Dir(path))
		if !filepath.IsAbs(target) {
			target = filepath.Join(dir, target)
		}
		links = append(append(links, filepath.Join(dir, filepath.Base(path))), linksTo(target)...)
	}
	return links
}

// holder returns the private path that is or holds path, or "".
func (p private) holder(path string) string {
	for _, dir := range p.Paths {
		if holds(dir, path) && (!holds(dir, p.Keep) || !holds(p.Keep, path)) {
			return dir
		}
	}
	return ""
}

func holds(dir, path string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// ancestors lists the folders above the paths and the links, parents first.
func (p private) ancestors() (dirs []string) {
	for _, path := range slices.Concat(p.Paths, p.Links) {
		for path != filepath.Dir(path) {
			path = filepath.Dir(path)
			dirs = append(dirs, path)
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// conflict reports the first of paths that a child could not open.
func (p private) conflict(paths []string) error {
	for _, path := range paths {
		resolved, err := filepath.EvalSymlinks(path)
		if err != nil {
			continue
		}
		for _, step := range append(linksTo(path), resolved) {
			if dir := p.holder(step); dir != "" {
				return fmt.Errorf("%s lies inside %s, which Parley hides from the programs that it starts, "+
					"as it does all of its home and its keys; move it elsewhere", path, dir)
			}
		}
	}
	return nil
}
