package confine_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/parley-agents/parley/pkg/confine"
)

func TestMain(m *testing.M) {
	confine.Main()
	var err error
	switch filepath.Base(os.Args[0]) {
	case "host":
		err = host(confine.Level(os.Args[1]), os.Args[2])
	case "dial":
		_, err = net.Dial(os.Args[1], os.Args[2])
	default:
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Println(err)
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

// host stands in for Parley on a system that offers no better than level. It
// relays its child's output, and stops the child when its own input ends.
func host(level confine.Level, command string) error {
	var c confine.Command
	if err := json.Unmarshal([]byte(command), &c); err != nil {
		return err
	}
	if err := forbidBetterThan(level); err != nil {
		return err
	}
	c.Env["HOST_PID"], c.Stderr = fmt.Sprint(os.Getpid()), os.Stderr
	child, err := confine.Start(context.Background(), c)
	if err != nil {
		return err
	}
	if child.Level != level {
		return fmt.Errorf("reached the level %s", child.Level)
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		child.Stop()
	}()
	_, _ = io.Copy(os.Stdout, child.Stdout)
	fmt.Println(child.Exit())
	return nil
}

// forbidBetterThan refuses this process user namespaces as Docker does, and for None, Landlock too.
func forbidBetterThan(level confine.Level) error {
	if level == confine.Namespaces {
		return nil
	}
	landlock := ^uint32(0)
	if level == confine.None {
		landlock = unix.SYS_LANDLOCK_CREATE_RULESET
	}
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: landlock, Jt: 3},
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: unix.SYS_CLONE, Jf: 3},
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: 16},
		{Code: unix.BPF_JMP | unix.BPF_JSET, K: unix.CLONE_NEWUSER, Jf: 1},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
	}
	runtime.LockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}

const nobody = 65534

// world is one user's files, on a system that offers one level.
//
//	user/.parley/data/key   Parley's home, named through the link user/link
//	user/notes/a            an ordinary file
//	keys/master             a private file
type world struct {
	*testing.T
	root  string
	level confine.Level
	uid   int
}

// inEachWorld runs test at each level, as this user and, for root, as an ordinary one too.
func inEachWorld(t *testing.T, levels []confine.Level, test func(w world)) {
	users := []int{os.Getuid()}
	if os.Getuid() == 0 {
		users = append(users, nobody)
	}
	for _, level := range levels {
		for _, uid := range users {
			t.Run(fmt.Sprintf("%s/uid%d", level, uid), func(t *testing.T) {
				t.Parallel()
				w := world{T: t, level: level, uid: uid}
				w.skipUnlessOffered()
				test(w.create())
			})
		}
	}
}

// skipUnlessOffered asks the system itself, so that a fault in the package skips nothing.
func (w world) skipUnlessOffered() {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if w.level != confine.None && (errno != 0 || abi < 6) {
		w.Skip("this kernel has no recent Landlock")
	}
	if w.level == confine.Namespaces && w.asUser(exec.Command("unshare", "-Urpf", "--mount-proc", "true")).Run() != nil {
		w.Skip("user namespaces are forbidden here")
	}
}

func (w world) create() world {
	root, err := os.MkdirTemp("", "confine") // another user could not enter a TempDir
	w.must(err)
	w.Cleanup(func() { os.RemoveAll(root) })
	w.must(os.Chown(root, w.uid, -1))
	w.root = root
	w.outside(`mkdir -p user/.parley/data user/notes keys tmp; ln -s .parley user/link
		echo top-secret | tee user/.parley/data/key > keys/master; echo hello > user/notes/a`)
	return w
}

// outside runs a script in the world, unconfined.
func (w world) outside(script string) string {
	w.Helper()
	cmd := w.asUser(exec.Command("sh", "-ec", script))
	cmd.Dir = w.root
	out, err := cmd.CombinedOutput()
	if err != nil {
		w.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func (w world) asUser(cmd *exec.Cmd) *exec.Cmd {
	if w.uid != os.Getuid() {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(w.uid), Gid: nobody}}
	}
	return cmd
}

func (w world) path(name string) string { return filepath.Join(w.root, name) }

func (w world) shell(script string) confine.Command {
	return confine.Command{
		Name: "sh", Args: []string{"-c", script}, Dir: w.path("user"), Env: map[string]string{},
		Private: []string{w.path("user/link"), w.path("keys/master"), w.path("absent")},
	}
}

// host returns a stand-in for Parley that will run c, and the pipe whose closing stops c.
func (w world) host(c confine.Command) (*exec.Cmd, io.Closer) {
	command, err := json.Marshal(c)
	w.must(err)
	cmd := w.asUser(exec.CommandContext(w.Context(), "/proc/self/exe"))
	cmd.Args = []string{"host", string(w.level), string(command)}
	cmd.Env = []string{
		"PATH=/usr/bin:/bin", "HOME=" + w.path("user"), "TMPDIR=" + w.path("tmp"),
		"ANTHROPIC_API_KEY=top-secret", "PARLEY_TOKEN=top-secret", "HTTPS_PROXY=proxy", "SSL_CERT_FILE=roots",
	}
	input, err := cmd.StdinPipe()
	w.must(err)
	return cmd, input
}

// run returns what c printed, and how it ended or why it did not start.
func (w world) run(c confine.Command) string {
	cmd, _ := w.host(c)
	out, _ := cmd.CombinedOutput()
	return string(out)
}

func (w world) wants(c confine.Command, parts ...string) {
	w.Helper()
	out := w.run(c)
	for _, part := range parts {
		if !strings.Contains(out, part) || strings.Contains(out, "top-secret") {
			w.Errorf("%s %q: want %q and no secret, got:\n%s", c.Name, c.Args, part, out)
		}
	}
}

func (w world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}
