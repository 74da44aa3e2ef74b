package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

const inert = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC

// enterNamespaces furnishes the namespaces in which the shim was started.
func (s *shim) enterNamespaces() error {
	if s.mapSelf() != nil ||
		unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, "") != nil ||
		unix.Mount("proc", "/proc", "proc", inert, "") != nil {
		return errUnavailable
	}
	for _, path := range slices.Concat(s.Private.ancestors(), s.Private.Links) {
		if err := s.pin(path); err != nil && !s.beyondReach(path) {
			return fmt.Errorf("keep %s in its place: %w", path, err)
		}
	}
	for _, path := range s.Private.Paths {
		if err := cover(path); err != nil && !s.beyondReach(path) {
			return fmt.Errorf("hide %s: %w", path, err)
		}
	}
	return nil
}

// beyondReach reports whether a path lies in another user's closed folder,
// which root's capabilities open to Parley but not to the shim or its child.
func (s *shim) beyondReach(path string) bool {
	_, err := os.Lstat(path)
	return s.UID == 0 && errors.Is(err, fs.ErrPermission)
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
