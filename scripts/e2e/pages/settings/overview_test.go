package settings

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/scripts/e2e/dashboardtest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func TestOverviewLeadsFromNoKeyToAFirstChat(t *testing.T) {
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		s := prepare(t, mode).Start()
		admin := dashboardtest.Admin(t, s)
		form := overviewShows(t, admin, "Add a model's key", "No model has been used", "agent-runtime is ready").Form("/config/models/key")

		form.Set("key", "two words")
		admin.Submit("/config/models/key", form).Want(http.StatusBadRequest, "the key alone")
		form.Set("key", " "+modeltest.Key+"\r\n")
		admin.Submit("/config/models/key", form).Want(http.StatusNoContent)
		overviewShows(t, admin, "Agents use anthropic:", "Open chat", "vault.set").Lacks(modeltest.Key)

		if reply := s.Must("ask", "<b>hello</b>"); reply != "Hello from the model." {
			t.Fatalf("reply = %q", reply)
		}
		overviewShows(t, admin, "<b>hello</b>", "and 12 output tokens").Lacks("Get started", "vault.read")
	})
}

func TestOverviewNamesWhatIsWrong(t *testing.T) {
	s := prepare(t, harness.Split)
	s.Write("mcp.json", `{"mcpServers": {"broken": {"command": "no-such-program"}}}`)
	admin := dashboardtest.Admin(t, s.Start())
	s.Write("config.yaml", "modles: {}\n")
	s.Must("mcp", "list")
	overviewShows(t, admin, "config.yaml:1", "modles", "broken")

	s.Processes[rpc.Audit].Kill()
	overviewShows(t, admin, "The service audit is down", "Its service did not answer", "vault is ready")
}

func TestMemberSeesOnlyTheirSections(t *testing.T) {
	s, _ := start(t)
	member := dashboardtest.Member(t, s, "support-lead", "assistant")
	if to := member.Get("/").Want(http.StatusSeeOther).Location(); to != "/chat" {
		t.Errorf("the overview leads a member to %q", to)
	}
	member.Get("/account").Want(http.StatusOK, "Chat", "Approvals").Lacks(`href="/config"`, `href="/agents"`, `href="/audit"`)
	member.Get("/nowhere").Want(http.StatusNotFound, "no such page")
	member.Get("/account?a=%ff").Want(http.StatusBadRequest, "UTF-8")
}

func TestStreamTellsOfChangesUntilTheSignInEnds(t *testing.T) {
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		s := prepare(t, mode).Start()
		admin := dashboardtest.Admin(t, s)
		events := admin.Events("/events?topic=vault")
		s.Pipe(modeltest.Key, "models", "login", "anthropic")
		events.Until("changed", "vault")
		s.Must("doors", "open", "mcp")
		events.Until("changed", "config")
		s.Go("ask", "write")
		if count := events.Until("swap", ">1<"); count.Target != "#waiting" {
			t.Errorf("the count goes to %q", count.Target)
		}
		overviewShows(t, admin, "Approvals 1 waiting", "Waiting for you")

		admin.Submit("/config/people/admin/signout", nil).Want(http.StatusNoContent)
		events.Until("reload", "")
		if event, open := events.Next(); open {
			t.Errorf("after the sign-in ended: %+v", event)
		}
		admin.Submit("/config/credentials/add", nil).Want(http.StatusUnauthorized, "sign-in has ended")
	})
}

func TestDashboardListenKeepsPagesOffThePublicAddress(t *testing.T) {
	s, private := prepare(t, harness.Single), harness.FreeAddress(t)
	s.Write("config.yaml", "dashboard: {listen: '"+private+"'}\n")
	admin := dashboardtest.Admin(t, s.Start())
	for _, path := range []string{"/", "/config", "/chat", "/events"} {
		admin.Get(path).Want(http.StatusNotFound)
	}
	admin.Post("/config/people", url.Values{"name": {"a"}}).Want(http.StatusNotFound)
	admin.Get("/assets/parley.css").Want(http.StatusOK)
	dashboardtest.Anonymous(t, s).Get("/signin").Want(http.StatusOK)

	admin.URL = "http://" + private
	overviewShows(t, admin, "Overview")
	admin.Submit("/config/people", url.Values{"name": {"support-lead"}}).Want(http.StatusOK, admin.URL+"/welcome/")
}

func TestRefreshOfOtherRegionsLooksForNoKey(t *testing.T) {
	_, admin := start(t)
	refresh := func(regions string) *dashboardtest.Page {
		return admin.Do(http.MethodGet, "/", nil, http.Header{"Parley-Refresh": {regions}})
	}
	refresh("problems,overview").Want(http.StatusOK, "Token use").Lacks("Get started")
	refresh("problems,setup").Want(http.StatusOK, "Get started")
}
