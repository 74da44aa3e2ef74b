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
	"path/filepath"
	"syscall"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/parley-agents/parley/pkg/model/modeltest"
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

func TestComposeUp(t *testing.T) {
	fake, content := modeltest.New(t, scenario.Model("/srv/docs/note.txt")), rand.Text()
	d := newDeployment(t, "ANTHROPIC_API_KEY="+modeltest.Key+"\nANTHROPIC_BASE_URL="+onTheBridge(t, fake.URL))
	d.write("compose.override.yaml", fmt.Sprintf(override, scenario.Path("node_modules")))
	d.write("docs/note.txt", content)
	run(t, d.dir, "chmod", "-R", "a+rX", "docs")
	owner := d.giveAway()
	d.up()

	d.parley("mcp", "add", "filesystem", "--", "npx", "--offline", "-y", "@modelcontextprotocol/server-filesystem", "/srv/docs")
	want := scenario.Answer(content)
	d.expectAnswer(scenario.Question, want)
	client := scenario.Client{URL: d.url, Token: scenario.Publish(d.parley)}
	first := client.Ask(t, scenario.Question, "")
	first.Expect(t, want)
	if got := (scenario.Client{URL: d.url}).Ask(t, scenario.Question, ""); got.Status != http.StatusUnauthorized {
		t.Errorf("with no token the client got %+v", got)
	}

	d.expectEditableBy(owner, "mcp.json", "config.yaml", "agents/assistant/agent.json5")
	d.expectKeptApart(owner, modeltest.Key)
	d.expectAuditRecords()

	// Tokens, threads and the audit chain outlive the containers.
	d.compose("down")
	d.up()
	client.Ask(t, scenario.FollowUp, first.Result.Structured.ThreadID).Expect(t, want)
	d.expectAnswer(scenario.Question, want)
	d.parley("audit", "verify")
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
