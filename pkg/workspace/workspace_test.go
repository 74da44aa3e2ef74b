package workspace_test

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/parley-agents/parley/pkg/workspace"
	"github.com/parley-agents/parley/pkg/workspace/files"
	"github.com/parley-agents/parley/pkg/workspace/search"
	"github.com/parley-agents/parley/pkg/workspace/workspacetest"
)

type args = workspacetest.Args

type bench struct{ *workspacetest.Bench }

func newBench(t *testing.T) bench {
	return bench{workspacetest.New(t, slices.Concat(files.Tools(), search.Tools())...)}
}

// keepsFrom wants every tool to refuse each path.
func (b bench) keepsFrom(why string, paths ...string) {
	b.Helper()
	for _, path := range paths {
		b.Refuses("read_file", args{"path": path}, why)
		b.Refuses("list_dir", args{"path": path}, why)
		b.Refuses("write_file", args{"path": path, "content": "x"}, why)
		b.Refuses("edit_file", args{"path": path, "old_string": "secret", "new_string": "x"}, why)
		b.Refuses("grep", args{"path": path, "pattern": "secret"}, why)
		b.Refuses("glob", args{"path": path, "pattern": "*"}, why)
		b.Refuses("glob", args{"pattern": path + "/*"}, why)
	}
}

func TestToolsStayInside(t *testing.T) {
	b := newBench(t)
	b.Put("../beside/a", "secret", "../work2/a", "secret", "in/a", "mine")
	b.Link("file", "../beside/a")
	b.Link("folder", b.At("../beside"))
	b.Link("dangling", "../beside/new")
	b.Link("in/chain", "../file")
	b.keepsFrom("outside the workspace", "..", "../beside/a", b.At("../work2/a"), "in/../../beside/a", "file", "folder/a", "folder/new", "dangling", "in/chain")
	b.Says("grep", args{"pattern": "secret"}, "[No line matches.]\n")
	b.Holds("../beside/a", "secret")

	b.Link("loop", "loop")
	b.Refuses("read_file", args{"path": "loop"}, "too many levels")
	b.Refuses("read_file", args{"path": "a\x00b"}, "is not a path")
	b.Refuses("write_file", args{"path": "in/a/b", "content": ""}, "not a directory")
}

func TestLinksThatStayInsideWork(t *testing.T) {
	b := newBench(t)
	b.Put("in/a", "mine")
	b.Link("absolute", b.At("in/a"))
	b.Link("round", "../work/in")
	b.Link("../alias", "work")
	actual := b.Dir
	b.Dir = b.At("../alias")
	for _, path := range []string{"absolute", "round/a", "./in//a", b.At("in/a"), actual + "/in/a"} {
		b.Says("read_file", args{"path": path}, "1\tmine\n")
	}
	b.Says("write_file", args{"path": "absolute", "content": "new"}, "Replaced in/a (3 bytes).")
	b.Holds("in/a", "new")
	_, err := os.Readlink(b.At("absolute"))
	b.Check(err)
}

func TestParleysHomeInsideTheWorkspace(t *testing.T) {
	b := newBench(t)
	const own = "home/agents/me/workspace"
	b.Put("home/data/key", "secret", "home/agents/other/workspace/a", "secret", own+"/a", "mine", own+"/master", "secret", "key", "secret", "a", "open")
	b.Private, b.Own = []string{b.At("home"), b.At("home/agents"), b.At("key"), b.At(own + "/master"), b.At("later")}, b.At(own)
	b.Link("data", "home/data")
	b.Link(own+"/up", "../../../data/key")
	b.Check(os.Link(b.At("key"), b.At("hard")))
	b.keepsFrom("Parley's own", "home", "home/data/key", "home/missing", "home/data/key/x", "data/key", "home/agents/other/workspace/a",
		"key", "hard", own+"/up", own+"/master", own+"/..")
	b.Refuses("write_file", args{"path": "later/mcp.json", "content": "{}"}, "Parley's own")
	b.Says("glob", args{"pattern": "*"}, "a\ndata\nhard\n")
	b.Says("list_dir", args{}, "a (4 bytes)\ndata (link)\nhard (6 bytes)\n")
	b.Says("grep", args{"pattern": "secret", "include_ignored": true}, "[No line matches.]\n[1 file(s) or folder(s) could not be read.]\n")
	b.Says("read_file", args{"path": own + "/a"}, "1\tmine\n")

	b.Dir = b.Own
	b.Says("grep", args{"pattern": "."}, "a:1:mine\n")
	b.Dir = b.At("../../../data")
	b.keepsFrom("Parley's own", ".", "key")
}

func TestALinkPutInAfterTheCheckIsNotFollowed(t *testing.T) {
	b := newBench(t)
	b.Put("dir/a", "mine", "private/a", "secret")
	p, err := b.Resolve("dir/a")
	b.Check(errors.Join(err, os.RemoveAll(b.At("dir"))))
	b.Link("dir", "private")
	if data, err := p.Read(100); err == nil {
		t.Errorf("read %q", data)
	}
}

func TestNoWriteBecomesACommand(t *testing.T) {
	b := newBench(t)
	b.Put(".git/config", "[core]\n\thooksPath = tools/hooks\n[include]\n\tpath = ../shared.conf\n", "scripts/check", "", "store/HEAD", "", "store/refs/x", "", "editor/a", "")
	b.Link(".git/hooks/pre-commit", "../../scripts/check")
	b.Link("innocent", ".git")
	b.Link(".vscode", "editor")
	for _, path := range []string{
		".git/config", ".git/hooks/post-checkout", ".GIT/config", "sub/.git", "innocent/config", "tools/hooks/pre-push", "shared.conf", "scripts/check",
		"store/config", "bare/HEAD", ".husky/pre-commit", ".envrc", ".mcp.json", ".claude/settings.json", ".vscode/tasks.json",
	} {
		b.Refuses("write_file", args{"path": path, "content": "x"}, "use bash")
	}
	b.Refuses("edit_file", args{"path": ".git/config", "old_string": "tools", "new_string": "x"}, "use bash")
	for _, path := range []string{".gitignore", ".github/workflows/ci.yml", "scripts/other", "tools/a", "config", ".bashrc", "bin/a"} {
		b.Does("write_file", args{"path": path, "content": "x"})
	}
	b.Does("read_file", args{"path": ".git/config"})

	b.Env = map[string]string{"HOME": b.At("user")}
	for _, path := range []string{"user/.bashrc", "user/.ssh/config", "user/bin/ls", "etc/profile"} {
		b.Refuses("write_file", args{"path": path, "content": "x"}, "use bash")
	}
	b.Does("write_file", args{"path": "user/notes/.keep", "content": ""})
}

func TestAStrangerSeesKnowledgeAndNoRealPath(t *testing.T) {
	b := newBench(t)
	b.Put("../known/guide/a.md", "fact", "../secret", "secret")
	b.Link("../known/out", "../secret")
	b.Knowledge, b.Outside = &workspace.Workspace{Dir: b.At("../known"), Outside: true}, true
	b.Dir = b.At("thread")
	b.Own = b.Dir

	b.Says("list_dir", args{}, "guide/\nout (link)\n")
	b.Says("read_file", args{"path": "guide/a.md"}, "1\tfact\n")
	b.Refuses("write_file", args{"path": "guide/a.md", "content": "x"}, "read-only")
	b.Refuses("edit_file", args{"path": "guide/a.md", "old_string": "fact", "new_string": "x"}, "read-only")
	if _, err := os.Stat(b.Dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the folder was made before anything was written: %v", err)
	}
	b.Does("write_file", args{"path": "guide/b.md", "content": "fancy"})
	b.Says("list_dir", args{"path": "guide"}, "a.md (4 bytes)\nb.md (5 bytes)\n")
	b.Says("glob", args{"pattern": "guide/*.md"}, "guide/b.md\nguide/a.md\n")
	b.Says("grep", args{"pattern": "fa|secret"}, "guide/b.md:1:fancy\nguide/a.md:1:fact\n")

	b.keepsFrom("relative to the workspace", b.At("guide/b.md"), b.Knowledge.Dir, "../thread/guide/b.md")
	for _, path := range []string{"out", "missing", "guide", "guide/a.md/x", strings.Repeat("n", 300)} {
		if text := b.Refuses("read_file", args{"path": path}, ""); strings.Contains(text, t.Name()) {
			t.Errorf("a real path shows: %s", text)
		}
	}
}

func TestARemovedDirectoryStaysRemoved(t *testing.T) {
	b := newBench(t)
	b.Check(os.Remove(b.Dir))
	b.keepsFrom("no longer exists", "a")
}

func TestATildeMakesNoFolder(t *testing.T) {
	b := newBench(t)
	b.keepsFrom("do not expand ~", "~", "~/notes")
	b.Says("list_dir", args{}, "[The folder is empty.]")
	b.Put("~/a", "mine", "~b", "mine")
	b.Says("read_file", args{"path": "./~/a"}, "1\tmine\n")
	b.Says("read_file", args{"path": "~b"}, "1\tmine\n")
}

func TestANameThatIsNotUTF8KeepsItsBytes(t *testing.T) {
	for name, want := range map[string]string{"caf\xe9": `"caf\xe9"`, "café": "café"} {
		if got := workspace.Display(name); got != want {
			t.Errorf("%q is shown as %s", name, got)
		}
	}
}
