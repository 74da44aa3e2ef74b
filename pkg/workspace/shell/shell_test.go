package shell_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/parley-agents/parley/pkg/confine"
	"github.com/parley-agents/parley/pkg/workspace/shell"
	"github.com/parley-agents/parley/pkg/workspace/workspacetest"
)

type args = workspacetest.Args

func TestMain(m *testing.M) {
	confine.Main()
	os.Exit(m.Run())
}

func newBench(t *testing.T) *workspacetest.Bench {
	t.Parallel()
	b := workspacetest.New(t, shell.Tool())
	b.Env = map[string]string{"PATH": "/usr/bin:/bin", "HOME": b.At("../user")}
	return b
}

func confined(t *testing.T) *workspacetest.Bench {
	if level, _ := confine.Probe(t.Context()); level == confine.None {
		t.Skip("this system confines nothing")
	}
	return newBench(t)
}

func TestOutputAndStatus(t *testing.T) {
	b := newBench(t)
	b.Env["GREETING"] = "a b"
	b.Says("bash", args{"command": `echo "$GREETING"; echo two >&2; cat; printf 3 | tee f; echo "$USER$LANG" > /dev/stderr`}, "a b\ntwo\n3\n[exit status 0]")
	b.Holds("f", "3")
	b.Refuses("bash", args{"command": "printf no; exit 7"}, "no\n[exit status 7]")
	b.Refuses("bash", args{"command": "--help"}, "not found")
	b.Refuses("bash", args{"command": "if"}, "syntax error")
	b.Refuses("bash", args{"command": " "}, "empty")
	b.Refuses("bash", args{"command": strings.Repeat("x", 1<<17)}, "longer than")
	b.Refuses("bash", args{"command": "true", "timeout_seconds": 120000}, "in seconds")
}

func TestLongOutputKeepsBothEnds(t *testing.T) {
	got := newBench(t).Does("bash", args{"command": "seq 500000"})
	if len(got) > 31<<10 || !strings.HasPrefix(got, "1\n2\n") || !strings.Contains(got, "bytes are left out") || !strings.HasSuffix(got, "\n500000\n[exit status 0]") {
		t.Errorf("got %d bytes: %.50q to %q", len(got), got, got[max(len(got)-50, 0):])
	}
}

func TestTheWholeTreeEnds(t *testing.T) {
	b := newBench(t)
	b.Check(syscall.Mkfifo(b.At("alive"), 0o600))
	alive, err := os.OpenFile(b.At("alive"), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	b.Check(err)
	defer alive.Close()
	const linger = `exec 3> alive; trap "" TERM; set -m; sleep 600 & echo -n started >&3; `
	b.Says("bash", args{"command": linger}, "[exit status 0]")
	b.Refuses("bash", args{"command": linger + "echo so far; sleep 600", "timeout_seconds": 2}, "so far\n[The command was ended: it timed out after 2 s")
	// The pipe has an end only when nobody holds it.
	if got, err := io.ReadAll(alive); string(got) != "startedstarted" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestWritesGoOnlyToTheWorkspaceTemporaryFoldersAndCaches(t *testing.T) {
	b := confined(t)
	elsewhere, _ := filepath.Abs(".")
	if strings.Contains(elsewhere+"/", "/tmp/") || syscall.Access(elsewhere, 2) != nil {
		t.Skip("this takes a folder that is writable and not temporary")
	}
	user := filepath.Join(elsewhere, "testdata")
	b.Check(os.Mkdir(user, 0o700))
	defer os.RemoveAll(user)
	b.Env["HOME"] = user
	b.Does("bash", args{"command": `set -e; mkdir d; echo a > d/a; mv d/a ~/.cache/a; rm "$(mktemp)"; ls ~`})
	b.Refuses("bash", args{"command": "echo a > ~/.bashrc"}, "Permission denied")
}

func TestParleysHomeIsOutOfReachButForTheAgentsFolder(t *testing.T) {
	b := confined(t)
	const own = "home/agents/me/workspace"
	b.Put("home/data/key", "secret", "home/agents/other/a", "secret", own+"/a", "mine\n", own+"/master", "secret")
	b.Private, b.Own = []string{b.At("home"), b.At("home/agents"), b.At(own + "/master")}, b.At(own)
	b.Link("link", "home/data")
	home := b.At("home")
	for _, b.Dir = range []string{b.Dir, b.Own} {
		b.Says("bash", args{"command": "cd " + b.Own + "; cp a b; cat b"}, "mine\n[exit status 0]")
		b.Refuses("bash", args{"command": "cd " + home + "; grep -rs secret . data/key ../link/key " + b.Own + " || mkdir new || mv agents x || mv ../home ../moved"}, "exit status")
	}
	b.Dir = home
	b.Refuses("bash", args{"command": "true"}, "Parley's own")
}

func TestAStrangersCommandSeesOnlyItsFolder(t *testing.T) {
	b := confined(t)
	b.Put("threads/other/a", "secret", "../user/a", "secret")
	other, user := b.At("threads/other/a"), b.At("../user/a")
	b.Private, b.Outside, b.Env["TOKEN"] = []string{b.At("threads")}, true, "secret"
	b.Dir = b.At("threads/mine")
	b.Own = b.Dir
	b.Says("bash", args{"command": `echo a > ~/a; cat a; pwd; env | grep secret; cat ` + other + " " + user + " 2> /dev/null; true"}, "a\n.\n[exit status 0]")
}
