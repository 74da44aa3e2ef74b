package scenarios

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	"github.com/parley-agents/parley/pkg/mcpoauth/oauthtest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

type mcpServer struct {
	Name     string   `json:"name"`
	State    string   `json:"state"`
	Tools    int      `json:"tools"`
	Error    string   `json:"error"`
	Project  string   `json:"project"`
	Revision string   `json:"revision"`
	Tokens   int      `json:"tool_tokens"`
	Repairs  []string `json:"repairs"`
	Stderr   string   `json:"stderr"`
	Advice   []string `json:"advice"`
}

// mcpServer is the zero value for a server that is not listed.
func (w *world) mcpServer(name string) mcpServer {
	for _, s := range harness.List[mcpServer](w.Stack, "mcp", "list") {
		if s.Name == name {
			return s
		}
	}
	return mcpServer{}
}

func (w *world) mcpAwait(name, state string) (s mcpServer) {
	w.t.Helper()
	harness.Eventually(w.t, name+" is "+state, func() bool { s = w.mcpServer(name); return s.State == state })
	return s
}

// mcpScript writes a shell script that runs some commands and then the fake tool.
func (w *world) mcpScript(path, first string) {
	harness.WriteFile(w.t, path, fmt.Sprintf("%s\nexec '%s' unused\n", first, harness.Binary(w.t, harness.FakeTool)))
}

func mcpFile(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	equal(t, err, nil)
	return string(data)
}

func TestMCPServersAreAddedExaminedAndRestarted(t *testing.T) {
	w := start(t, options{})
	w.mcpScript(filepath.Join(w.Dir, "server.sh"), "echo '{ a banner'; echo warming up >&2")
	w.Must("mcp", "add", "noisy", "--", "sh", "server.sh")
	w.Must("mcp", "add", "absent", "--", "no-such-command")
	equal(t, w.mcpAwait("noisy", "ready").Tools, 3)
	contains(t, w.mcpAwait("absent", "failed").Error, `"no-such-command" was not found`)

	doctor := w.Run("mcp", "doctor", "--json")
	var found []mcpServer
	equal(t, json.Unmarshal([]byte(doctor.Stdout), &found), nil)
	equal(t, doctor.Code, 1)
	contains(t, doctor.Stderr, "1 of 3 servers cannot be used")
	absent, noisy := found[0], found[2]
	contains(t, fmt.Sprint(absent.Advice), "parley mcp restart absent")
	contains(t, fmt.Sprint(noisy.Repairs), "text that is not MCP")
	equal(t, noisy.Stderr, "warming up")
	equal(t, noisy.Tokens > 0, true)
	contains(t, w.Must("mcp", "doctor", "noisy"), "MCP 2026-07-28 over stdio")

	w.Must("mcp", "restart", "noisy")
	equal(t, strings.Count(w.Must("mcp", "logs", "noisy"), "{ a banner"), 2)
	equal(t, strings.Count(w.Must("mcp", "logs", "noisy", "-n", "1"), "\n"), 0)
	w.fails("was not found", "mcp", "restart", "absent")
	w.fails("absent, fake, noisy", "mcp", "logs", "nosy")
	w.fails("local command", "mcp", "login", "noisy")

	w.Must("mcp", "remove", "absent")
	w.Must("mcp", "doctor")
}

func TestMCPServersOfAProjectRunOnlyAsTrusted(t *testing.T) {
	w := start(t, options{})
	file := filepath.Join(w.Dir, ".parley", "mcp.json")
	w.mcpScript(filepath.Join(w.Dir, "server.sh"), "touch ran")
	harness.WriteFile(t, file, `{"mcpServers": {"fake": {"command": "sh", "args": ["server.sh"]}}}`)
	contains(t, w.Run("mcp", "doctor").Stderr, "parley mcp trust")
	equal(t, w.mcpServer("fake").Project, "")
	_, err := os.Stat(filepath.Join(w.Dir, "ran"))
	equal(t, os.IsNotExist(err), true)

	w.Must("mcp", "trust")
	equal(t, w.mcpAwait("fake", "ready").Project != "", true)

	w.Dir = filepath.Join(w.Dir, "tools")
	w.mcpScript(filepath.Join(w.Dir, "other.sh"), "")
	w.Must("mcp", "add", "--project", "other", "--", "sh", "./other.sh")
	w.mcpAwait("other", "ready")
	contains(t, mcpFile(t, file), `"cwd": "tools"`)

	harness.WriteFile(t, file, mcpFile(t, file)+"// changed\n")
	equal(t, w.mcpServer("other").Name, "")
}

func TestMCPImportMovesSecretsToTheVault(t *testing.T) {
	w := start(t, options{})
	home, script := t.TempDir(), filepath.Join(w.Dir, "server.sh")
	w.Env = append(w.Env, "HOME="+home)
	w.mcpScript(script, `[ "$API_TOKEN" = open-sesame ] || exit 1`)
	source := fmt.Sprintf(`{"mcpServers": {"keyed": {"command": "sh", "args": [%q], "env": {"API_TOKEN": "open-sesame"}}}}`, script)
	harness.WriteFile(t, filepath.Join(home, ".cursor", "mcp.json"), source)

	contains(t, w.Must("mcp", "import", "--dry-run"), "would be added")
	equal(t, w.mcpServer("keyed").Name, "")
	equal(t, w.Must("vault", "list", "--json"), "[]")

	contains(t, w.Must("mcp", "import"), "MCP_KEYED_API_TOKEN")
	w.mcpAwait("keyed", "ready")
	equal(t, strings.Contains(mcpFile(t, filepath.Join(w.Home, "mcp.json")), "open-sesame"), false)
	equal(t, mcpFile(t, filepath.Join(home, ".cursor", "mcp.json")), source)
	contains(t, w.Must("mcp", "import"), "already there")
}

// mcpProtected adds the server "tracker", which wants a sign-in.
func (w *world) mcpProtected() {
	server := mcp.NewServer(&mcp.Implementation{Name: "tracker", Version: "1"}, nil)
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true})
	provider := oauthtest.NewProvider(w.t, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Method") == "subscriptions/listen" {
			http.NotFound(rw, r) // a stream would keep the provider from closing
		} else {
			handler.ServeHTTP(rw, r)
		}
	}))
	w.Must("mcp", "add", "tracker", "--url", provider.URL)
	contains(w.t, w.mcpAwait("tracker", "needs-login").Error, "parley mcp login tracker")
}

// mcpLogin signs in. The person follows the link, and deliver takes the address that it ends on.
func (w *world) mcpLogin(deliver func(terminal *os.File, address string)) {
	stdin, terminal, err := os.Pipe()
	equal(w.t, err, nil)
	defer stdin.Close()
	defer terminal.Close()
	cmd := w.Command("mcp", "login", "tracker")
	cmd.Stdin = stdin
	login, link := harness.Spawn(w.t, cmd), regexp.MustCompile(`(http://\S+/authorize\S+)\n`)
	harness.Eventually(w.t, "the link is printed", func() bool { return link.MatchString(login.Stderr.String()) })
	address, err := oauthtest.Browse(w.t.Context(), link.FindStringSubmatch(login.Stderr.String())[1])
	equal(w.t, err, nil)
	deliver(terminal, address)
	login.Output()
	contains(w.t, login.Stderr.String(), "tracker is ready")
}

func TestMCPLoginByCallbackAndByPasting(t *testing.T) {
	w := start(t, options{})
	w.mcpProtected()
	w.mcpLogin(func(_ *os.File, address string) {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
		equal(t, err, nil)
		resp, err := http.DefaultClient.Do(req)
		equal(t, err, nil)
		defer resp.Body.Close()
		equal(t, resp.StatusCode, http.StatusOK)
	})
	w.Must("mcp", "logout", "tracker")
	equal(t, w.mcpServer("tracker").State, "needs-login")

	w.mcpLogin(func(terminal *os.File, address string) { fmt.Fprintf(terminal, "something else\n '%s'\n", address) })
	w.Crash()
	w.mcpAwait("tracker", "ready")
}

func TestMCPLoginReachesEveryReplica(t *testing.T) {
	w := start(t, options{mode: harness.Split})
	h := &hosts{world: w}
	one, other := h.two()
	w.mcpProtected()
	w.mcpLogin(func(terminal *os.File, address string) { fmt.Fprintln(terminal, address) })
	for _, replica := range []*host{one, other} {
		harness.Eventually(t, replica.address+" lists it as signed in", func() bool {
			return slices.ContainsFunc(replica.servers(), func(s *mcphostv1.Server) bool { return s.GetName() == "tracker" && s.GetSignedIn() })
		})
	}
}
