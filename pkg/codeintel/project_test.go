package codeintel_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/parley-agents/parley/pkg/codeintel"
	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/confine"
	"github.com/parley-agents/parley/pkg/toolresult"
	"github.com/parley-agents/parley/pkg/workspace"
)

const (
	aFile   = `{"path":"a.fk"}`
	aSymbol = `{"path":"a.fk","line":1,"symbol":"one"}`
)

func TestMain(m *testing.M) {
	confine.Main()
	if len(os.Args) == 2 && os.Args[1] == "fake-server" {
		runFake()
		return
	}
	m.Run()
}

func newServers(t *testing.T, o codeintel.Options) *codeintel.Servers {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	o.Configured = func() map[string]config.LanguageServer {
		return map[string]config.LanguageServer{"fake": {Command: self, Args: []string{"fake-server"}, Extensions: []string{"FK"}}}
	}
	s := codeintel.New(o)
	t.Cleanup(s.Close)
	return s
}

// project is a workspace whose *.fk files the fake serves.
type project struct {
	*testing.T
	servers *codeintel.Servers
	ws      *workspace.Workspace
}

func newProject(t *testing.T, o codeintel.Options, habits string) project {
	t.Parallel()
	return projectOf(t, newServers(t, o), habits)
}

func projectOf(t *testing.T, servers *codeintel.Servers, habits string) project {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	p := project{t, servers, &workspace.Workspace{Dir: dir, Env: map[string]string{"GORACE": "atexit_sleep_ms=0"}}}
	p.must(err)
	p.write("habits", habits+" ")
	p.write("a.fk", "😀 one two\n")
	return p
}

func (p project) must(err error) {
	if p.Helper(); err != nil {
		p.Fatal(err)
	}
}

func (p project) path(name string) string { return filepath.Join(p.ws.Dir, name) }

func (p project) write(name, text string) {
	p.must(os.MkdirAll(filepath.Dir(p.path(name)), 0o700))
	p.must(os.WriteFile(p.path(name), []byte(text), 0o700))
}

// call marks a failure with "FAILED: ".
func (p project) call(name, arguments string) string {
	for _, tool := range p.servers.Tools() {
		if tool.Name == name {
			result := tool.Run(p.Context(), p.ws, []byte(arguments))
			text, _ := toolresult.Read(result)
			return map[bool]string{true: "FAILED: "}[result.GetIsError()] + text
		}
	}
	return "no such tool"
}

func (p project) wants(name, arguments string, wants ...string) {
	p.Helper()
	got := p.call(name, arguments)
	for _, want := range wants {
		if !strings.Contains(got, want) {
			p.Errorf("%s %s: want %q in:\n%s", name, arguments, want, got)
		}
	}
}

func (p project) wantsStarts(want int) {
	p.Helper()
	if starts, _ := os.ReadFile(p.path("starts")); len(starts) != want {
		p.Errorf("the server was started %d times, not %d", len(starts), want)
	}
}

// watchLife returns a function that waits for the end of a server that has started by then.
func (p project) watchLife() (awaitEnd func()) {
	p.must(syscall.Mkfifo(p.path("alive"), 0o600))
	alive, err := os.OpenFile(p.path("alive"), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	p.must(err)
	p.Cleanup(func() { alive.Close() })
	return func() {
		p.Helper()
		_ = alive.SetReadDeadline(time.Now().Add(time.Minute)) // not every system has one for a FIFO
		_, err := io.ReadAll(alive)
		p.must(err)
	}
}

func at(path string, line int) string {
	return fmt.Sprintf(`{"uri":"file://%s","range":{"start":{"line":%d,"character":0}}}`, path, line)
}
