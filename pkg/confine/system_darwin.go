package confine

import (
	"errors"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

const openFiles = "/dev/fd"

func weakness(Level) string { return "" }

func shield() error { return nil }

func refusal(_ Level, err error) error { return err }

func shimCommand(level Level) (*exec.Cmd, error) {
	if level != None {
		return nil, errUnavailable
	}
	self, err := os.Executable()
	return &exec.Cmd{Path: self, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}, err
}

func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func (s *shim) isolate() error { return nil }

func (s *shim) restrict() error {
	if s.Sandbox != nil {
		return errors.New("a sandbox cannot be enforced on macOS; remove the sandbox block to run without one")
	}
	return nil
}

func childrenByParent() map[int][]int {
	family := map[int][]int{}
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // the process group is signalled regardless
	for _, p := range all {
		family[int(p.Eproc.Ppid)] = append(family[int(p.Eproc.Ppid)], int(p.Proc.P_pid))
	}
	return family
}
