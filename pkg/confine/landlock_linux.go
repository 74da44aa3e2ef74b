package confine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The versions of Landlock that first govern each thing.
const (
	abiRename   = 2
	abiTruncate = 3
	abiScopes   = 6
	abiSockets  = 9
)

const (
	mayRead = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	mayAll  = ^uint64(0)
	// A rule on a file may name only these.
	fileRights = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE |
		unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
)

// landlockABI is 0 where there is no Landlock.
func landlockABI() int {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(abi)
}

// allowAllButPrivate stands in for mounts. Landlock can only allow, so the
// folders above a private path can be neither listed nor added to, and those
// that package managers would add to the user's home are made first.
func (s *shim) allowAllButPrivate() error {
	above := s.Private.ancestors()
	isAbove := func(dir string) bool {
		dir, err := filepath.EvalSymlinks(dir)
		return err == nil && slices.Contains(above, dir)
	}
	if home := s.getenv("HOME"); isAbove(home) {
		for _, cache := range []string{".npm", ".cache", ".config", ".local"} {
			_ = os.Mkdir(filepath.Join(home, cache), 0o700) // it exists, or the child could not have made it either
		}
	}
	r := rules{write: []string{"/", s.Private.Keep}, except: s.Private}
	if len(s.Writable) > 0 {
		r.read, r.write = r.write, s.Writable
	}
	if isAbove(s.tempDir()) {
		r.write = append(r.write, s.makeScratch()...)
	}
	return landlock(r)
}

// rules is all that a thread may open.
type rules struct {
	read, write []string
	except      private
	// offline also keeps it from abstract Unix sockets.
	offline bool
}

// landlock binds the calling thread to r.
func landlock(r rules) error {
	attr := governed(landlockABI(), r.offline)
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return fmt.Errorf("create a Landlock ruleset: %w", errno)
	}
	defer unix.Close(int(fd))
	set := ruleset{fd: fd, governed: attr.Handled_access_fs, except: r.except, above: r.except.ancestors()}
	if err := errors.Join(set.allowEach(r.read, mayRead), set.allowEach(r.write, mayAll)); err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, fd, 0, 0); errno != 0 {
		return fmt.Errorf("enforce a Landlock ruleset: %w", errno)
	}
	return nil
}

func governed(abi int, offline bool) unix.LandlockRulesetAttr {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: unix.LANDLOCK_ACCESS_FS_REFER<<1 - 1}
	if abi >= abiTruncate {
		attr.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if abi >= abiScopes {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL
	}
	if abi >= abiSockets {
		attr.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
		if offline {
			attr.Scoped |= unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
		}
	}
	return attr
}

type ruleset struct {
	fd       uintptr
	governed uint64
	except   private
	above    []string
}

func (r ruleset) allowEach(paths []string, rights uint64) (err error) {
	for _, path := range paths {
		if resolved, missing := filepath.EvalSymlinks(path); missing == nil && path != "" {
			err = errors.Join(err, r.allow(resolved, rights))
		}
	}
	return err
}

// allow opens up all beneath path, by its parts if it holds a private path.
func (r ruleset) allow(path string, rights uint64) (err error) {
	switch {
	case r.except.holder(path) != "":
		return nil
	case !slices.Contains(r.above, path):
		return r.add(path, rights)
	}
	entries, _ := os.ReadDir(path) // what cannot be listed stays closed
	for _, entry := range entries {
		err = errors.Join(err, r.allow(filepath.Join(path, entry.Name()), rights))
	}
	return err
}

// add makes one rule. On a link it has no effect: the target's rules decide.
func (r ruleset) add(path string, rights uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil // it is gone, or closed to this user anyway
	}
	defer unix.Close(fd)
	var info unix.Stat_t
	if err := unix.Fstat(fd, &info); err != nil || info.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= fileRights
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights & r.governed, Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, r.fd, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	if errno != 0 && errno != unix.EBADFD { // Landlock does not govern pipes and the like
		return fmt.Errorf("allow %s: %w", path, errno)
	}
	return nil
}
