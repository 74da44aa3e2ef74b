package confine

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

const openFiles = "/proc/self/fd"

func weakness(l Level) string {
	if l == Landlock && landlockABI() < abiScopes {
		return "user namespaces are forbidden here and this kernel's Landlock is old: an MCP server cannot read " +
			"Parley's keys, but it can signal Parley, and before Linux 6.2 empty its files; Linux 6.12 prevents both"
	}
	return ""
}

// shield keeps the user's other processes out of this one's memory and environment.
func shield() error {
	return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
}

func shimCommand(level Level) (*exec.Cmd, error) {
	// This name outlasts an upgrade that replaces the file.
	shim := &exec.Cmd{Path: "/proc/self/exe", SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	switch {
	case level == Namespaces:
		shim.SysProcAttr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID
		if os.Geteuid() == 0 {
			shim.SysProcAttr.UidMappings, shim.SysProcAttr.GidMappings = everyID("uid_map"), everyID("gid_map")
		} else {
			// The shim maps its own ids: a shielded parent may not write them.
			shim.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SETPCAP}
		}
	case level == Landlock && landlockABI() < abiRename:
		return nil, errUnavailable
	}
	return shim, nil
}

// refusal tells a system that forbids namespaces from one that is short of something.
func refusal(level Level, err error) error {
	forbidden := []error{unix.EPERM, unix.EACCES, unix.EINVAL, unix.ENOSYS, unix.ENOSPC, unix.EUSERS}
	if level == Namespaces && slices.ContainsFunc(forbidden, func(e error) bool { return errors.Is(err, e) }) {
		return errUnavailable
	}
	return err
}

func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// isolate prepares what the shim and the child share.
func (s *shim) isolate() error {
	if s.Level == Namespaces {
		if err := s.enterNamespaces(); err != nil {
			return err
		}
	}
	// The shim keeps rights that the child must not borrow.
	return errors.Join(shield(), unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
}

// restrict binds the calling thread and all that it starts.
func (s *shim) restrict() error {
	if err := dropPrivileges(s.keptCapabilities()); err != nil {
		return fmt.Errorf("drop privileges: %w", err)
	}
	switch {
	case s.Sandbox != nil:
		if err := s.enterSandbox(); err != nil {
			return fmt.Errorf("the sandbox cannot be enforced: %w; mend that, or remove the sandbox block to run without one", err)
		}
	case s.Level == Landlock:
		return s.allowAllButPrivate()
	case len(s.Writable) > 0 && landlockABI() >= abiRename:
		return landlock(rules{read: []string{"/"}, write: s.Writable})
	}
	return nil
}

// keptCapabilities lets root's child work in other users' folders, such as a
// container's volumes. Mounts and Landlock bind it all the same.
func (s *shim) keptCapabilities() uint32 {
	switch {
	case s.UID != 0:
		return 0
	case s.Sandbox != nil:
		return 1 << unix.CAP_DAC_OVERRIDE
	}
	return 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_CHOWN | 1<<unix.CAP_FOWNER
}

func dropPrivileges(kept uint32) error {
	for c := range uintptr(64) {
		if kept&(1<<c) == 0 {
			// Where this is not allowed, no-new-privileges alone keeps it from coming back.
			_ = unix.Prctl(unix.PR_CAPBSET_DROP, c, 0, 0, 0)
		}
	}
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held, left [2]unix.CapUserData
	if err := unix.Capget(&header, &held[0]); err != nil {
		return err
	}
	left[0] = unix.CapUserData{Permitted: held[0].Permitted & kept, Effective: held[0].Effective & kept}
	return errors.Join(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), unix.Capset(&header, &left[0]))
}

func childrenByParent() map[int][]int {
	family := map[int][]int{}
	entries, _ := os.ReadDir("/proc") // the process group is signalled regardless
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// "pid (name) state parent ...", where the name may hold anything.
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 1 {
			parent, _ := strconv.Atoi(string(fields[1]))
			family[parent] = append(family[parent], pid)
		}
	}
	return family
}
