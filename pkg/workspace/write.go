package workspace

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const lockPatience = 30 * time.Second

// Change is what becomes of a file. It is given the file as it stands once no
// other Change is under way, in this process or another.
type Change func(current Path) ([]byte, error)

// Write makes a file, and the folders above it, or replaces it.
func (w *Workspace) Write(ctx context.Context, name string, content []byte) (was Path, err error) {
	return w.replace(ctx, name, true, func(Path) ([]byte, error) { return content, nil })
}

// Edit replaces a file that exists.
func (w *Workspace) Edit(ctx context.Context, name string, change Change) (was Path, err error) {
	return w.replace(ctx, name, false, change)
}

// replace lets a reader see the old file or the new one, whole, even after a crash.
func (w *Workspace) replace(ctx context.Context, name string, create bool, change Change) (Path, error) {
	p, err := w.writable(name)
	if err == nil && (p.Info != nil || !create) {
		err = p.regular(p.Info)
	}
	if err != nil {
		return p, err
	}
	if err := w.Create(); err != nil {
		return p, explain(name, err)
	}
	dir, err := p.open(filepath.Dir(p.Name), create, unix.O_DIRECTORY)
	if err != nil {
		return p, explain(name, err)
	}
	defer unix.Close(dir)
	if err := lock(ctx, dir); err != nil {
		return p, explain(name, err)
	}
	p.Info, _ = os.Lstat(p.Real) // nil if nothing is there
	content, err := change(p)
	if err != nil {
		return p, err
	}
	if err := swapIn(dir, filepath.Base(p.Name), content, p.Info); err != nil {
		return p, explain(name, err)
	}
	return p, nil
}

// lock is on the folder, since a file is replaced. Closing it unlocks.
func lock(ctx context.Context, dir int) error {
	ctx, cancel := context.WithTimeoutCause(ctx, lockPatience, errors.New("another program keeps its folder locked; try again"))
	defer cancel()
	for pause := 100 * time.Microsecond; ctx.Err() == nil; pause = min(2*pause, 10*time.Millisecond) {
		if err := unix.Flock(dir, unix.LOCK_EX|unix.LOCK_NB); !errors.Is(err, unix.EWOULDBLOCK) {
			return err
		}
		time.Sleep(pause)
	}
	return context.Cause(ctx)
}

func swapIn(dir int, base string, content []byte, old fs.FileInfo) error {
	// The system lets root write to anything.
	if old != nil && (old.Mode()&0o222 == 0 || unix.Faccessat(dir, base, unix.W_OK, 0) != nil) {
		return fmt.Errorf("the file is read-only (%v)", old.Mode())
	}
	temp := ".parley-" + rand.Text()
	fd, err := openAt(dir, temp, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL)
	if errors.Is(err, fs.ErrPermission) {
		return errors.New("its folder is read-only, and a write makes a new file there")
	} else if err != nil {
		return err
	}
	if err = fill(os.NewFile(uintptr(fd), temp), content, old); err == nil {
		err = unix.Renameat(dir, temp, dir, base)
	}
	if err != nil {
		_ = unix.Unlinkat(dir, temp, 0)
		return err
	}
	_ = unix.Fsync(dir) // the file is in place, and some file systems cannot sync a folder
	return nil
}

func fill(file *os.File, content []byte, old fs.FileInfo) error {
	defer file.Close()
	if old != nil {
		owner, _ := old.Sys().(*syscall.Stat_t)
		if file.Chown(int(owner.Uid), int(owner.Gid)) != nil {
			_ = file.Chown(-1, int(owner.Gid)) // only root may give a file away
		}
		if err := file.Chmod(old.Mode()); err != nil {
			return err
		}
	}
	if _, err := file.Write(content); err != nil {
		return err
	}
	return file.Sync()
}
