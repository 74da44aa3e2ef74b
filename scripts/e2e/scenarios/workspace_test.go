package scenarios

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

// in starts a command in a directory, with more in its environment.
func (w *world) in(dir, env string, args ...string) *harness.Process {
	cmd := w.Command(args...)
	cmd.Dir, cmd.Env = dir, append(cmd.Env, strings.Fields(env)...)
	return harness.Spawn(w.t, cmd)
}

func TestTwoProjectsAtOnceSeeOnlyTheirOwn(t *testing.T) {
	var underWay sync.WaitGroup
	underWay.Add(2)
	both := make(chan struct{})
	go func() { underWay.Wait(); close(both) }()
	w := start(t, options{agents: map[string]string{"assistant": `{security: {profile: "trusted"}}`}, script: func(req modeltest.Request) modeltest.Reply {
		reply := obey(req)
		if reply.Hold = both; req.Last().Role == modeltest.User {
			underWay.Done()
		}
		return reply
	}})
	root, names := t.TempDir(), []string{"north", "south"}
	for _, name := range names {
		dir := filepath.Join(root, name)
		harness.WriteFile(t, dir+"/.parley/mcp.json", fmt.Sprintf(`{"mcpServers": {%q: {"command": %q, "args": ["mcp", "serve", "--read-only"]}}}`, name, harness.Binary(t, harness.Parley)))
		harness.WriteFile(t, dir+"/sub/"+name+".txt", "in the "+name)
		harness.WriteFile(t, dir+"/AGENTS.md", "Rules of the "+name)
		w.in(dir, "", "mcp", "trust").Output()
	}
	var asks []*harness.Process
	for i, name := range names {
		asks = append(asks, w.in(filepath.Join(root, name, "sub"), "SIDE="+name, "ask", call("glob", `{"pattern":"*.txt"}`)+
			call("bash", `{"command":"echo $SIDE"}`)+call("mcp__"+name+"_grep", `{"pattern":"in the"}`)+
			call("read_file", fmt.Sprintf(`{"path":"../%s/AGENTS.md"}`, names[1-i]))))
	}
	for i, name := range names {
		equal(t, asks[i].Output(), fmt.Sprintf("sub/%[1]s.txt\n | %[1]s\n[exit status 0] | sub/%[1]s.txt:1:in the %[1]s\n | "+
			"../%s/AGENTS.md is outside the workspace, which is all that the file tools reach", name, names[1-i]))
	}
	for _, req := range w.model.Requests() {
		for _, name := range names {
			mine := strings.Contains(req.Messages[0].Text, "mcp__"+name)
			equal(t, slices.Contains(req.Tools, "mcp__"+name+"_grep"), mine)
			equal(t, strings.Contains(req.System, "Rules of the "+name), mine)
		}
	}
}

func TestACommandThatWaitsForApprovalKeepsItsTerminalThroughACrash(t *testing.T) {
	w, dir := start(t, options{}), t.TempDir()
	w.in(dir, "MINE=kept", "ask", call("bash", `{"command":"echo $MINE > done.tmp; mv done.tmp done"}`))
	id := w.awaited().ID
	w.Crash()
	w.Must("approvals", "approve", id)
	var done []byte
	harness.Eventually(t, "the command has run", func() bool { done, _ = os.ReadFile(dir + "/done"); return done != nil })
	equal(t, string(done), "kept\n")
}

func TestServingToolsNeedsNoStackAndMakesNoHome(t *testing.T) {
	t.Parallel()
	s := harness.New(t, harness.Single)
	home := filepath.Join(t.TempDir(), "home")
	s.Env = append(s.Env, "PARLEY_HOME="+home, "ANTHROPIC_API_KEY=hush", "MINE=kept")
	const list = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
	const bash = `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"bash","arguments":{"command":"echo $ANTHROPIC_API_KEY$MINE; sleep 600"}}}`
	all, reads := s.Pipe(list+"\n"+bash, "mcp", "serve"), s.Pipe(list+"\n"+bash, "mcp", "serve", "--read-only")
	contains(t, all, "the client closed its input")
	contains(t, reads, `there is no tool \"bash\"`)
	contains(t, reads, `"name":"read_file"`)
	equal(t, strings.Contains(all, "hush") || strings.Contains(reads, `"readOnlyHint":false`), false)
	if _, err := os.Stat(home); err == nil {
		t.Error("a home was made")
	}
}
