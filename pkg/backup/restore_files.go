package backup

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/parley-agents/parley/pkg/home"
)

const keyPath = "data/keys/master.key"

// replaced is what a restore takes out of a home. The indexes and the audit
// trail's head describe the streams that go.
func (r *restorer) replaced() []string {
	names := append(topFiles(), "data/index", "data/audit")
	if r.Connect == nil {
		names = append(names, "data/jetstream")
	}
	return names
}

func (r *restorer) homes() (dirs []home.Dir) {
	for _, service := range r.Services {
		if dir := r.Home(service); !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// staging is laid out as a home. It lies in the data folder, which no agent reads.
func (r *restorer) staging(dir home.Dir) home.Dir { return home.Dir(dir.Data("restoring")) }

func (r *restorer) dropStaging() {
	for _, dir := range r.homes() {
		_ = os.RemoveAll(string(r.staging(dir))) // the next restore tries again
	}
}

// aside makes the folder for what a home held before.
func (r *restorer) aside(dir home.Dir) (string, error) {
	path := dir.Data("replaced-" + r.stamp)
	if !slices.Contains(r.kept, path) {
		r.kept = append(r.kept, path)
	}
	return path, os.MkdirAll(path, 0o700)
}

func (r *restorer) stageFiles() error {
	r.dropStaging()
	for _, f := range r.archive.files() {
		if err := r.archive.extract(f, string(r.staging(r.Home(ownerOf(pathOf(f)))))); err != nil {
			return fmt.Errorf("restore %q: %w", pathOf(f), err)
		}
	}
	return nil
}

// extract writes through a root, since names that differ in the archive can be
// one name on a disk that ignores case.
func (a *Archive) extract(f *zip.File, dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	name := pathOf(f)
	switch err := root.MkdirAll(filepath.Dir(name), 0o700); {
	case err != nil:
		return err
	case f.Mode().IsDir():
		return root.MkdirAll(name, f.Mode().Perm()|0o700)
	case f.Mode().Type() == fs.ModeSymlink:
		target, err := a.small(f.Name)
		if err != nil {
			return err
		}
		return root.Symlink(string(target), name)
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, private)
	if err != nil {
		return err
	}
	return cmp.Or(a.copyTo(file, f.Name), file.Chmod(f.Mode().Perm()), file.Sync(), file.Close(), root.Chtimes(name, f.Modified, f.Modified))
}

// swap moves what the homes hold aside, and what is staged in.
func (r *restorer) swap() error {
	for _, dir := range r.homes() {
		names := r.replaced()
		if exists(r.staging(dir).Path(keyPath)) {
			names = append(names, keyPath)
		}
		for _, name := range names {
			if err := r.swapOne(dir, name); err != nil {
				return fmt.Errorf("%w; the restore is incomplete, so run it again, with --force, before starting Parley", err)
			}
		}
	}
	return nil
}

func (r *restorer) swapOne(dir home.Dir, name string) error {
	if exists(dir.Path(name)) {
		aside, err := r.aside(dir)
		if err == nil {
			err = move(dir.Path(name), filepath.Join(aside, name))
		}
		if err != nil {
			return err
		}
	}
	if staged := r.staging(dir).Path(name); exists(staged) {
		return move(staged, dir.Path(name))
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func move(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	return os.Rename(from, to)
}
