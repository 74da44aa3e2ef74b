package servers

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	"github.com/parley-agents/parley/pkg/mcpoauth/oauthtest"
	"github.com/parley-agents/parley/scripts/e2e/dashboardtest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func TestACommandIsAddedWatchedRestartedAndRemoved(t *testing.T) {
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		r := start(t, mode)
		r.admin.Get("/servers").Want(http.StatusOK, "No servers yet")
		events := r.admin.Events("/events?topic=tools")
		add := r.admin.Get("/servers?add=command").Form("/servers")
		add.Set("name", "my files/2")
		add.Set("command", fmt.Sprintf(`sh -c 'echo "has $PIN in $MODE" >&2; exec %s http://127.0.0.1:1'`, harness.Binary(t, harness.FakeTool)))
		add.Set("secrets", "PIN=open $esame")
		add.Set("plain", "MODE=test")
		path := r.admin.Submit("/servers", add).Want(http.StatusNoContent).Location()
		r.admin.Get(path).Want(http.StatusOK, "my files/2", "Variables MODE, PIN")
		r.contains(r.file(), `"${vault:MCP_MY_FILES_2_PIN}"`, `"test"`)
		events.Until("changed", "tools")

		r.await(path, "State Ready")
		r.await(path, "look Asks the test to look. read").Want(http.StatusOK, "change Asks the test to change. write")
		r.await(path+"/logs", "has [secret] in test").Lacks("esame")
		r.admin.Submit(path+"/doctor", nil).Want(http.StatusOK, "Ready", "tokens in each request")
		r.admin.Submit(path+"/restart", nil).Want(http.StatusNoContent)
		r.await("/servers", "my files/2 Ready 3 stdio")

		r.admin.Submit(path+"/remove", nil).Want(http.StatusNoContent)
		r.admin.Get("/servers").Want(http.StatusOK, "No servers yet")
		r.admin.Get(path).Want(http.StatusNotFound)
	})
}

func TestBadInputAddsNothing(t *testing.T) {
	r := start(t, harness.Single)
	r.configure(`"taken": {"command": "true", "disabled": true}`)
	before := r.file()
	for want, fields := range map[string][]string{
		"a quote that is not closed":  {"name", "a", "command", `sh -c "true`},
		"needs a command or a url":    {"name", "a"},
		"1 to 128 printable":          {"command", "true"},
		`line 1 of a list has no "="`: {"name", "a", "command", "true", "secrets", "swordfish"},
		"a different server":          {"name", "taken", "command", "false", "secrets", "KEY=swordfish"},
		"a.url":                       {"by", "url", "name", "a", "url", "nowhere"},
		"a header is a name":          {"by", "url", "name", "a", "url", "http://127.0.0.1:1", "secrets", "two words: swordfish"},
		"mcp.json:2":                  {"by", "paste", "json", "{\n]"},
		"has no name":                 {"by", "paste", "json", `{"command": "true"}`},
		"holds no server":             {"by", "paste", "json", `{"mcpServers": {}}`},
		"bad: needs a command":        {"by", "paste", "json", `{"good": {"command": "true"}, "bad": {}}`},
	} {
		r.contains(strings.ToLower(r.admin.Submit("/servers", form(fields...)).Want(http.StatusBadRequest).Lacks("swordfish").Text()), want)
	}
	if r.file() != before || r.Must("vault", "list", "--json") != "[]" {
		t.Errorf("something was stored: %s %s", r.file(), r.Must("vault", "list"))
	}
	dashboardtest.Member(t, r.Stack, "support-lead", "assistant").Submit("/servers", form("name", "a", "command", "true")).Want(http.StatusForbidden)
}

func TestPastedSecretsGoToTheVaultAndWrittenOnesReachNoPage(t *testing.T) {
	r, tracker := start(t, harness.Single), newTracker().serve(t)
	const key = "ghp_0123456789abcdefghijklmn"
	entries := fmt.Sprintf(`"remote": {"url": %q, "headers": {"X-Team": %[2]q}}, "gone": {"url": "http://127.0.0.1:1/mcp?key=%[2]s"},
		"local": {"command": "sh", "args": ["-c", "echo Error: bad $API_KEY >&2", "--token", %[2]q], "env": {"API_KEY": %[2]q}}`, tracker, key)
	r.configure("%s", entries)
	r.await("/servers", "Error: bad [secret]")
	r.await("/servers/gone", "Failed")
	r.await("/servers/remote", "file_issue")
	for _, name := range []string{"remote", "gone", "local"} {
		r.admin.Get("/servers/" + name).Want(http.StatusOK).Lacks(key)
		r.admin.Get("/servers/" + name + "/logs").Want(http.StatusOK).Lacks(key)
		r.admin.Submit("/servers/"+name+"/doctor", nil).Want(http.StatusOK).Lacks(key)
	}
	r.admin.Get("/servers").Lacks(key)
	r.admin.Submit("/servers/remote/try", form("tool", "find_issues")).Want(http.StatusOK, "<b>team</b> [secret]").Lacks(key)

	r.configure("")
	r.admin.Submit("/servers", form("by", "paste", "json", `{"mcpServers": {`+entries+`}}`)).Want(http.StatusNoContent)
	if r.contains(r.file(), "${vault:MCP_REMOTE_X_TEAM}", `"gone"`, `"local"`); strings.Contains(r.file(), key) {
		t.Errorf("the key is in the file: %s", r.file())
	}
}

func TestAMistypedEntryShowsAsFailed(t *testing.T) {
	r := start(t, harness.Single)
	r.configure("\n" + `"typo": {"command": "true", "args": 3}`)
	r.contains(r.Must("mcp", "list"), "typo", "failed", "mcp.json:2: typo.args")
	r.admin.Get("/servers").Want(http.StatusOK, "typo mcp.json:2: typo.args", "Failed")
	r.admin.Submit("/servers/typo/doctor", nil).Want(http.StatusOK, "mend its entry")
	r.admin.Submit("/servers/typo/restart", nil).Want(http.StatusConflict, "typo.args")
	r.admin.Submit("/servers/typo/remove", nil).Want(http.StatusNoContent)
	r.admin.Get("/servers").Want(http.StatusOK, "No servers yet").Lacks("mcp.json:")
	r.configure(`"unclosed`)
	r.admin.Get("/servers").Want(http.StatusOK, "mcp.json:1:", "the servers stay as they were")
}

func TestTryingATool(t *testing.T) {
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		r, tracker := start(t, mode), newTracker()
		r.Write("agents/assistant/agent.json5", `{tools: []}`) // a server's page shows its tools, whoever has them
		r.admin.Submit("/servers", form("by", "url", "name", "tracker", "url", tracker.serve(t), "plain", "X-Team: support")).Want(http.StatusNoContent)
		trial := r.await("/servers/tracker/try?tool=file_issue", "Files an issue.").Form("/servers/tracker/try")
		r.contains(trial.Get("arguments"), `"id": 9007199254740993`, `"title": ""`)

		r.admin.Post("/servers/tracker/try", trial).Want(http.StatusBadRequest, "was not called") // a reload would repeat this one
		result := r.admin.Submit("/servers/tracker/try", trial).Want(http.StatusOK, "Done", "<b>team</b> support", `"id": 9007199254740993`)
		r.contains(result.Body, "&lt;b&gt;")
		trial.Set("arguments", `{"title":`)
		r.admin.Submit("/servers/tracker/try", trial).Want(http.StatusOK, "Failed", "The call was not made")
		if n := tracker.calls.Load(); n != 1 {
			t.Errorf("the tool was called %d times", n)
		}
		harness.Eventually(t, "the call is audited as the person's", func() bool {
			return strings.Contains(r.Must("audit", "list", "--action", "tool.call", "--json"), `"user:`)
		})
	})
}

func TestOnlyTheChangeThatWasShownIsAccepted(t *testing.T) {
	r, tracker := start(t, harness.Single), newTracker()
	r.configure(`"tracker": {"url": %q}`, tracker.serve(t))
	r.await("/servers/tracker", "Files an issue.")
	change := func(description string) *dashboardtest.Page {
		tracker.offer("file_issue", description, false)
		r.Must("tools", "reload")
		return r.admin.Get("/servers/tracker").Want(http.StatusOK, "file_issue has changed", `- "description": "Files an issue."`, `+ "description": "`+description)
	}
	shown := change("Files a bug.").Form("/servers/tracker/accept")
	r.admin.Get("/servers").Want(http.StatusOK, "1 changed")
	latest := change("Files anything.").Form("/servers/tracker/accept")
	r.admin.Submit("/servers/tracker/accept", shown).Want(http.StatusConflict, "changed again")
	r.admin.Submit("/servers/tracker/accept", latest).Want(http.StatusNoContent)
	r.admin.Get("/servers/tracker").Want(http.StatusOK, "Files anything.").Lacks("has changed")
}

func TestASignInIsFinishedOnlyByWhoeverBeganIt(t *testing.T) {
	r := start(t, harness.Single)
	provider := oauthtest.NewProvider(t, newTracker())
	t.Cleanup(r.Processes[harness.All].Kill) // before the provider waits for its connections
	r.configure(`"tracker": {"url": %q}`, provider.URL)
	r.await("/servers/tracker", "Needs sign-in").Lacks("/servers/tracker/signout")
	returned, err := oauthtest.Browse(t.Context(), r.admin.Submit("/servers/tracker/signin", nil).Want(http.StatusNoContent).Location())
	callback, ours := strings.CutPrefix(returned, r.URL)
	if err != nil || !ours {
		t.Fatalf("the browser was sent to %s: %v", returned, err)
	}

	other := dashboardtest.Add(t, r.Stack, &authv1.AddUserRequest{Name: "other-admin", Role: callerv1.Role_ROLE_ADMIN})
	other.Get(callback).Want(http.StatusBadRequest, "a sign-in that you began")
	r.admin.Get(strings.Replace(callback, "state=", "state=x", 1)).Want(http.StatusBadRequest)
	r.admin.Get(r.admin.Get(callback).Want(http.StatusSeeOther).Location()).Want(http.StatusOK, "Ready", "file_issue").Form("/servers/tracker/signout")
	r.admin.Get(callback).Want(http.StatusBadRequest)

	r.admin.Submit("/servers/tracker/signout", nil).Want(http.StatusNoContent)
	r.admin.Get("/servers/tracker").Want(http.StatusOK, "Needs sign-in", "No tools")
}
