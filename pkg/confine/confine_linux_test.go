package confine_test

import (
	"bufio"
	"io"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/parley-agents/parley/pkg/confine"
)

var (
	confining = []confine.Level{confine.Namespaces, confine.Landlock}
	all       = []confine.Level{confine.Namespaces, confine.Landlock, confine.None}
)

// refused runs each script as its own command, and wants them all to fail.
func (w world) refused(sandbox *confine.Sandbox, scripts ...string) {
	w.Helper()
	c := w.shell(`for script; do (eval "$script") && echo "allowed: $script" && bad=1; done; exit ${bad:-7}`)
	c.Args, c.Sandbox = append(append(c.Args, "sh"), scripts...), sandbox
	w.wants(c, "exit status 7")
}

func TestPrivatePathsAreOutOfReach(t *testing.T) {
	inEachWorld(t, confining, func(w world) {
		w.refused(nil,
			"cat .parley/data/key", "cat link/data/key", "ls .parley/data", "ls .parley | grep .", "grep . ../keys/master",
			"echo x > .parley/data/key", "echo x > .parley/mcp.json", "rm .parley/data/key", "ln .parley/data/key notes/key",
			"mv .parley notes/moved", "mv ../user ../moved", "mv ../keys ../tmp", "rm link", "rm ../keys/master",
			"umount .parley", "cat /proc/$HOST_PID/environ", "ls /proc/$HOST_PID/root/", "kill -0 $HOST_PID",
			"cat /proc/$PPID/environ", `grep -E 'Cap(Prm|Eff|Amb)' /proc/self/status | grep -Ev ":.0{15}[0$(id -u | grep -x 0 | tr 0 b)]"`,
		)
		w.run(w.shell("echo x > ../keys/master"))
		if got := w.outside("cat user/link/data/key keys/master; ls user/.parley"); got != "top-secret\ntop-secret\ndata\n" {
			w.Errorf("the private files are now:\n%s", got)
		}
	})
}

func TestOrdinaryWorkGoesOn(t *testing.T) {
	inEachWorld(t, all, func(w world) {
		w.wants(w.shell(`set -e; cat notes/a; mkdir -p ~/.npm/cache; echo b > notes/b; mv notes/b ~/.npm/cache
			echo c > "$(mktemp)"; ls /usr > /dev/null; test "$(id -u)" = "$(stat -c %u notes)"; echo done >&2; exit 3`),
			"hello", "done", "exit status 3")
		w.outside("test -f user/.npm/cache/b")
	})
}

func TestRootWorksInOtherUsersFolders(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("this takes root")
	}
	inEachWorld(t, confining, func(w world) {
		if w.uid != 0 {
			return
		}
		w.outside("chown -R 1234:1234 user; chmod 700 user user/notes")
		w.wants(w.shell("set -e; echo b > notes/b; chown 1234 notes/b; chmod 600 notes/a; stat -c %u notes"), "1234\nexit status 0")
		w.refused(nil, "cat .parley/data/key", "echo x > .parley/mcp.json", "mv .parley notes")
	})
}

func TestEnvironmentIsAShortList(t *testing.T) {
	inEachWorld(t, all, func(w world) {
		c := w.shell("env; ls /proc/$$/fd; true")
		c.Env["OWN"] = "a b=c"
		w.wants(c, "OWN=a b=c\n", "HTTPS_PROXY=proxy", "SSL_CERT_FILE=roots", "\n0\n1\n2\nexit status 0")
	})
}

func TestTheWholeTreeEnds(t *testing.T) {
	ways := map[string]func(host *exec.Cmd, input io.Closer) error{
		"on stop":               func(_ *exec.Cmd, input io.Closer) error { return input.Close() },
		"when Parley is killed": func(host *exec.Cmd, _ io.Closer) error { return host.Process.Kill() },
		"when the child exits":  nil,
	}
	for name, end := range ways {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			inEachWorld(t, all, func(w world) { w.treeEnds(end) })
		})
	}
}

// treeEnds starts a tree that ignores SIGTERM and has a detached part. Each
// process holds a FIFO, which reads as ended only when all are gone.
func (w world) treeEnds(end func(*exec.Cmd, io.Closer) error) {
	w.outside("mkfifo user/notes/alive user/notes/exit")
	host, input := w.host(w.shell(`trap '' TERM HUP; exec 5> notes/alive
		(setsid sh -c 'echo up >&5; sleep 60' &); sh -c 'sleep 60; true' & read _ < notes/exit`))
	w.must(host.Start())
	defer func() { _ = host.Wait() }()
	alive, err := os.Open(w.path("user/notes/alive"))
	w.must(err)
	defer alive.Close()
	w.must(alive.SetReadDeadline(time.Now().Add(30 * time.Second)))
	_, err = bufio.NewReader(alive).ReadString('\n')
	w.must(err)
	if end != nil {
		w.must(end(host, input))
	} else {
		w.outside("echo > user/notes/exit")
	}
	if _, err := io.ReadAll(alive); err != nil {
		w.Errorf("a process is left: %v", err)
	}
}

func TestSandboxNarrowsPaths(t *testing.T) {
	inEachWorld(t, confining, func(w world) {
		w.outside("mkdir out other; echo top-secret > other/file")
		sandbox := &confine.Sandbox{Read: []string{w.path("user")}, Write: []string{w.path("out")}}
		w.refused(sandbox, "cat ../other/file", "ls ../other", "echo x > notes/a", "rm notes/a", "echo x > ../tmp/x", "cat .parley/data/key")
		c := w.shell(`set -e; cat notes/a; echo b > ../out/b; echo c > "$(mktemp)"`)
		c.Sandbox = sandbox
		w.wants(c, "hello\nexit status 0")
		if got := w.outside("ls tmp out"); got != "out:\nb\n\ntmp:\n" {
			w.Errorf("left behind:\n%s", got)
		}
	})
}

func TestSandboxShutsOffTheNetwork(t *testing.T) {
	inEachWorld(t, confining, func(w world) {
		tcp, err := net.Listen("tcp", "127.0.0.1:0")
		w.must(err)
		defer tcp.Close()
		local, err := net.Listen("unix", w.path("keys/socket"))
		w.must(err)
		defer local.Close()
		w.must(os.Chmod(w.path("keys/socket"), 0o666))
		w.must(exec.Command("cp", os.Args[0], w.path("user/notes/dial")).Run())

		dial := func(network, address string, allowed bool) confine.Command {
			c := w.shell("")
			c.Name, c.Args, c.Sandbox = "notes/dial", []string{network, address}, &confine.Sandbox{Network: allowed}
			return c
		}
		w.wants(dial("tcp", tcp.Addr().String(), true), "exit status 0")
		w.wants(dial("tcp", tcp.Addr().String(), false), "permission denied")
		w.wants(dial("udp", tcp.Addr().String(), false), "permission denied")
		w.wants(dial("unix", local.Addr().String(), false), "permission denied")
	})
}

func TestSandboxThatCannotBeEnforcedIsRefused(t *testing.T) {
	inEachWorld(t, []confine.Level{confine.None}, func(w world) {
		c := w.shell("cat .parley/data/key")
		c.Sandbox = &confine.Sandbox{}
		w.wants(c, "the sandbox cannot be enforced")
	})
}

func TestFailuresToStartAreExplained(t *testing.T) {
	inEachWorld(t, confining, func(w world) {
		w.outside(`cd user; echo '#!/no/such/interpreter' | tee .parley/server > notes/broken
			chmod +x .parley/server notes/broken; ln -s ../.parley/server notes/alias`)
		for name, want := range map[string]string{
			"no-such-command": `"no-such-command" was not found on PATH`,
			"./no/such":       `/no/such" was not found`,
			"notes/a":         "must be an executable file",
			"notes/broken":    "check its first line",
			".parley/server":  "which Parley hides",
			"notes/alias":     "which Parley hides",
		} {
			c := w.shell("")
			c.Name = name
			w.wants(c, want)
		}
		c := w.shell("")
		c.Sandbox = &confine.Sandbox{Read: []string{"/no/such/folder"}}
		w.wants(c, "it names /no/such/folder")
		if err := c.Explain(); err != nil {
			w.Errorf("no argument is private, yet: %v", err)
		}
		if c.Args = []string{"link/server"}; c.Explain() == nil {
			w.Error("a script in the home is not explained")
		}
	})
}

func TestOneFolderIsKeptAndWritesAreLimited(t *testing.T) {
	inEachWorld(t, confining, func(w world) {
		w.outside("mkdir -p user/.parley/agents/me user/.parley/agents/other; echo top-secret | tee user/.parley/agents/other/a > user/.parley/agents/me/key")
		c := w.shell(`set -e; cd .parley/agents/me; cat ~/notes/a; echo b > sub/b; cp sub/b "$TMPDIR"; mv sub/b ~/notes/in; echo worked
			cat key ../other/a ../../data/key || :; rm key || mkdir ../new || mv ../me ../moved || echo x > ~/notes/a || touch ~/new || exit 7`)
		w.outside("mkdir user/.parley/agents/me/sub user/notes/in")
		c.Keep, c.Private = w.path("user/link/agents/me"), append(c.Private, w.path("user/.parley/agents/me/key"))
		c.Writable = []string{c.Keep, w.path("user/notes/in"), w.path("tmp")}
		w.wants(c, "hello", "worked", "exit status 7")
	})
}
