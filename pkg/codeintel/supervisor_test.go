package codeintel_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/parley-agents/parley/pkg/codeintel"
)

func TestCallsShareOneServerAndItsLog(t *testing.T) {
	logs := t.TempDir()
	p := newProject(t, codeintel.Options{LogDir: logs}, "linger")
	awaitEnd := p.watchLife()
	var calls sync.WaitGroup
	for range 10 {
		calls.Go(func() { p.wants("code_hover", aSymbol, `"character":3`) })
	}
	calls.Wait()
	p.wantsStarts(1)
	p.servers.Close()
	awaitEnd()
	p.wants("code_hover", aSymbol, "FAILED: Parley is stopping")

	names, _ := filepath.Glob(filepath.Join(logs, "lsp-fake-*.log"))
	log, err := os.ReadFile(strings.Join(names, ""))
	if !strings.Contains(string(log), "fake is up") || !strings.Contains(string(log), "{a banner") {
		t.Errorf("the log has %q: %v", log, err)
	}
}

func TestOneCrashGoesUnnoticed(t *testing.T) {
	p := newProject(t, codeintel.Options{}, "crash-once:textDocument/hover")
	p.wants("code_hover", aSymbol, `"character":3`)
	p.wantsStarts(2)
}

func TestRepeatedCrashesBackOff(t *testing.T) {
	p := newProject(t, codeintel.Options{}, "crash:textDocument/hover")
	for range 2 {
		p.wants("code_hover", aSymbol, "FAILED", "exit status 3", "fake is up", "started again in")
	}
	p.wantsStarts(2)
	p.write("habits", "")
	for deadline := time.Now().Add(time.Minute); strings.HasPrefix(p.call("code_hover", aSymbol), "FAILED"); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the server is never started again")
		}
	}
}

func TestAServerThatDoesNotStart(t *testing.T) {
	p := newProject(t, codeintel.Options{}, "crash:initialize")
	p.wants("code_hover", aSymbol, "FAILED", "exit status 3", "fake is up")
	p = projectOf(t, newServers(t, codeintel.Options{StartTimeout: 300 * time.Millisecond}), "hang:initialize")
	p.wants("code_hover", aSymbol, "FAILED", "no answer within 300ms")
}

func TestAStuckServerIsReplaced(t *testing.T) {
	p := newProject(t, codeintel.Options{CallTimeout: 300 * time.Millisecond}, "hang:textDocument/hover")
	for _, starts := range []int{1, 1, 2} {
		p.wants("code_hover", aSymbol, "FAILED", "did not answer within 300ms")
		p.wantsStarts(starts)
	}
}

func TestAnIdleServerSleeps(t *testing.T) {
	p := newProject(t, codeintel.Options{Idle: 50 * time.Millisecond}, "")
	awaitEnd := p.watchLife()
	for range 2 {
		p.wants("code_hover", aSymbol, `"character":3`)
		awaitEnd()
	}
	p.wantsStarts(2)
}

func TestTheLeastUsedServerMakesRoom(t *testing.T) {
	kept := newProject(t, codeintel.Options{MaxServers: 2}, "")
	old, fresh := projectOf(t, kept.servers, ""), projectOf(t, kept.servers, "")
	awaitEnd := old.watchLife()
	for _, p := range []project{kept, old, kept, fresh, kept} {
		p.wants("code_hover", aSymbol, `"character":3`)
	}
	awaitEnd()
	kept.wantsStarts(1)
}

func TestCloseEndsACallInProgress(t *testing.T) {
	p := newProject(t, codeintel.Options{MaxServers: 1}, "hang:textDocument/hover")
	p.must(syscall.Mkfifo(p.path("alive"), 0o600))
	var call sync.WaitGroup
	call.Go(func() { p.wants("code_hover", aSymbol, "FAILED", "Parley is stopping") })
	alive, err := os.Open(p.path("alive")) // waits for the server to start
	p.must(err)
	defer alive.Close()
	projectOf(t, p.servers, "").wants("code_hover", aSymbol, "FAILED", "are busy")
	p.servers.Close()
	call.Wait()
}
