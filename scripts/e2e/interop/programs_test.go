//go:build interop

// Package interop tests Parley against programs that others wrote. It needs
// Node and PostgreSQL, and `make test-interop` installs the rest.
package interop

import (
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/parley-agents/parley/scripts/e2e/harness"
	"github.com/parley-agents/parley/scripts/e2e/interop/scenario"
)

// server is an entry of mcp.json.
type server struct {
	Command  string            `json:"command,omitempty"`
	Args     []string          `json:"args,omitempty"`
	Env      map[string]string `json:"env,omitempty"`
	Cwd      string            `json:"cwd,omitempty"`
	URL      string            `json:"url,omitempty"`
	ReadOnly []string          `json:"readOnly,omitempty"`
}

func useServer(t *testing.T, s *harness.Stack, name string, entry server) {
	data, err := json.Marshal(map[string]map[string]server{"mcpServers": {name: entry}})
	if err != nil {
		t.Fatal(err)
	}
	s.Write("mcp.json", string(data))
}

// awaitServer returns once the only server is ready, however slow the machine.
func awaitServer(t *testing.T, s *harness.Stack) {
	t.Helper()
	type row struct {
		State string `json:"state"`
		Error string `json:"error"`
	}
	harness.Eventually(t, "the server is ready", func() bool {
		rows := harness.List[row](s, "mcp", "list")
		if len(rows) != 1 || rows[0].State != "starting" && rows[0].State != "ready" {
			t.Fatalf("parley mcp list: %+v", rows)
		}
		return rows[0].State == "ready"
	})
}

// installed is the path of a program from package.json.
func installed(t *testing.T, name string) string {
	t.Helper()
	path := scenario.Path("node_modules", ".bin", name)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v; `make test-interop` installs it", err)
	}
	return path
}

// npx starts a reference server as people do. It finds the pinned copy, and never the network.
func npx(name string, args ...string) server {
	return server{
		Command: "npx", Args: append([]string{"-y", "@modelcontextprotocol/server-" + name}, args...),
		Cwd: scenario.Path(), Env: map[string]string{"npm_config_offline": "true", "npm_config_update_notifier": "false"},
	}
}

// serve starts cmd, and returns once it listens on address.
func serve(t *testing.T, cmd *exec.Cmd, address string) {
	t.Helper()
	p := harness.Spawn(t, cmd)
	harness.Eventually(t, cmd.String()+" listens", func() bool {
		select {
		case <-p.Done():
			t.Fatalf("%v has ended:\n%s%s", cmd, &p.Stdout, &p.Stderr)
		default:
		}
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
}

func freePort(t *testing.T) (address, port string) {
	address = harness.FreeAddress(t)
	_, port, _ = strings.Cut(address, ":")
	return address, port
}

func expect(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("want %q in:\n%s", want, got)
		}
	}
}

// bothCommands calls a tool with `parley tools call`, and then as the offline model of `parley ask`.
func bothCommands(t *testing.T, s *harness.Stack, tool, arguments string, wants ...string) {
	t.Helper()
	expect(t, s.Must("tools", "call", tool, arguments), wants...)
	expect(t, s.Must("ask", tool+" "+arguments), wants...)
}

// waiting is a row of `parley approvals list`.
type waiting struct {
	ID       string `json:"id"`
	Tool     string `json:"tool"`
	Kind     string `json:"kind"`
	Question struct {
		Message string `json:"message"`
	} `json:"question"`
}

// awaitWaiting returns the one thing of a kind that ask has come to wait for.
func awaitWaiting(t *testing.T, s *harness.Stack, ask *harness.Process, kind string) waiting {
	t.Helper()
	var rows []waiting
	harness.Eventually(t, "a person's "+kind+" waits", func() bool {
		select {
		case <-ask.Done():
			t.Fatalf("parley ask did not wait:\n%s%s", &ask.Stdout, &ask.Stderr)
		default:
		}
		rows = harness.List[waiting](s, "approvals", "list")
		return len(rows) == 1 && rows[0].Kind == kind
	})
	return rows[0]
}

func get(t *testing.T, url string) string {
	t.Helper()
	resp, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(body)
}
