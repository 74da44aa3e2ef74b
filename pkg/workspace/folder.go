package workspace

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// Folder is an open folder, through which a walk follows no link and enters
// nothing private. It is safe for concurrent use.
type Folder struct {
	// Name is relative to the workspace.
	Name string

	file    *os.File
	fd      int
	hidden  hidden
	holders atomic.Int32
}

// OpenFolder opens p, which must be a folder.
func (p Path) OpenFolder() (*Folder, error) {
	fd, err := p.open(p.Name, false, unix.O_DIRECTORY)
	if err != nil {
		return nil, explain(p.Name, err)
	}
	return &Folder{Name: p.Name, file: os.NewFile(uintptr(fd), p.Real), fd: fd, hidden: p.hidden}, nil
}

// Join returns the name in the workspace of one of f's entries.
func (f *Folder) Join(entry string) string {
	if f.Name == "." {
		return entry
	}
	return f.Name + "/" + entry
}

// Entries lists all that is not private, by name. Call it once.
func (f *Folder) Entries() ([]fs.DirEntry, error) {
	entries, err := f.file.ReadDir(-1)
	if err != nil {
		return nil, explain(f.Name, err)
	}
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return f.hides(e.Name()) })
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, nil
}

// hides goes by names first, to spare a call for every entry. What it misses
// under another name is listed, but does not open.
func (f *Folder) hides(entry string) bool {
	var st unix.Stat_t
	return slices.Contains(f.hidden.names, entry) && unix.Fstatat(f.fd, entry, &st, 0) == nil && f.hidden.has(idOfStat(&st))
}

// Folder opens one of f's entries.
func (f *Folder) Folder(entry string) (*Folder, error) {
	fd, _, err := f.open(entry, unix.O_DIRECTORY, unix.S_IFDIR)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), filepath.Join(f.file.Name(), entry))
	return &Folder{Name: f.Join(entry), file: file, fd: fd, hidden: f.hidden}, nil
}

// File opens one of f's entries, which must be a regular file.
func (f *Folder) File(entry string) (File, error) {
	fd, size, err := f.open(entry, unix.O_NONBLOCK, unix.S_IFREG)
	return File{fd: fd, Size: size}, err
}

func (f *Folder) open(entry string, flags int, kind uint32) (fd int, size int64, err error) {
	if fd, err = openAt(f.fd, entry, flags); err != nil {
		return -1, 0, explain(f.Join(entry), err)
	}
	var st unix.Stat_t
	if unix.Fstat(fd, &st) != nil || uint32(st.Mode)&unix.S_IFMT != kind || f.hidden.has(idOfStat(&st)) { //nolint:unconvert // it is a uint16 on macOS
		unix.Close(fd)
		return -1, 0, explain(f.Join(entry), fs.ErrPermission)
	}
	return fd, st.Size, nil
}

// Hold keeps f open until one more Close.
func (f *Folder) Hold() { f.holders.Add(1) }

// Close closes f once nobody holds it.
func (f *Folder) Close() {
	if f.holders.Add(-1) < 0 {
		f.file.Close()
	}
}

// File is an open regular file. A search opens thousands, so it does without
// the bookkeeping of an os.File.
type File struct {
	fd int
	// Size is as it was on opening.
	Size int64
}

// ReadAt implements io.ReaderAt.
func (f File) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		switch got, err := unix.Pread(f.fd, p[n:], offset+int64(n)); {
		case err == unix.EINTR:
		case err != nil:
			return n, err
		case got == 0:
			return n, io.EOF
		default:
			n += got
		}
	}
	return n, nil
}

// Close must be called once.
func (f File) Close() { unix.Close(f.fd) }
