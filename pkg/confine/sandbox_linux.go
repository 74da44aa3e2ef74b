package confine

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// What any program needs in order to run.
const (
	systemRead = `/usr /bin /sbin /lib /lib32 /lib64 /etc /etc/resolv.conf /nix/store /proc
		/sys/devices/system/cpu /sys/fs/cgroup /dev/random /dev/urandom`
	systemWrite = `/dev/null /dev/zero /dev/full`
)

func (s *shim) enterSandbox() error {
	if landlockABI() < abiTruncate {
		return errors.New("it takes Landlock, from Linux 6.2 on")
	}
	for _, path := range slices.Concat(s.Sandbox.Read, s.Sandbox.Write) {
		if _, err := os.Stat(path); err != nil {
			return fmt.Errorf("it names %s: %w", path, errors.Unwrap(err))
		}
	}
	r := rules{
		read:    slices.Concat(strings.Fields(systemRead), s.installation(), s.Sandbox.Read),
		write:   slices.Concat(strings.Fields(systemWrite), s.makeScratch(), s.Sandbox.Write),
		offline: !s.Sandbox.Network,
	}
	if s.Level != Namespaces {
		r.except = s.Private
	}
	if err := landlock(r); err != nil || !r.offline {
		return err
	}
	return refuseSockets()
}

// installation lists the program, its script, and the bin folders on its way
// with the libraries beside them.
func (s *shim) installation() []string {
	paths := []string{s.Program}
	if len(s.Argv) > 1 {
		script := Command{Dir: s.Dir}.absolute(s.Argv[1])
		if info, err := os.Stat(script); err == nil && info.Mode().IsRegular() {
			paths = append(paths, script)
		}
	}
	target, _ := filepath.EvalSymlinks(s.Program)
	for _, bin := range append(filepath.SplitList(s.getenv("PATH")), filepath.Dir(s.Program), filepath.Dir(target)) {
		if prefix, name := filepath.Split(filepath.Clean(bin)); name == "bin" && filepath.IsAbs(prefix) {
			paths = append(paths, bin, prefix+"lib", prefix+"ssl", prefix+"pyvenv.cfg")
		}
	}
	return paths
}

func (s *shim) tempDir() string { return cmp.Or(s.getenv("TMPDIR"), "/tmp") }

// makeScratch gives the child a temporary folder of its own, where there is room for one.
func (s *shim) makeScratch() (made []string) {
	dir, err := os.MkdirTemp(s.tempDir(), "parley-child-")
	if err != nil {
		return nil
	}
	s.scratch = dir
	s.Env = append(slices.DeleteFunc(s.Env, func(e string) bool { return strings.HasPrefix(e, "TMPDIR=") }), "TMPDIR="+dir)
	return []string{dir}
}

// refuseSockets keeps the calling thread from making a socket, but for Unix
// sockets where Landlock governs what they reach. It needs no namespace.
func refuseSockets() error {
	arch, known := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !known {
		return errors.New("the network can be shut off only on amd64 and arm64")
	}
	allowedFamily := uint32(unix.AF_UNSPEC)
	if landlockABI() >= abiSockets {
		allowedFamily = unix.AF_UNIX
	}
	const (
		load, equal, atLeast = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ, unix.BPF_JMP | unix.BPF_JGE
		// Offsets in the kernel's seccomp_data.
		numberAt, archAt, firstArgumentAt = 0, 4, 16
		x32Calls                          = 0x40000000
	)
	// A jump counts the instructions that it skips.
	filter := []unix.SockFilter{
		{Code: load, K: archAt},
		{Code: equal, K: arch, Jf: 7},
		{Code: load, K: numberAt},
		{Code: atLeast, K: x32Calls, Jt: 5},
		{Code: equal, K: unix.SYS_IO_URING_SETUP, Jt: 4},
		{Code: equal, K: unix.SYS_SOCKET, Jf: 2},
		{Code: load, K: firstArgumentAt},
		{Code: equal, K: allowedFamily, Jf: 1},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EACCES)},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return fmt.Errorf("shut off the network with seccomp: %w", errno)
	}
	return nil
}
