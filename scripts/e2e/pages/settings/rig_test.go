// Package settings tests the overview, the Config pages and what all pages share.
package settings

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/scripts/e2e/dashboardtest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

// prepare makes a stack with no key, whose provider anthropic is a fake that
// answers any message but "write", which makes it call a tool that needs approval.
func prepare(t *testing.T, mode harness.Mode) *harness.Stack {
	t.Parallel()
	fake := modeltest.New(t, func(req modeltest.Request) modeltest.Reply {
		if req.Last().Text == "write" {
			return modeltest.Reply{Calls: []modeltest.Call{{Name: "bash", Arguments: `{"command":"touch a"}`}}}
		}
		return modeltest.Reply{Text: "Hello from the model."}
	})
	s := harness.New(t, mode)
	s.Env = append(s.Env, "ANTHROPIC_BASE_URL="+fake.URL)
	return s
}

func start(t *testing.T) (*harness.Stack, *dashboardtest.Client) {
	s := prepare(t, harness.Single).Start()
	return s, dashboardtest.Admin(t, s)
}

// overviewShows asks again if need be, since the overview leaves out a service that is slow.
func overviewShows(t *testing.T, c *dashboardtest.Client, texts ...string) (page *dashboardtest.Page) {
	t.Helper()
	harness.Eventually(t, fmt.Sprintf("the overview shows %q", texts), func() bool {
		page = c.Get("/").Want(http.StatusOK)
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(page.Text(), text) })
	})
	return page
}

func configFile(t *testing.T, s *harness.Stack) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(s.Home, "config.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
