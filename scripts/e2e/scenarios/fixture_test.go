package scenarios

import (
	"archive/zip"
	"bytes"
	"flag"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/hashicorp/go-hclog"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/bus/embedded"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/pkg/oauthwire/signintest"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/scripts/e2e/dashboardtest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

// Each folder here was made by one release, and every later one must open it. It
// has that release's home, its backup of that home, and a token for its doors.
// All of its keys and passwords are for this test alone.
const (
	releases    = "testdata/releases"
	thisRelease = "0.1"
	// The audit trail names the home, so a fixture is made in one that says nothing.
	neutralHome = "/tmp/parley-fixture"
)

var update = flag.Bool("update", false, "make this release's data folder anew; never do so once it is released")

// The longest lifetimes that there are keep the fixture from running out.
const lasting = "approvals: {expire_hours: 876000}\nexternal_access: {mcp: {enabled: true}, token_ttl_days: 36500}\n"

// fixtureWorld gives the fake tool's place in variables, so that mcp.json stays as it is.
func fixtureWorld(t *testing.T) *world {
	w := &world{t: t, model: modeltest.New(t, obey), Stack: harness.New(t, harness.Single)}
	w.tool = w.UseTool(looksAtLength)
	var file struct {
		Servers map[string]struct {
			Command string   `json:"command"`
			Args    []string `json:"args"`
		} `json:"mcpServers"`
	}
	equal(t, json.Unmarshal([]byte(w.file("mcp.json")), &file), nil)
	w.Env = append(w.Env, "FAKE_TOOL="+file.Servers["fake"].Command, "FAKE_TOOL_URL="+file.Servers["fake"].Args[0])
	equal(t, os.RemoveAll(w.Home), nil)
	return w
}

func TestEveryReleasesDataOpens(t *testing.T) {
	if *update {
		makeFixture(t, filepath.Join(releases, thisRelease))
	}
	t.Parallel()
	found, err := os.ReadDir(releases)
	if len(found) == 0 {
		t.Fatalf("no release has left its data: %v", err)
	}
	for _, release := range found {
		dir, err := filepath.Abs(filepath.Join(releases, release.Name()))
		equal(t, err, nil)
		t.Run(release.Name()+"/home", func(t *testing.T) {
			w := fixtureWorld(t)
			home, err := zip.OpenReader(filepath.Join(dir, "home.zip"))
			equal(t, err, nil)
			defer home.Close()
			equal(t, os.CopyFS(w.Home, home), nil)
			w.checkFixture(dir)
		})
		t.Run(release.Name()+"/backup", func(t *testing.T) {
			w := fixtureWorld(t)
			w.Must("restore", filepath.Join(dir, "backup.zip"))
			w.checkFixture(dir)
		})
	}
}

func (w *world) checkFixture(dir string) {
	t := w.t
	w.configure(lasting)
	w.Start()
	w.Must("audit", "verify")
	w.audited("vault.set", 1)
	equal(t, len(w.listedThreads()), 4)
	equal(t, w.Must("ask", "--thread", "talk", "three"), "heard one, two, three")
	w.requireLongResult()

	w.Must("approvals", "approve", w.awaited().ID)
	harness.Eventually(t, "the parked turn ends", func() bool {
		return strings.Contains(w.Must("threads", "show", "parked"), `did {"n":9007199254740993}`)
	})
	equal(t, fmt.Sprint(w.tool.Calls()), `[{change {"n":9007199254740993}}]`)

	token, err := os.ReadFile(filepath.Join(dir, "token"))
	equal(t, err, nil)
	equal(t, w.connect(string(token)).ask("assistant", "theirs", "again"), "heard from outside, again")
	contains(t, w.Must("vault", "rotate")+w.Must("vault", "list"), "EXAMPLE_KEY") // rotating decrypts it
	contains(t, w.Must("clients", "list"), "Example client")
	equal(t, w.file("agents/assistant/workspace/notes.txt"), "noted")
	person := dashboardtest.Anonymous(t, w.Stack)
	person.Post("/signin", url.Values{"name": {"admin"}, "password": {dashboardtest.Password}})
	person.Get("/config/people").Want(200, "admin")
	w.Must("audit", "verify")
}

func makeFixture(t *testing.T, dir string) {
	w := fixtureWorld(t)
	w.Home, w.Dir = neutralHome, neutralHome
	equal(t, os.Mkdir(w.Home, 0o700), nil)
	defer os.RemoveAll(w.Home)
	w.configure(lasting)
	w.agent("assistant", published("", harness.Look))
	w.Write("mcp.json", `{"mcpServers": {"fake": {"command": "${FAKE_TOOL}", "args": ["${FAKE_TOOL_URL}"]}}}`)
	w.Write("agents/assistant/workspace/notes.txt", "noted")
	w.Start()

	token := w.partnerToken()
	w.Pipe("an example", "vault", "set", "EXAMPLE_KEY")
	dashboardtest.Admin(t, w.Stack)
	w.signIn(signintest.Registered(t, w.URL, "Example client"), w.URL+"/api/mcp")
	w.halt(harness.All)
	w.prolongClients()
	w.Start()
	w.Must("ask", "--thread", "talk", "one")
	w.Must("ask", "--thread", "talk", "two")
	w.Must("ask", "--thread", "large", call(harness.Look, `{}`))
	w.connect(token).ask("assistant", "theirs", "from outside")
	ask := w.Go("ask", "--thread", "parked", call(harness.Change, `{"n":9007199254740993}`))
	w.awaited()
	ask.Kill()
	w.Must("audit", "verify")

	harness.WriteFile(t, filepath.Join(dir, "token"), token)
	backup, err := os.ReadFile(w.backUp("--with-key"))
	equal(t, err, nil)
	harness.WriteFile(t, filepath.Join(dir, "backup.zip"), string(backup))
	w.halt(harness.All)
	harness.WriteFile(t, filepath.Join(dir, "home.zip"), w.packHome())
}

// prolongClients keeps them from being forgotten for want of use, which no setting does.
func (w *world) prolongClients() {
	t := w.t
	server, err := embedded.Start(filepath.Join(w.Home, "data"), hclog.NewNullLogger())
	equal(t, err, nil)
	defer server.Stop()
	conn, err := server.Connect(rpc.Auth, hclog.NewNullLogger())
	equal(t, err, nil)
	defer conn.Close()
	clients := bus.NewTable[authv1.StoredClient](conn, "oauth_clients")
	for row, err := range clients.All(t.Context(), ">") {
		if equal(t, err, nil); row.Value.GetClient().GetExpires().AsTime().Before(time.Now().AddDate(50, 0, 0)) {
			row.Value.Client.Expires = timestamppb.New(time.Now().AddDate(100, 0, 0))
			_, err = clients.Put(t.Context(), row.Key, row.Value, row.Revision)
			equal(t, err, nil)
		}
	}
}

// packHome keeps the indexes, which a later release must cope with too.
func (w *world) packHome() string {
	t, home := w.t, os.DirFS(w.Home)
	equal(t, os.RemoveAll(filepath.Join(w.Home, "logs")), nil)
	equal(t, fs.WalkDir(home, ".", func(name string, entry fs.DirEntry, err error) error {
		for _, path := range []string{harness.Root(), filepath.Dir(t.TempDir()), harness.Binary(t, harness.FakeTool)} {
			if err == nil && !entry.IsDir() && strings.Contains(w.file(name), path) {
				return fmt.Errorf("%s names %s", name, path)
			}
		}
		return err
	}), nil)
	var packed bytes.Buffer
	out := zip.NewWriter(&packed)
	equal(t, out.AddFS(home), nil)
	equal(t, out.Close(), nil)
	return packed.String()
}
