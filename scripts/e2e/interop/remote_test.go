//go:build interop

package interop

import (
	"fmt"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"testing"

	"github.com/parley-agents/parley/scripts/e2e/harness"
	"github.com/parley-agents/parley/scripts/e2e/interop/scenario"
)

func TestARemoteAgentOnTheJavaScriptSDK(t *testing.T) {
	address, port := freePort(t)
	front, trust := harness.ServeTLS(t, httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address}))
	serve(t, exec.Command("node", scenario.Path("interop", "remote.mjs"), port, front.URL), address)
	s := harness.New(t, harness.Single)
	s.Env = append(s.Env, trust)
	s.Start()
	for _, dialect := range []string{"1.0/rpc", "1.0/rest", "0.3/rpc", "0.3/rest"} {
		for _, way := range []string{"streaming", "polling"} {
			t.Log(dialect, way)
			s.Write("agents/assistant/agent.json5", fmt.Sprintf(`{security: {profile: "trusted"},
				remote_agents: [{name: "js", url: "%s/%s/%s", allow_insecure_http: true, timeout_seconds: 3}]}`, front.URL, dialect, way))
			ask := func(text string) string { return s.Must("ask", "--thread", "trip", text) }
			expect(t, s.Must("remote", "check", "assistant", "js"), way)
			asked := ask(`a2a_send_message {"agent": "js", "message": "book"}`)
			expect(t, asked, "State: input-required", "Which city?")
			task := harness.RemoteTask(t, asked)
			expect(t, ask(`a2a_send_message {"agent": "js", "message": "Oslo"}`), "State: working", task)
			get(t, "http://"+address+"/finish")
			expect(t, ask(fmt.Sprintf(`a2a_get_task {"agent": "js", "task_id": %q}`, task)), "Booked for Oslo", `"seat":"4A"`, "gate 7", "Good trip")
		}
	}
}
