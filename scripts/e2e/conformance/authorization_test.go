//go:build interop

package conformance_test

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/parley-agents/parley/pkg/oauthwire"
	"github.com/parley-agents/parley/pkg/oauthwire/signintest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func TestEveryAuthorizationServerScenario(t *testing.T) {
	s := harness.New(t, harness.Single)
	s.Write("config.yaml", "external_access: {mcp: {enabled: true}}")
	c := signintest.Registered(t, s.Start().URL, "Conformance", "http://127.0.0.1/callback")
	_, port, _ := strings.Cut(harness.FreeAddress(t), ":")
	cmd := exec.Command(installed(t, "conformance"), "authorization", "--url", s.URL, "--client-id", c.ID, "--resource", s.URL+"/api/mcp", "--port", port)
	cmd.Dir = t.TempDir()
	suite := harness.Spawn(t, cmd)

	id := c.Get(suite.Await(regexp.MustCompile(`(/oauth/authorize\S+)\n`))).Param(oauthwire.RequestParameter)
	s.Must("clients", "allow", id, "--all-agents")
	suite.Await(regexp.MustCompile(`(Callback server started)`))
	signintest.New(t, c.Resume(id).Location()).Get("")

	out := suite.Output()
	for _, name := range []string{"authorization-server-metadata-endpoint", "authorization-code-grant"} {
		if !regexp.MustCompile(`✓ ` + name + `: [1-9]\d* passed, 0 failed`).MatchString(out) {
			t.Errorf("%s did not pass:\n%s", name, out)
		}
	}
}
