package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Open opens a regular file for reading. Anything else is named for what it is.
func (p Path) Open() (*os.File, error) {
	if err := p.regular(p.Info); err != nil {
		return nil, err
	}
	fd, err := p.open(p.Name, false, unix.O_NONBLOCK) // a pipe may have taken its place
	if err != nil {
		return nil, explain(p.Name, err)
	}
	file := os.NewFile(uintptr(fd), p.Name)
	info, err := file.Stat()
	if err = cmp.Or(err, p.regular(info)); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// Read returns the whole of a regular file of at most limit bytes.
func (p Path) Read(limit int64) ([]byte, error) {
	file, err := p.Open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if p.Info.Size() <= limit {
		if data, err := io.ReadAll(io.LimitReader(file, limit+1)); int64(len(data)) <= limit {
			return data, err
		}
	}
	return nil, fmt.Errorf("%s is larger than the %d MiB that this tool takes", p.Name, limit>>20)
}

func (p Path) regular(info fs.FileInfo) error {
	switch {
	case info == nil:
		return explain(p.Name, fs.ErrNotExist)
	case info.IsDir():
		return fmt.Errorf("%s is a folder, not a file; list_dir shows what it holds", p.Name)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is a %s, not a regular file", p.Name, Kind(info.Mode()))
	}
	return nil
}

// Kind names what is neither a file, a folder nor a link.
func Kind(mode fs.FileMode) string {
	switch {
	case mode&fs.ModeNamedPipe != 0:
		return "named pipe"
	case mode&fs.ModeSocket != 0:
		return "socket"
	default:
		return "device"
	}
}

// ReadSettings reads a small file of git's that may lie outside the workspace.
// Its text steers a tool and is never shown.
func ReadSettings(path string) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, fs.ErrInvalid
	}
	return io.ReadAll(io.LimitReader(file, 1<<20))
}

// Text decodes a file that begins with a byte order mark, and drops the mark.
// Any other passes as it is.
func Text(file io.Reader) io.Reader {
	return transform.NewReader(file, unicode.BOMOverride(transform.Nop))
}

// MayBeMarked reports whether a file that begins so could need Text, which copies it.
func MayBeMarked(head []byte) bool { return len(head) > 0 && head[0] >= 0xEF }

// open goes down to name from the workspace's directory, one step at a time.
// With create, name is a folder, and what is missing of it is made.
func (p Path) open(name string, create bool, lastFlags int) (int, error) {
	fd, err := openAt(unix.AT_FDCWD, p.Root, unix.O_DIRECTORY)
	for more := name != "."; more && err == nil; {
		var step string
		dir, flags := fd, unix.O_DIRECTORY
		if step, name, more = strings.Cut(name, "/"); !more {
			flags = lastFlags
		}
		if fd, err = openAt(dir, step, flags); create && errors.Is(err, fs.ErrNotExist) {
			fd, err = makeFolder(dir, step)
		}
		unix.Close(dir)
	}
	return fd, err
}

func makeFolder(dir int, name string) (int, error) {
	if err := unix.Mkdirat(dir, name, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return -1, err
	}
	return openAt(dir, name, unix.O_DIRECTORY)
}

func openAt(dir int, name string, flags int) (fd int, err error) {
	for {
		if fd, err = unix.Openat(dir, name, flags|unix.O_NOFOLLOW|unix.O_NOCTTY|unix.O_CLOEXEC, 0o666); !errors.Is(err, unix.EINTR) {
			return fd, err
		}
	}
}
