package scenarios

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parley-agents/parley/scripts/e2e/dashboardtest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

// nowhereInLogs fails if a secret is in a log or in the audit trail.
func nowhereInLogs(t *testing.T, s *harness.Stack, secrets ...string) {
	t.Helper()
	said := s.Must("audit", "list", "--json")
	logs, err := filepath.Glob(filepath.Join(s.Home, "logs", "*.log"))
	equal(t, err, nil)
	for _, path := range logs {
		text, err := os.ReadFile(path)
		equal(t, err, nil)
		said += string(text)
	}
	for _, p := range s.Processes {
		said += p.Stderr.String()
	}
	for _, secret := range secrets {
		equal(t, strings.Contains(said, secret), false)
	}
}

func TestTheFirstRunPrintsALinkAndLogsNone(t *testing.T) {
	t.Parallel()
	s := harness.New(t, harness.Single)
	t.Cleanup(func() { s.Run("down") })
	equal(t, s.Must("users", "list", "--json"), "[]")
	_, link, _ := strings.Cut(s.Must("up", "--detach"), "Dashboard: "+s.URL)
	first := dashboardtest.Anonymous(t, s)
	equal(t, first.Get("/").Location(), "/signin")
	for range 2 {
		first.Get(link).Want(200, "Create the first administrator")
	}
	first.Post(link, url.Values{"name": {"admin"}, "password": {dashboardtest.Password}}).Want(303)
	first.Get("/account").Want(200, "You are an administrator")
	dashboardtest.Anonymous(t, s).Post(link, url.Values{"name": {"second"}, "password": {dashboardtest.Password}}).Want(404, "no longer works")

	equal(t, s.Must("up", "--detach"), "Parley is ready at "+s.URL+"\nDashboard: "+s.URL)
	equal(t, s.Must("users", "login-link", "--first"), s.URL)
	contains(t, s.Must("status"), "Dashboard: "+s.URL)
	nowhereInLogs(t, s, filepath.Base(link), dashboardtest.Password)
}

func TestPeopleFromTheCommandLine(t *testing.T) {
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		w := start(t, options{mode: mode, agents: map[string]string{"support": `{}`}})
		w.fails("admin or member", "users", "add", "lead", "--role", "boss")
		w.fails(`no agent "sales"`, "users", "add", "lead", "--agent", "sales")
		w.fails("nobody called", "users", "login-link", "lead")
		lead, signIn := dashboardtest.Anonymous(t, w.Stack), url.Values{"name": {"lead"}, "password": {dashboardtest.Password}}
		lead.Post(strings.TrimPrefix(w.Must("users", "add", "lead", "--agent", "support"), w.URL), signIn).Want(303)
		w.fails("already", "users", "add", "Lead")
		type user struct {
			Name   string   `json:"name"`
			Role   string   `json:"role"`
			Agents []string `json:"agents"`
		}
		equal(t, fmt.Sprint(harness.List[user](w.Stack, "users", "list")), "[{lead member [support]}]")

		w.Crash()
		lead.Get("/account").Want(200, "may use support")
		w.Must("users", "update", "lead", "--agent", "")
		lead.Get("/account").Want(200, "no agent yet")
		w.Must("users", "update", "lead", "--role", "admin")
		lead.Get("/account").Want(200, "You are an administrator")
		w.Must("users", "sign-out", "lead")
		equal(t, lead.Post(lead.Get("/account").Want(303).Location(), signIn).Location(), "/account")
		lead.Get("/account").Want(200)
		w.Must("users", "remove", "lead")
		lead.Get("/account").Want(303)
	})
}
