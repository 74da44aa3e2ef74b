//go:build containers

package containers

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/scripts/e2e/harness"
	"github.com/parley-agents/parley/scripts/e2e/interop/scenario"
)

// override mounts the user's files, and the packages that npx would download.
const override = `services:
  mcp-host:
    volumes:
      - ./docs:/srv/docs:ro
      - %s:/home/parley/node_modules:ro
`

const (
	errand     = "Leave a note."
	writeTool  = "mcp__filesystem_write_file"
	errandFile = "/home/parley/left.txt"
)

// prepare is a deployment whose model answers from a mounted file, or runs the errand.
func prepare(t *testing.T, env string) (d *deployment, answer string) {
	reads, content := scenario.Model("/srv/docs/note.txt"), rand.Text()
	fake := modeltest.New(t, func(req modeltest.Request) modeltest.Reply {
		if last := req.Last(); last.Role == modeltest.User && strings.Contains(last.Text, errand) {
			return modeltest.Reply{Calls: []modeltest.Call{{Name: writeTool, Arguments: `{"path":"` + errandFile + `","content":"left"}`}}}
		}
		return reads(req)
	})
	d = newDeployment(t, "ANTHROPIC_API_KEY="+modeltest.Key+"\nANTHROPIC_BASE_URL="+onTheBridge(t, fake.URL)+"\n"+env)
	d.write("compose.override.yaml", fmt.Sprintf(override, scenario.Path("node_modules")))
	d.write("docs/note.txt", content)
	run(t, d.dir, "chmod", "-R", "a+rX", "docs")
	return d, scenario.Answer(content)
}

// publish adds the filesystem server, and returns an outside client of the assistant.
func (d *deployment) publish(answer string) scenario.Client {
	d.parley("mcp", "add", "filesystem", "--", "npx", "--offline", "-y", "@modelcontextprotocol/server-filesystem", "/srv/docs", "/home/parley")
	d.expectAnswer(scenario.Question, answer)
	token := scenario.Publish(d.parley)
	d.parley("agents", "publish", "assistant", "--mcp", "--tool", scenario.ReadTool, "--tool", writeTool)
	return scenario.Client{URL: d.url, Token: token}
}

func TestComposeUp(t *testing.T) {
	d, want := prepare(t, "")
	owner := d.giveAway()
	d.up()
	d.expectLink(d.url + "/welcome/")

	client := d.publish(want)
	first := client.Ask(t, scenario.Question, "")
	first.Expect(t, want)
	if got := (scenario.Client{URL: d.url}).Ask(t, scenario.Question, ""); got.Status != http.StatusUnauthorized {
		t.Errorf("with no token the client got %+v", got)
	}
	d.expectApprovedWrite(client)
	d.expectEditableBy(owner, "mcp.json", "config.yaml", "agents/assistant/agent.json5")
	d.expectKeptApart(owner, modeltest.Key)
	d.expectStreamsInTheNATSCLI()

	// Tokens, threads and the audit chain outlive the containers.
	d.parley("users", "add", "admin", "--role", "admin")
	d.compose("down")
	t.Setenv("PARLEY_CONFIG_MODE", "ro")
	d.up("--scale", rpc.Gateway+"=3", "--scale", rpc.Runtime+"=3")
	d.expectLink(d.url + "\n")
	client.Ask(t, scenario.FollowUp, first.Result.Structured.ThreadID).Expect(t, want)
	d.expectAnswer(scenario.Question, want)
	d.expectWorkOnEach(3, func() { client.Ask(t, scenario.Question, "").Expect(t, want) })
	if refused := d.command("doors", "close", "mcp").Wait(); refused.Code == 0 || !strings.Contains(refused.Stderr, "read-only") {
		t.Errorf("an edit of the read-only folder gave %+v", refused)
	}
	d.parley("audit", "verify")
}

func TestTheClusterFile(t *testing.T) {
	d, want := prepare(t, "COMPOSE_FILE=compose.yaml:compose.cluster.yaml:compose.override.yaml")
	d.up()
	client := d.publish(want)
	d.expectWorkOnEach(2, func() { client.Ask(t, scenario.Question, "").Expect(t, want) })
	if info := d.natsCLI("nats stream info AUDIT --json"); !strings.Contains(info, `"num_replicas": 3`) {
		t.Errorf("the audit stream is not on three servers:\n%s", info)
	}
	d.compose("stop", "nats")
	harness.Eventually(t, "two servers serve a turn", func() bool { return strings.Contains(d.command("ask", scenario.Question).Wait().Stdout, want) })
	d.expectApprovedWrite(client)
	d.parley("audit", "verify")
}

func (d *deployment) expectLink(start string) {
	d.t.Helper()
	if said := d.compose("logs", "--no-log-prefix", "link") + "\n"; !strings.Contains(said, "Open "+start) {
		d.t.Errorf("the stack printed %q, want a link that starts with %q", said, start)
	}
}

// expectApprovedWrite has an outside caller's turn write a file, once a person agrees.
func (d *deployment) expectApprovedWrite(client scenario.Client) {
	d.t.Helper()
	call := harness.Spawn(d.t, exec.Command("node", scenario.Path("interop", "client.mjs"), d.url+"/api/mcp", client.Token, "ask_assistant", `{"message":"`+errand+`"}`))
	var waiting []struct {
		ID string `json:"id"`
	}
	harness.Eventually(d.t, "the write waits for a person", func() bool {
		return json.Unmarshal([]byte(d.parley("approvals", "list", "--json")), &waiting) == nil && len(waiting) > 0
	})
	written := func() bool {
		return strings.Contains(d.compose("exec", "-T", rpc.MCPHost, "ls", path.Dir(errandFile)), path.Base(errandFile))
	}
	if written() {
		d.t.Error("the file was written before its approval")
	}
	d.parley("approvals", "approve", waiting[0].ID)
	if reply := call.Output(); !strings.Contains(reply, "Successfully wrote") || !written() {
		d.t.Errorf("after the approval the client got %s, and the file is there: %v", reply, written())
	}
}

func (d *deployment) expectAnswer(question, want string) {
	d.t.Helper()
	type server struct {
		State string `json:"state"`
	}
	harness.Eventually(d.t, "the server has started", func() bool {
		var servers []server
		return json.Unmarshal([]byte(d.parley("mcp", "list", "--json")), &servers) == nil && servers[0].State != "starting"
	})
	if got := d.parley("ask", question); got != want {
		d.t.Fatalf("parley ask printed %q, want %q; the servers:\n%s", got, want, d.parley("mcp", "list"))
	}
}

func (d *deployment) expectEditableBy(owner int, names ...string) {
	for _, name := range names {
		info, err := os.Stat(filepath.Join(d.dir, "config", name))
		if err != nil {
			d.t.Fatal(err)
		}
		if uid := info.Sys().(*syscall.Stat_t).Uid; int(uid) != owner {
			d.t.Errorf("%s belongs to %d, and its folder to %d", name, uid, owner)
		}
	}
}

// onTheBridge relays to a loopback server from where containers find this
// machine, and returns the address that they use.
func onTheBridge(t *testing.T, loopback string) string {
	target, err := url.Parse(loopback)
	if err != nil {
		t.Fatal(err)
	}
	gateway := run(t, "", "docker", "network", "inspect", "bridge", "--format", "{{(index .IPAM.Config 0).Gateway}}")
	listener, err := net.Listen("tcp", net.JoinHostPort(gateway, "0"))
	if err != nil {
		t.Fatalf("the Docker engine must run on this machine: %v", err)
	}
	relay := &httptest.Server{Listener: listener, Config: &http.Server{Handler: httputil.NewSingleHostReverseProxy(target)}}
	relay.Start()
	t.Cleanup(relay.Close)
	return fmt.Sprintf("http://host.docker.internal:%d", listener.Addr().(*net.TCPAddr).Port)
}
