package mcphost_test

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/config"
	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/rpc"
)

func TestNoServerWaitsForAnother(t *testing.T) {
	r := newRig(t)
	r.add("good")
	slow := r.add("slow", "hold")
	r.add("dying", "die")
	r.add("stuck", "hold")
	r.edit("stuck", func(s *config.Server) { s.StartTimeoutSeconds = 0.1 })
	r.edit("missing", func(s *config.Server) { s.Command = "no-such-command" })
	r.edit("off", func(s *config.Server) { s.Command, s.Disabled = "no-such-command", true })
	r.start()

	equal(r, r.await("good", ready).GetTools(), 2)
	r.contains(r.await("missing", failed).GetError(), "no-such-command")
	r.contains(r.await("dying", failed).GetError(), "exit status 3", "Error: no database")
	r.contains(r.await("stuck", failed).GetError(), `raise "startTimeoutSeconds"`)
	equal(r, r.server("off").GetState(), disabled)
	equal(r, r.server("slow").GetState(), starting)
	equal(r, r.set("good").GetStartingSince(), nil)
	equal(r, r.set("slow").GetStartingSince() != nil, true)
	for _, name := range []string{"missing", "dying", "stuck", "off"} {
		equal(r, r.set(name), nil)
	}
	r.ended(r.call("missing", "echo", `{}`), codes.FailedPrecondition, "no-such-command")

	slow.remove("hold")
	r.await("slow", ready)
	r.until("each start is audited once", func() bool { return len(r.stack.Audited("mcp.start")) == 5 })
}

func TestEffectsAndVersions(t *testing.T) {
	r := newRig(t)
	dir := r.add("s")
	r.start()
	r.await("s", ready)
	effects := func() (all string) {
		for _, t := range r.set("s").GetTools() {
			all += fmt.Sprintf("%v/%v ", t.GetEffect(), t.GetClaimsReadOnly())
		}
		return all
	}
	equal(r, effects(), "EFFECT_READ/true EFFECT_WRITE/false ")
	r.contains(string(r.set("s").GetTools()[0].GetDefinition()), `"x":1`)
	first := r.list("").GetVersion()
	equal(r, len(r.list(first).GetSets()), 0)

	r.edit("s", func(s *config.Server) { s.ReadOnly = []string{"echo", "i*"} })
	equal(r, effects(), "EFFECT_READ/false EFFECT_READ/false ")
	equal(r, len(r.list(first).GetSets()) > 0, true)
	r.edit("s", func(s *config.Server) { s.ReadOnly = nil })
	equal(r, r.list("").GetVersion(), first)
	equal(r, dir.count("start"), 1)
}

func TestChangedToolsAreAnnouncedAndAPartialListDropsNone(t *testing.T) {
	r := newRig(t)
	dir := r.add("s")
	r.start()
	r.await("s", ready)
	var heard atomic.Bool
	conn := r.stack.Deps[rpc.Registry].Bus
	check(bus.Listen(t.Context(), conn, bus.ToolsChanged, func(*toolv1.Changed) {
		if resp, _ := r.tools.ListTools(t.Context(), &toolv1.ListToolsRequest{}); strings.Contains(resp.String(), "added") {
			heard.Store(true)
		}
	}))
	check(conn.NATS.Flush())
	dir.put("tools", `{"name":"added","inputSchema":{}}`)
	r.call("s", "announce", `{}`)
	r.until("the change is announced", heard.Load)

	dir.put("tools", "broken")
	r.contains(r.reload(), "s: ", "no second page")
	equal(r, r.names("s"), "echo id added")
}

func TestARememberedServerIsListedWhileItStarts(t *testing.T) {
	r := newRig(t)
	dir := r.add("s", "shy")
	r.start()
	r.await("s", ready)
	version, starts := r.list("").GetVersion(), dir.count("start")
	r.stack.Stop()

	dir.put("hold", "")
	r.start()
	equal(r, r.list("").GetVersion(), version)
	waiting := r.begin(t.Context(), "s", "id")
	dir.remove("hold")
	r.ended(waiting(), codes.OK, "")
	equal(r, dir.count("start"), starts+1) // the handshake is remembered too

	dir.put("hold", "")
	r.edit("s", func(s *config.Server) { s.Env = map[string]string{"OTHER": "server"} })
	if set := r.set("s"); len(set.GetTools()) > 0 || set.GetStartingSince() == nil {
		t.Errorf("with other settings it is new, yet: %v", set)
	}
}

func TestAServerThatStaysDownListsNothingAndIsRetried(t *testing.T) {
	r := newRig(t)
	dir := r.add("s")
	r.start()
	r.await("s", ready)
	dir.put("die", "")
	r.call("s", "crash", `{}`)
	equal(r, r.await("s", failed).GetTools(), 0)
	equal(r, r.set("s"), nil)
	dir.remove("die")
	r.await("s", ready)
	equal(r, r.names("s"), "echo id")
}

func TestAnEditTouchesOnlyWhatChangedAndCallsFinish(t *testing.T) {
	r := newRig(t)
	dirs := map[string]folder{"same": r.add("same"), "edited": r.add("edited"), "removed": r.add("removed")}
	r.start()
	ids, calls := map[string]string{}, map[string]func() outcome{}
	for name, dir := range dirs {
		ids[name], calls[name] = r.id(name), r.begin(t.Context(), name, "slow")
		r.until("the call arrives", func() bool { return dir.count("slow") == 1 })
	}
	delete(r.cfg.Servers, "removed")
	r.edit("edited", func(s *config.Server) { s.Env = map[string]string{"A": "new"} })
	equal(r, r.set("removed"), nil)
	equal(r, r.sh("edited", "echo $A"), "new\n")
	for name, dir := range dirs {
		dir.put("release", "")
		r.ended(calls[name](), codes.OK, ids[name])
	}
	r.until("the old processes end", func() bool { return dirs["edited"].count("stop") == 1 && dirs["removed"].count("stop") == 1 })
	equal(r, r.id("same"), ids["same"])
}

func TestReloadAndRestart(t *testing.T) {
	r := newRig(t)
	healthy, broken := r.add("healthy"), r.add("broken", "die")
	r.start()
	id := r.id("healthy")
	r.await("broken", failed)
	r.contains(r.reload(), "broken: ", "no database")

	healthy.put("tools", `{"name":"added","inputSchema":{}}`)
	broken.remove("die")
	r.contains(r.reload(), "healthy: its tools changed; it had 2 and has 3")
	equal(r, r.server("broken").GetState(), ready)
	equal(r, r.reload(), "")
	equal(r, r.id("healthy"), id)

	equal(r, must(r.host.Restart(t.Context(), &mcphostv1.RestartRequest{Caller: caller.Owner(), Name: "healthy"})).GetServer().GetState(), ready)
	equal(r, healthy.read("events"), "start\nstop\nstart\n")
	_, err := r.host.Restart(t.Context(), &mcphostv1.RestartRequest{Caller: caller.Owner(), Name: "typo"})
	r.ended(outcome{err: err}, codes.NotFound, "broken, healthy")
}

func TestAnIdleServerSleepsAndWakes(t *testing.T) {
	r := newRig(t)
	dir := r.add("s")
	r.add("clock")
	r.start()
	id, waiting := r.id("s"), r.begin(t.Context(), "s", "slow")
	r.until("the call arrives", func() bool { return dir.count("slow") == 1 })
	r.edit("s", func(s *config.Server) { s.IdleSeconds = 0.01 })
	r.edit("clock", func(s *config.Server) { s.IdleSeconds = 0.3 })
	r.id("clock")
	r.await("clock", sleeping)
	equal(r, r.server("s").GetState(), ready)

	dir.put("release", "")
	r.ended(waiting(), codes.OK, id)
	equal(r, r.await("s", sleeping).GetTools(), 2)
	r.until("its process ends", func() bool { return dir.count("stop") == 1 })
	r.lacks(r.id("s"), id)
}

func TestProjectsWinByNameAndSeeOnlyTheirOwn(t *testing.T) {
	r := newRig(t)
	r.add("global")
	r.add("shared")
	own, dir := r.fake("shared")
	extra, _ := r.fake("extra")
	a, b := t.TempDir(), t.TempDir()
	r.cfg.Projects[a] = config.Project{Servers: map[string]config.Server{"shared": own}}
	r.cfg.Projects[b] = config.Project{Servers: map[string]config.Server{"extra": extra}}
	r.start()
	global, shared := r.id("global"), r.id("shared")
	equal(r, dir.count("start"), 0)

	r.project = a
	equal(r, r.id("global"), global)
	r.lacks(r.id("shared"), shared)
	r.contains(r.sh("shared", "pwd"), a)
	equal(r, r.set("extra"), nil)
	r.project = b
	equal(r, r.id("shared"), shared)
	equal(r, r.await("extra", ready).GetProject(), b)

	r.project = a
	stale := r.request("shared", "id", `{}`)
	delete(r.cfg.Projects, a)
	r.stack.Configure(r.cfg)
	r.ended(r.send(t.Context(), stale), codes.FailedPrecondition, "no longer configured")
	r.until("the untrusted server ends", func() bool { return dir.count("stop") == 1 })
}

func TestShutdownLetsCallsFinishAndLeavesNoProcess(t *testing.T) {
	r := newRig(t)
	quick, stuck, idle := r.add("quick"), r.add("stuck"), r.add("idle")
	r.start()
	// A detached grandchild holds the FIFO, which reads as ended once it is gone.
	check(syscall.Mkfifo(stuck.path("alive"), 0o600))
	alive := must(os.OpenFile(stuck.path("alive"), os.O_RDONLY|syscall.O_NONBLOCK, 0))
	defer alive.Close()
	equal(r, r.sh("stuck", "exec 5>"+stuck.path("alive")+"; sleep 60 >/dev/null 2>&1 & echo up >&5"), "")

	r.id("idle")
	finishing, hanging := r.begin(t.Context(), "quick", "slow"), r.begin(t.Context(), "stuck", "slow")
	r.until("the calls arrive", func() bool { return quick.count("slow")+stuck.count("slow") == 2 })
	go r.stack.Stop()
	r.until("the shutdown begins", func() bool { return idle.count("stop") == 1 })
	quick.put("release", "")
	r.ended(finishing(), codes.OK, "")
	r.ended(hanging(), codes.Unavailable, "Parley stopped")
	r.stack.Stop()
	check(alive.SetReadDeadline(time.Now().Add(10 * time.Second)))
	equal(r, string(must(io.ReadAll(alive))), "up\n")
}

func TestDoctor(t *testing.T) {
	r := newRig(t)
	r.add("shy", "shy")
	r.add("dying", "die")
	r.start()
	r.await("shy", ready)
	r.stack.Stop()
	r.start()
	stream := must(r.host.Diagnose(t.Context(), &mcphostv1.DiagnoseRequest{Caller: caller.Owner()}))
	reports := map[string]*mcphostv1.DiagnoseResponse{}
	for range 2 {
		report := must(stream.Recv())
		reports[report.GetServer().GetName()] = report
	}
	shy, dying := reports["shy"], reports["dying"]
	equal(r, shy.GetServer().GetRevision(), "2025-06-18")
	equal(r, shy.GetToolTokens(), uint32(len("echo"+"Echoes "+"{}"+"id"+"{}")+3)/4)
	equal(r, shy.GetStartTook().AsDuration() > 0, true)
	r.contains(strings.Join(shy.GetRepairs(), "\n"), "started with another", "not MCP")
	equal(r, dying.GetServer().GetState(), failed)
	equal(r, dying.GetStderr(), "Error: no database\n    at main")
	r.contains(strings.Join(dying.GetAdvice(), "\n"), "parley mcp logs dying")
}

func TestAnUnusedProjectStopsAndIsRemembered(t *testing.T) {
	r := newRig(t)
	entry, dir := r.fake("s")
	r.project = t.TempDir()
	r.cfg.Projects[r.project] = config.Project{Servers: map[string]config.Server{"s": entry}}
	r.start()
	id, waiting := r.id("s"), r.begin(t.Context(), "s", "slow")
	r.until("the call arrives", func() bool { return dir.count("slow") == 1 })
	r.service.SweepAt(time.Now().Add(time.Hour))
	dir.put("release", "")
	waiting()
	r.service.SweepAt(time.Now().Add(time.Minute))
	equal(r, r.id("s"), id)

	r.service.SweepAt(time.Now().Add(time.Hour))
	r.until("its process ends", func() bool { return dir.count("stop") == 1 })
	dir.put("hold", "")
	equal(r, r.names("s"), "echo id")
}

func TestACommandMayHoldItsArguments(t *testing.T) {
	r := newRig(t)
	r.add("line")
	r.edit("line", func(s *config.Server) { s.Command, s.Args = s.Command+" "+s.Args[0], s.Args[1:] })
	dir := r.add("path")
	check(os.Symlink(must(os.Executable()), dir.path("my server")))
	r.edit("path", func(s *config.Server) { s.Command = dir.path("my server") })
	r.edit("missing", func(s *config.Server) { s.Command = "/no/such app/server" })
	r.start()
	r.await("line", ready)
	r.await("path", ready)
	r.contains(r.await("missing", failed).GetError(), `"/no/such app/server" was not found`)
}

func TestAFaultyEntryShowsAsFailed(t *testing.T) {
	r := newRig(t)
	r.add("kept")
	r.cfg.Faults = map[string]string{"kept": "mcp.json:2: no such key", "new": "mcp.json:9: no such key"}
	r.start()
	equal(r, r.await("new", failed).GetError(), "mcp.json:9: no such key")
	r.ended(r.call("new", "id", `{}`), codes.FailedPrecondition, "mcp.json:9")
	equal(r, r.await("kept", ready).GetError(), "mcp.json:2: no such key; its last good entry stands")
	id := r.id("kept")

	r.cfg.Faults = nil
	r.add("new")
	r.stack.Configure(r.cfg)
	r.await("new", ready)
	equal(r, r.await("kept", ready).GetError(), "")
	equal(r, r.id("kept"), id)
}
