package confine

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const inert = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC

// enterNamespaces furnishes the namespaces in which the shim was started.
func (s *shim) enterNamespaces() error {
	if s.UID != 0 && s.mapSelf() != nil ||
		unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, "") != nil ||
		unix.Mount("proc", "/proc", "proc", inert, "") != nil {
		return errUnavailable
	}
	for _, path := range slices.Concat(s.Private.ancestors(), s.Private.Links) {
		if err := s.pin(path); err != nil {
			return fmt.Errorf("keep %s in its place: %w", path, err)
		}
	}
	for _, path := range s.Private.Paths {
		if err := s.hide(path); err != nil {
			return fmt.Errorf("hide %s: %w", path, err)
		}
	}
	return nil
}

// everyID maps each id in one of this process's maps to itself, which only root may do.
func everyID(file string) (all []syscall.SysProcIDMap) {
	data, _ := os.ReadFile("/proc/self/" + file) // without it there are no user namespaces
	for line := range strings.Lines(string(data)) {
		var first, outside, count int64
		if _, err := fmt.Sscan(line, &first, &outside, &count); err == nil {
			all = append(all, syscall.SysProcIDMap{ContainerID: int(first), HostID: int(first), Size: int(min(count, math.MaxInt))})
		}
	}
	return all
}

// mapSelf keeps the user's ids. The groups must be frozen before they are mapped.
func (s *shim) mapSelf() error {
	for _, file := range [][2]string{
		{"uid_map", fmt.Sprintf("%d %[1]d 1", s.UID)}, {"setgroups", "deny"}, {"gid_map", fmt.Sprintf("%d %[1]d 1", s.GID)},
	} {
		if err := os.WriteFile("/proc/self/"+file[0], []byte(file[1]), 0); err != nil {
			return err
		}
	}
	return nil
}

// pin makes a mount point, which can be neither renamed nor removed, of a
// folder or link that the child could otherwise swap for its own.
func (s *shim) pin(path string) error {
	var parent unix.Stat_t
	dir := filepath.Dir(path)
	if err := unix.Stat(dir, &parent); err != nil {
		return err
	}
	if path == dir || int(parent.Uid) != s.UID && unix.Access(dir, unix.W_OK) != nil {
		return nil
	}
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	itself := fmt.Sprintf("/proc/self/fd/%d", fd)
	return unix.Mount(itself, itself, "", unix.MS_BIND|unix.MS_REC, "")
}

func (s *shim) hide(path string) error {
	if holds(path, s.Private.Keep) {
		return coverAllBut(path, s.Private.Keep)
	}
	return cover(path)
}

// coverAllBut leaves of a folder only the way down to keep, which cannot be listed.
func coverAllBut(dir, keep string) error {
	fd, err := unix.Open(keep, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if err := unix.Mount("tmpfs", dir, "tmpfs", inert, "mode=700"); err != nil {
		return err
	}
	err = os.MkdirAll(keep, 0o700)
	for step := filepath.Dir(keep); err == nil && holds(dir, step); step = filepath.Dir(step) {
		err = os.Chmod(step, 0o100)
	}
	if err != nil {
		return err
	}
	return errors.Join(
		unix.Mount(fmt.Sprintf("/proc/self/fd/%d", fd), keep, "", unix.MS_BIND|unix.MS_REC, ""),
		unix.Mount("", dir, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY|inert, ""),
	)
}

func cover(path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return unix.Mount("tmpfs", path, "tmpfs", inert|unix.MS_RDONLY, "mode=000")
	}
	return unix.Mount(os.DevNull, path, "", unix.MS_BIND, "")
}
