package settings

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/scripts/e2e/dashboardtest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func TestCredentialsAreWrittenAndNeverShown(t *testing.T) {
	s := prepare(t, harness.Single)
	s.Write("config.yaml", "models: {default: anthropic, providers: {anthropic: {api_key: '${vault:team/KEY}'}}}\n")
	admin := dashboardtest.Admin(t, s.Start())
	admin.Get("/config").Want(http.StatusOK, "team/KEY", "Not set").Lacks("OPENAI_API_KEY")

	admin.Submit("/config/credentials/add", url.Values{"name": {"A=hunter2"}, "value": {"x"}}).Want(http.StatusBadRequest, "letters").Lacks("hunter2")
	admin.Submit("/config/credentials/add", url.Values{"name": {"team/KEY"}}).Want(http.StatusBadRequest, "empty")
	admin.Submit("/config/credentials/add", url.Values{"name": {"team/KEY"}, "value": {"the-first-value"}}).Want(http.StatusNoContent)
	admin.Submit("/config/credentials/add", url.Values{"name": {"team/KEY"}, "value": {"x"}}).Want(http.StatusBadRequest, "Replace")

	form := admin.Get("/config?set=team%2FKEY").Want(http.StatusOK, "New value for team/KEY").Lacks("the-first-value").Form("/config/credentials/set")
	form.Set("value", modeltest.Key+"\r\n")
	admin.Post("/config/credentials/set", form).Want(http.StatusSeeOther)
	if reply := s.Must("ask", "hello"); reply != "Hello from the model." {
		t.Errorf("with the replaced key, reply = %q", reply)
	}

	form = admin.Get("/config").Lacks(modeltest.Key, "Not set").Form("/config/credentials/remove")
	admin.Submit("/config/credentials/remove", form).Want(http.StatusNoContent)
	admin.Get("/config").Want(http.StatusOK, "Not set")
}

func TestDefaultModel(t *testing.T) {
	_, admin := start(t)
	choose := func(provider, model string) *dashboardtest.Page {
		return admin.Submit("/config/models/default", url.Values{"provider": {provider}, "model": {model}})
	}
	choose("nobody", "").Want(http.StatusBadRequest, "no such provider")
	choose("", "large").Want(http.StatusBadRequest, "Choose the provider")
	choose("anthropic", "large:2").Want(http.StatusNoContent)
	form := admin.Get("/config/models").Want(http.StatusOK, "Using anthropic:large:2", "ANTHROPIC_API_KEY").Form("/config/models/default")
	if got := form.Encode(); got != "model=large%3A2&provider=anthropic" {
		t.Errorf("the form holds %s", got)
	}
	overviewShows(t, admin, "The default model cannot be used", "Add a model's key")
	choose("", "").Want(http.StatusNoContent)
	admin.Get("/config/models").Want(http.StatusOK, "Using offline")
}

func TestExternalAccess(t *testing.T) {
	s := prepare(t, harness.Single)
	s.UseTool(nil)
	s.Write("config.yaml", "# Ours.\nremote_agents: {enabled: true}\n")
	s.Write("agents/support/agent.json5", `{external_access: {a2a: true, description: "Answers questions"}}`)
	admin := dashboardtest.Admin(t, s.Start())
	first := admin.Get("/config/external").Want(http.StatusOK, "Tokens").Lacks("/api/a2a/agents/")

	admin.Submit("/config/external/doors/a2a", url.Values{"open": {"on"}}).Want(http.StatusNoContent)
	admin.Get("/config/external").Want(http.StatusOK, s.URL+"/api/a2a/agents/<agent>", "Published: support")
	admin.Submit("/config/external/doors/a2a", nil).Want(http.StatusNoContent)
	admin.Get("/config/external").Lacks("Published:")
	admin.Submit("/config/external/doors/ftp", nil).Want(http.StatusBadRequest)

	// Each form comes from the first page: what the others changed since is no conflict.
	send := func(action string, changes ...string) *dashboardtest.Page {
		form := first.Form(action)
		for i := 0; i < len(changes); i += 2 {
			form.Set(changes[i], changes[i+1])
		}
		return admin.Submit(action, form)
	}
	const issuer, keys = "external_access.jwt.issuer", "external_access.jwt.jwks_url"
	send("/config/external/servers", "external_access.servers", "fake").Want(http.StatusNoContent)
	send("/config/external/identity", issuer, s.URL).Want(http.StatusBadRequest, "needs both")
	send("/config/external/identity", issuer, s.URL, keys, s.URL+"/keys").Want(http.StatusNoContent)
	send("/config/external/identity", issuer, s.URL+"/other", keys, s.URL+"/keys").Want(http.StatusConflict, "someone else")
	send("/config/external/address", "public_url", "http://agents.example.com").Want(http.StatusBadRequest, "https")
	send("/config/external/address", "public_url", "https://agents.example.com").Want(http.StatusNoContent)
	for _, want := range []string{"# Ours.", "fake", s.URL + "/keys", "https://agents.example.com"} {
		if file := configFile(t, s); !strings.Contains(file, want) {
			t.Errorf("config.yaml lacks %q:\n%s", want, file)
		}
	}

	first = admin.Get("/config/external")
	send("/config/external/identity", issuer, "", keys, "").Want(http.StatusNoContent)
	if file := configFile(t, s); strings.Contains(file, "issuer") {
		t.Errorf("config.yaml still has the provider:\n%s", file)
	}
}

func TestPeople(t *testing.T) {
	s, admin := start(t)
	const page = "/config/people/support-lead"
	admin.Submit("/config/people", url.Values{"name": {"a b"}}).Want(http.StatusBadRequest)
	added := admin.Submit("/config/people", url.Values{"name": {"support-lead"}, "role": {"member"}, "agents": {"assistant"}}).Want(http.StatusOK, "not shown again")
	link := regexp.MustCompile(`/welcome/\S+`).FindString(added.Text())
	admin.Get("/config/people").Want(http.StatusOK, "support-lead Member assistant Invited").Lacks(link)

	member := dashboardtest.Anonymous(t, s)
	member.Post(link, url.Values{"password": {dashboardtest.Password}}).Want(http.StatusSeeOther)
	member.Get("/config").Want(http.StatusForbidden)
	events := member.Events("/events")

	form := admin.Get(page).Want(http.StatusOK, "127.0.0.1").Form(page)
	form.Set("role", "admin")
	admin.Submit(page, form).Want(http.StatusNoContent)
	events.Until("reload", "")
	member.Get("/config").Want(http.StatusOK)

	admin.Submit(page+"/signout", nil).Want(http.StatusNoContent)
	member.Get("/config").Want(http.StatusSeeOther)
	link = regexp.MustCompile(`/welcome/\S+`).FindString(admin.Submit(page+"/link", nil).Want(http.StatusOK).Text())
	member.Post(link, nil).Want(http.StatusSeeOther)
	member.Get("/config").Want(http.StatusOK)

	admin.Submit(page+"/remove", nil).Want(http.StatusNoContent)
	member.Get("/config").Want(http.StatusSeeOther)
	admin.Get(page).Want(http.StatusNotFound)
	admin.Get("/config/people/admin").Want(http.StatusOK).Lacks("/remove")
}
