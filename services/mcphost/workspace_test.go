package mcphost_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/config"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	workspacev1 "github.com/parley-agents/parley/pkg/gen/parley/workspace/v1"
	"github.com/parley-agents/parley/pkg/rpc"
)

func (r *rig) open(dir string, env ...string) string {
	req := &workspacev1.OpenWorkspaceRequest{Caller: caller.Owner(), Dir: dir}
	for _, entry := range env {
		req.Env = append(req.Env, []byte(entry))
	}
	return must(workspacev1.NewWorkspaceServiceClient(r.stack.Deps[rpc.Gateway].RPC.Conn(rpc.MCPHost)).OpenWorkspace(r.Context(), req)).GetWorkspace()
}

func (r *rig) instructions(id string) string {
	client := workspacev1.NewWorkspaceServiceClient(r.stack.Deps[rpc.Runtime].RPC.Conn(rpc.MCPHost))
	return must(client.ReadInstructions(r.Context(), &workspacev1.ReadInstructionsRequest{Workspace: id})).GetText()
}

func (r *rig) callFrom(who *callerv1.Caller, origin *toolv1.Origin, tool, arguments string) outcome {
	req := r.request("", tool, arguments)
	req.Caller, req.Origin = who, origin
	return r.send(r.Context(), req)
}

func (v *vault) census() (names, writes int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, all := range v.values {
		writes += len(all)
	}
	return len(v.values), writes
}

func put(path, content string) {
	check(os.MkdirAll(filepath.Dir(path), 0o700))
	check(os.WriteFile(path, []byte(content), 0o600))
}

func TestATerminalKeepsItsEnvironmentLessTheKeysAcrossARestart(t *testing.T) {
	r, dir := newRig(t), t.TempDir()
	r.cfg.Deployment.Models.Providers = map[string]config.Provider{"own": {APIKey: "${OWN_KEY:-none}"}}
	r.start()
	env := []string{"PATH=/usr/bin:/bin", "MINE=a\xffb", "PARLEY_TOKEN=hush", "ANTHROPIC_API_KEY=hush", "OWN_KEY=hush", "HUGE=" + strings.Repeat("x", 300<<10)}
	id := r.open(dir, env...)
	equal(r, r.open(dir, append(env, "OLDPWD=/", "_=parley")...), id)

	r.stack.Stop()
	r.start()
	got := r.callFrom(caller.Owner(), &toolv1.Origin{Workspace: id}, "bash", `{"command":"env"}`).text()
	r.contains(got, "MINE=a\uFFFDb", filepath.Base(dir)+"\n")
	r.lacks(got, "hush")
	equal(r, r.open(dir, env...), id)
	_, writes := r.vault.census()
	equal(r, writes, 1)
}

func TestTheOldestTerminalsAreForgotten(t *testing.T) {
	r, dir := newRig(t), t.TempDir()
	r.start()
	first, last := r.open(dir), ""
	for i := range 1500 {
		last = r.open(dir, fmt.Sprint("N=", i))
	}
	names, _ := r.vault.census()
	equal(r, names, 64)
	r.ended(r.callFrom(caller.Owner(), &toolv1.Origin{Workspace: first}, "list_dir", `{}`), codes.FailedPrecondition, "forgotten")
	r.ended(r.callFrom(caller.Owner(), &toolv1.Origin{Workspace: last}, "list_dir", `{}`), codes.OK, "empty")
}

func TestInstructionsAndResultsAreMasked(t *testing.T) {
	r, dir := newRig(t), t.TempDir()
	r.start()
	id := r.open(dir)
	equal(r, r.instructions(id), "")
	r.stack.Deps[rpc.MCPHost].Secrets.Mask.Add("hunter2")
	put(filepath.Join(dir, "CLAUDE.md"), "\uFEFFUse hunter2")
	check(os.Symlink("CLAUDE.md", filepath.Join(dir, "AGENTS.md")))
	equal(r, r.instructions(id), "Use [secret]")
	equal(r, r.callFrom(caller.Owner(), &toolv1.Origin{Workspace: id}, "read_file", `{"path":"AGENTS.md"}`).text(), "1\tUse [secret]\n")

	put(r.home.Data("key"), "private")
	check(os.Remove(filepath.Join(dir, "CLAUDE.md")))
	check(os.Symlink(r.home.Data("key"), filepath.Join(dir, "CLAUDE.md")))
	equal(r, r.instructions(id), "")
}

func TestEachCallerHasItsOwnFolder(t *testing.T) {
	r := newRig(t)
	r.cfg.Agents["support"] = config.NewAgent("support")
	r.cfg.Agents["support"].ExternalAccess.Knowledge = "public"
	put(r.home.Path("agents/support/workspace/public/faq"), "answer")
	r.start()
	stranger := &callerv1.Caller{Kind: callerv1.Kind_KIND_OUTSIDE, Principal: "token:1"}
	terminal := r.open(t.TempDir())
	callers := []struct {
		who    *callerv1.Caller
		origin *toolv1.Origin
		sees   string
	}{
		{caller.Owner(), &toolv1.Origin{}, "0\n"},
		{caller.Owner(), &toolv1.Origin{Agent: "support", ThreadKey: "a"}, "1\npublic/faq\n"},
		{caller.Owner(), &toolv1.Origin{Agent: "support", ThreadKey: "a", Workspace: terminal}, "2\n"},
		{stranger, &toolv1.Origin{Agent: "support", ThreadKey: "b", Workspace: terminal}, "3\nfaq\n"},
		{stranger, &toolv1.Origin{Agent: "support", ThreadKey: "c"}, "4\nfaq\n"},
	}
	for i, c := range callers {
		r.ended(r.callFrom(c.who, c.origin, "write_file", fmt.Sprintf(`{"path":"%d","content":""}`, i)), codes.OK, "Created")
	}
	for _, c := range callers {
		equal(r, r.callFrom(c.who, c.origin, "glob", `{"pattern":"*"}`).text(), c.sees)
	}
	must(os.Stat(r.home.Path("agents/assistant/workspace/0")))
	r.ended(r.callFrom(stranger, &toolv1.Origin{}, "list_dir", `{}`), codes.FailedPrecondition, "only in a thread")

	put(r.home.Path("agents/support/agent.json5"), "{}")
	for _, knowledge := range []string{"..", "../..", string(r.home)} {
		r.cfg.Agents["support"].ExternalAccess.Knowledge = knowledge
		r.stack.Configure(r.cfg)
		equal(r, r.callFrom(stranger, callers[3].origin, "glob", `{"pattern":"{4,agent.json5}"}`).text(), "[No file matches.]\n")
	}
}

func TestAnAgentWritesItsFirstFileInAHomeWithNoAgentsFolder(t *testing.T) {
	r := newRig(t)
	r.start()
	r.ended(r.callFrom(caller.Owner(), &toolv1.Origin{Workspace: r.open(string(r.home) + "/..")}, "write_file",
		fmt.Sprintf(`{"path":%q,"content":""}`, r.home.Path("agents/new/agent.json5"))), codes.OK, "Parley's own files")
	r.ended(r.callFrom(caller.Owner(), &toolv1.Origin{}, "write_file", `{"path":"first","content":""}`), codes.OK, "Created")
}
