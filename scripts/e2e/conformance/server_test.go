//go:build interop

package conformance_test

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/parley-agents/parley/scripts/e2e/harness"
)

const (
	fixture = "github.com/modelcontextprotocol/go-sdk/conformance/everything-server"
	prefix  = "mcp__fixture_"

	needsSession = "the server must send the client a request in mid-call, and get the answer on another connection: that takes a session"
)

func TestEveryRequiredServerScenarioThroughRepublishing(t *testing.T) {
	suite, front := installed(t, "conformance"), republishFixture(t)
	for revision, want := range map[string]struct {
		passed   int
		excepted map[string]string
	}{
		"2026-07-28": {passed: 37},
		"2025-11-25": {26, map[string]string{
			"tools-call-sampling": needsSession, "tools-call-elicitation": needsSession,
			"elicitation-sep1034-defaults": needsSession, "elicitation-sep1330-enums": needsSession,
		}},
	} {
		t.Run(revision, func(t *testing.T) {
			cmd := exec.CommandContext(t.Context(), suite, "server", "--url", front, "--requirements", revision)
			cmd.Dir = t.TempDir()
			out, _ := cmd.CombinedOutput() // it fails for the exceptions
			required, passed := requiredOf(t, revision), 0
			for _, name := range required {
				ok, reason := bytes.Contains(out, []byte("\n✓ "+name+": ")), want.excepted[name]
				if ok {
					passed++
				}
				if ok == (reason != "") {
					t.Errorf("%s: passed is %v, and the reason to fail is %q", name, ok, reason)
				}
			}
			if t.Failed() || passed != want.passed {
				t.Fatalf("%d of %d passed, want %d:\n%s", passed, len(required), want.passed, out)
			}
		})
	}
}

// requiredOf reads the suite's own list of the server scenarios that a revision requires.
func requiredOf(t *testing.T, revision string) (names []string) {
	text, err := os.ReadFile(filepath.Join("..", "node_modules", "@modelcontextprotocol", "conformance", "requirements", revision+".yaml"))
	if err != nil {
		t.Fatal(err)
	}
	_, rest, _ := strings.Cut(string(text), "\nserver:")
	list, _, _ := strings.Cut(rest, "\nclient:")
	for _, match := range regexp.MustCompile(`(?m)^  - (\S+)`).FindAllStringSubmatch(list, -1) {
		names = append(names, match[1])
	}
	return names
}

// republishFixture returns the address of a door that re-publishes the SDK's fixture server.
func republishFixture(t *testing.T) string {
	upstream := harness.FreeAddress(t)
	harness.Spawn(t, exec.Command(harness.Binary(t, fixture), "-http", upstream))
	harness.Eventually(t, "the fixture listens", func() bool {
		conn, err := net.Dial("tcp", upstream)
		return err == nil && conn.Close() == nil
	})
	s := harness.New(t, harness.Single)
	s.Write("mcp.json", fmt.Sprintf(`{"mcpServers": {"fixture": {"url": "http://%s/mcp", "readOnly": ["*"]}}}`, upstream))
	s.Write("config.yaml", "external_access: {mcp: {enabled: true}, servers: [fixture], rate_limit: {per_minute: 0}}")
	s.Start().Must("tools", "list")
	door, err := url.Parse(s.URL)
	if err != nil {
		t.Fatal(err)
	}
	front := httptest.NewServer(namingProxy(door, s.Must("tokens", "mint", "--label", "suite", "--server", "fixture")))
	t.Cleanup(front.Close)
	return front.URL + "/api/mcp"
}

// namingProxy adds the token, and maps the suite's names for tools to the
// catalog's and back. All else passes as it is, the Host too.
func namingProxy(door *url.URL, token string) http.Handler {
	toolName := regexp.MustCompile(`("name":\s*")(test_|json_schema_)`)
	return &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(door)
			r.Out.Host = r.In.Host
			r.Out.Header.Set("Authorization", "Bearer "+token)
			body, _ := io.ReadAll(r.In.Body) // the door refuses one that is cut short
			if bytes.Contains(body, []byte(`"tools/call"`)) {
				body = toolName.ReplaceAll(body, []byte("${1}"+prefix+"${2}"))
				if name := r.In.Header.Get("Mcp-Name"); strings.HasPrefix(name, "test_") || strings.HasPrefix(name, "json_schema_") {
					r.Out.Header.Set("Mcp-Name", prefix+name)
				}
			}
			r.Out.Body, r.Out.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		},
		ModifyResponse: func(resp *http.Response) error {
			if resp.Header.Get("Content-Type") != "application/json" {
				return nil
			}
			defer resp.Body.Close()
			body, err := io.ReadAll(resp.Body)
			resp.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte(`"name":"`+prefix), []byte(`"name":"`))))
			resp.Header.Del("Content-Length")
			return err
		},
	}
}
