package scenarios

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/parley-agents/parley/scripts/e2e/harness"
)

// credential is a token, and the agents that it names if it is a live one.
type credential struct {
	name, token string
	names       []string
}

// ownedTask is a task, and whose it is.
type ownedTask struct{ id, owner, agent string }

func TestEveryCredentialReachesOnlyItsOwn(t *testing.T) {
	both := strings.Replace(published("", "talk_to_agent"), "mcp: true", "mcp: true, a2a: true", 1)
	w := start(t, options{
		config: "external_access: {mcp: {enabled: true}, a2a: {enabled: true}, rate_limit: {per_minute: 0}}",
		agents: map[string]string{"both": both, "other": both, "mcp-only": published("", "*"), "a2a-only": onA2A("", "*"), "unpublished": `{}`},
	})
	agents := []string{"both", "other", "mcp-only", "a2a-only", "unpublished", "missing"}
	onDoor := map[string][]string{"mcp": {"both", "other", "mcp-only"}, "a2a": {"both", "other", "a2a-only"}}
	credentials := w.everyCredential(agents)

	// Everyone uses the same thread name and message id, and hears only their own words.
	var tasks []ownedTask
	for _, c := range credentials {
		for _, agent := range agents {
			words := c.name + " to " + agent
			expect := func(door, answer, closed, unnamed string) bool {
				t.Helper()
				want := fmt.Sprintf(`"heard %s by %s"`, words, door)
				switch open := slices.Contains(onDoor[door], agent); {
				case !open && (door == "a2a" || c.names != nil):
					want = closed
				case c.names == nil:
					want = "401 "
				case !slices.Contains(c.names, agent):
					want = unnamed
				}
				contains(t, answer, want)
				return strings.Contains(want, "heard")
			}
			ask := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"ask_%s","arguments":{"thread_id":"t","message":"%s by mcp"}}}`
			expect("mcp", w.post(c.token, fmt.Sprintf(ask, agent, words)), "unknown tool", "unknown tool")
			if answer := w.a2aCall(c.token, agent, "SendMessage", messageOf("t", `{"text":"`+words+` by a2a"}`)); expect("a2a", answer, "404 ", "403 ") {
				tasks = append(tasks, ownedTask{regexp.MustCompile(`"task":{"id":"([^"]+)"`).FindStringSubmatch(answer)[1], c.name, agent})
			}
		}
	}
	equal(t, len(tasks), 2+3+3)
	tasks = append(tasks, w.turnsThatAreNoTasks(credentials[len(credentials)-1].token)...)

	for _, c := range credentials {
		for _, agent := range agents {
			refusal := "-32001"
			switch {
			case !slices.Contains(onDoor["a2a"], agent):
				refusal = "404 "
			case c.names == nil:
				refusal = "401 "
			case !slices.Contains(c.names, agent):
				refusal = "403 "
			}
			w.tryTasks(c, agent, tasks, refusal)
		}
	}
}

func (w *world) everyCredential(agents []string) []credential {
	mint := func(args ...string) string {
		return w.Must(append([]string{"tokens", "mint", "--label", "partner"}, args...)...)
	}
	revoked := mint("--all-agents")
	w.Must("tokens", "revoke", harness.List[approval](w.Stack, "tokens", "list")[0].ID)
	expired := mint("--all-agents", "--ttl", "1s")
	harness.Eventually(w.t, "the token expires", func() bool { return strings.HasPrefix(w.post(expired, listAgents), "401 ") })
	all := mint("--all-agents")
	return []credential{
		{"none", "", nil}, {"bad", all + "x", nil}, {"revoked", revoked, nil}, {"expired", expired, nil}, {"owner", w.OwnerToken(), nil},
		{"named", mint("--agent", "both", "--agent", "a2a-only", "--agent", "unpublished"), []string{"both", "a2a-only", "unpublished"}},
		{"twin", mint("--all-agents"), agents}, {"all", all, agents},
	}
}

// turnsThatAreNoTasks makes up the ids that the turns of a peer, of the MCP door
// and of the owner would have. Their sequences are among the first few.
func (w *world) turnsThatAreNoTasks(token string) (tasks []ownedTask) {
	contains(w.t, w.a2aCall(token, "both", "SendMessage", messageOf("peer", fmt.Sprintf(`{"text":%q}`, talk("other", "hi")))), "heard hi")
	w.Must("ask", "--agent", "both", "hi")
	type thread struct {
		Key   string `json:"key"`
		Name  string `json:"name"`
		Agent string `json:"agent"`
	}
	for _, t := range harness.List[thread](w.Stack, "threads", "list") {
		for seq := 1; seq <= 16 && !strings.HasPrefix(t.Name, "a2a::"); seq++ {
			id := fmt.Sprint(t.Key, "-", seq)
			if t.Agent != "mcp-only" {
				contains(w.t, w.a2aCall(token, t.Agent, "GetTask", fmt.Sprintf(`{"id":%q}`, id)), "-32001")
			}
			if seq == 1 && strings.HasPrefix(t.Name, "agent::") {
				tasks = append(tasks, ownedTask{id: id})
			}
		}
	}
	equal(w.t, len(tasks), 1)
	return tasks
}

// tryTasks makes every call about every task. Only a task's owner, at its agent, is not refused.
func (w *world) tryTasks(c credential, agent string, tasks []ownedTask, refusal string) {
	w.t.Helper()
	listing := w.a2aCall(c.token, agent, "ListTasks", "{}")
	for _, task := range tasks {
		own := task.owner == c.name && task.agent == agent
		equal(w.t, strings.Contains(listing, `"`+task.id+`"`), own)
		for method, params := range map[string]string{
			"GetTask": `{"id":%q}`, "CancelTask": `{"id":%q}`, "SubscribeToTask": `{"id":%q}`,
			"SendMessage":                      `{"message":{"messageId":"n","role":"ROLE_USER","parts":[{"text":"hi"}],"taskId":%q}}`,
			"CreateTaskPushNotificationConfig": `{"taskId":%q,"url":""}`, "ListTaskPushNotificationConfigs": `{"taskId":%q}`,
			"DeleteTaskPushNotificationConfig": `{"taskId":%q,"id":"x"}`,
		} {
			answer := w.a2aCall(c.token, agent, method, fmt.Sprintf(params, task.id))
			if refused := strings.HasPrefix(answer, refusal) || strings.Contains(answer, `"code":`+refusal); refused == own {
				w.t.Errorf("%s at %s, %s of %+v: %s", c.name, agent, method, task, answer)
			}
		}
	}
}
