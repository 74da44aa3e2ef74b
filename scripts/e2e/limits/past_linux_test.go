//go:build long

package limits

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/parley-agents/parley/pkg/oauthwire"
	"github.com/parley-agents/parley/scripts/e2e/dashboardtest"
)

// A refusal costs the stack at most this much processor time, and is at most this long.
const (
	quick = 8 * time.Second
	brief = 8 * kib
)

// excess is a way past a limit, and what the answer must say.
type excess struct {
	name, want string
	try        func() string
}

func TestPastEachLimitComesARefusalAndTheStackServesOn(t *testing.T) {
	for name, excesses := range map[string]func(*rig) []excess{
		"doors": atTheDoors, "people": atTheDashboard, "commands": inCommands, "tools": inTools, "others": fromOthers, "files": inFiles,
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t)
			for _, e := range excesses(r) {
				before := r.cpu()
				answer := e.try()
				if used := r.cpu() - before; !strings.Contains(answer, e.want) || len(answer) > brief || used > quick {
					t.Errorf("%s: want %q; got, for %v and in %d bytes: %.400s", e.name, e.want, used, len(answer), answer)
				}
				if after := r.command("", "ask", "hi"); !strings.HasPrefix(after, "exit 0 fine") {
					t.Fatalf("after %s: %s", e.name, after)
				}
			}
		})
	}
}

// insist returns the first of n answers that holds want, or else the last.
func insist(n int, want string, try func() string) func() string {
	return func() (answer string) {
		for i := 0; i < n && !strings.Contains(answer, want); i++ {
			answer = try()
		}
		return answer
	}
}

func atTheDoors(r *rig) []excess {
	const dot = `{"mediaType":"image/gif","raw":"R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs="}`
	ask := func(arguments string) func() string {
		return func() string { return r.mcp("ask_assistant", arguments) }
	}
	return []excess{
		{"a body over MCP", "413 The request is larger than 16 MiB", ask(`{"message":"` + letters(16*mib) + `"}`)},
		{"a body over A2A", "413 The request is larger than 16 MiB", func() string { return r.a2a("", `{"text":"`+letters(16*mib)+`"}`) }},
		{"depth over MCP", "more than 128 deep", ask(nested(mib))},
		{"depth over A2A", "more than 128 deep", func() string { return r.a2a("", `{"data":`+nested(128)+`}`) }},
		{"headers", "431 ", func() string { return r.mcp("ask_assistant", "{}", "X-Padding", letters(80*kib)) }},
		{"a bearer token", "401 ", func() string { return r.mcp("ask_assistant", "{}", "Authorization", "Bearer "+letters(32*kib)) }},
		{"a tool's name", "tools/list", func() string { return r.mcp(letters(8*mib), "{}") }},
		{"a thread's name", "at most", ask(`{"message":"hi","thread_id":"` + letters(mib) + `"}`)},
		{"a context's id", "at most 200 bytes", func() string { return r.a2a(letters(mib), `{"text":"hi"}`) }},
		{"images", "at most 8 images", func() string { return r.a2a("", strings.Repeat(dot+",", 8)+dot) }},
		{"requests a minute", "429 ", insist(5000, "429 ", func() string { return r.mcp("parley_list_agents", "{}") })},
	}
}

func atTheDashboard(r *rig) []excess {
	register := func(body string) string { return r.post(oauthwire.RegisterPath, body) }
	addresses := func(n int) string {
		return `{"redirect_uris":[` + numbered(n, `"https://app.example/%d"`, ",") + `]}`
	}
	submit := func(c *dashboardtest.Client, path string, form url.Values) func() string {
		return func() string { return c.Submit(path, form).Text() }
	}
	stranger := dashboardtest.Anonymous(r.t, r.Stack)
	return []excess{
		{"a form", "413 The request is larger than 4 MiB", func() string { return r.post("/signin", letters(4*mib+1)) }},
		{"a registration", "64 KiB", func() string { return register(`{"client_name":"` + letters(mib) + `"}`) }},
		{"redirect addresses", "1 to 10", func() string { return register(addresses(11)) }},
		{"a redirect address", "longer than 512", func() string { return register(`{"redirect_uris":["https://app.example/` + letters(32*kib) + `"]}`) }},
		{"registrations", "429 ", insist(500, "429 ", func() string { return register(addresses(1)) })},
		{"a new password", "256 characters", func() string {
			link := r.Must("users", "login-link", "admin")
			_, secret, _ := strings.Cut(link, "/welcome/")
			return submit(stranger, "/welcome/"+secret, url.Values{"password": {letters(mib)}})()
		}},
		{"wrong passwords", "too many wrong passwords", func() string {
			return strings.ToLower(insist(50, "many wrong", submit(stranger, "/signin", url.Values{"name": {"admin"}, "password": {letters(100)}}))())
		}},
	}
}

func inCommands(r *rig) []excess {
	run := func(stdin string, args ...string) func() string {
		return func() string { return r.command(stdin, args...) }
	}
	return []excess{
		{"a message", "larger than 16 MiB", run(letters(16*mib+1), "ask", "-")},
		{"piped input", "larger than 48 MiB", run(letters(49*mib), "ask", "-")},
		{"an image", "at most 3 MiB", run("", "ask", "--image", "/dev/zero", "hi")},
		{"a thread's name", "at most 300 bytes", run("", "ask", "--thread", letters(100*kib), "hi")},
		{"an agent that is not there", "no agent", run("", "ask", "--agent", letters(100*kib), "hi")},
		{"a negative timeout", "cannot be negative", run("", "ask", "--timeout", "-1s", "hi")},
		{"a secret", "at most 256 KiB", run(letters(256*kib+1), "vault", "set", "BIG")},
		{"a secret's name", "up to 128", run("value", "vault", "set", letters(129))},
		{"a token's label", "up to 64", run("", "tokens", "mint", "--all-agents", "--label", letters(100*kib))},
		{"an agent's name", "up to 60", run("", "agents", "add", letters(100*kib))},
		{"a person's name", "up to 64", run("", "users", "add", letters(100*kib), "--agent", "assistant")},
		{"a message to mcp serve", "64 MiB", run(`{"jsonrpc":"2.0","id":1,"method":"`+letters(64*mib)+"\"}\n", "mcp", "serve")},
	}
}

func inTools(r *rig) []excess {
	call := func(name, form string, args ...any) func() string {
		return func() string { return r.tool(name, fmt.Sprintf(form, args...)) }
	}
	r.Must("tools", "call", "bash", `{"command":"truncate -s 65M large.txt"}`)
	return []excess{
		{"arguments", "larger than 16 MiB", call("mcp__far_t0", `{"a":%q}`, letters(16*mib))},
		{"their depth", "depth", call("mcp__far_t0", "%s", nested(mib))},
		{"a command", "longer than 128 KiB", call("bash", `{"command":%q}`, letters(128*kib))},
		{"its time", "3600", call("bash", `{"command":"true","timeout_seconds":3601}`)},
		{"a path", "over 4096 bytes", call("read_file", `{"path":%q}`, letters(mib))},
		{"a file to edit", "64 MiB", call("edit_file", `{"path":"large.txt","old_string":"a","new_string":"b"}`)},
		{"a glob", "6 groups", call("glob", `{"pattern":%q}`, strings.Repeat("{a,b}", 40))},
		{"a pattern", "4096", call("grep", `{"pattern":%q}`, letters(mib))},
		{"an address", "at most 8192 bytes", call("web_fetch", `{"url":%q}`, r.far+"/"+letters(mib))},
	}
}

// fromOthers is what models, servers and remote agents may send.
func fromOthers(r *rig) []excess {
	ask := func(message string) func() string {
		return func() string {
			answer := r.command(message, "ask", "-")
			return answer[max(0, len(answer)-brief):] // a reply is shown while it streams
		}
	}
	tell := func(agent, message string) func() string {
		return ask(fmt.Sprintf(`a2a_send_message {"agent":%q,"message":%q}`, agent, message))
	}
	far := func(arguments string) func() string { return func() string { return r.tool("mcp__far_t0", arguments) } }
	return []excess{
		{"a model's reply", "more than 8 MiB", ask(fmt.Sprint("words ", 9*mib))},
		{"a model's calls", "1024 calls", ask("calls 1025")},
		{"a server's reply", "64 MiB", far(`{"endless":true}`)},
		{"a server's event", "64 MiB", far(`{"endless":true,"events":true}`)},
		{"a reply's depth", "depth", far(`{"depth":1000000}`)},
		{"a message to a remote agent", "20000", tell("far", letters(20_001))},
		{"a remote agent's card", "limit of 524288 bytes", tell("wordy", "hi")},
		{"a remote agent's answer", "limit of 16777216 bytes", func() string { return r.tool("a2a_send_message", `{"agent":"far","message":"hi"}`) }},
		{"a list of tools", "10000 pages", func() string {
			r.Must("mcp", "add", "endless", "--url", r.far+"/endless")
			defer r.Must("mcp", "remove", "endless")
			return r.command("", "mcp", "doctor", "endless")
		}},
	}
}

func inFiles(r *rig) []excess {
	save := func(name, text string) func() string {
		return func() string {
			r.Write(name, text)
			return r.command("", "status")
		}
	}
	aliases := "a0: &a0 [x]\n"
	for i := range 30 {
		aliases += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	return []excess{
		{"size", "larger than 1 MiB", save("config.yaml", r.setup+"# "+letters(mib))},
		{"aliases", "too many or nested too deep", save("config.yaml", aliases)},
		{"depth in YAML", "depth", save("config.yaml", "a: "+strings.Repeat("[", 400*kib)+strings.Repeat("]", 400*kib))},
		{"mistakes", "49990 more", save("config.yaml", numbered(50_000, "key%d: 1", "\n"))},
		{"depth in JSON", "more than 64 deep", save("mcp.json", nested(100*kib))},
		{"a server's name", "128", save("mcp.json", fmt.Sprintf(`{"mcpServers": {%q: {"url": %q}}}`, letters(500*kib), r.far))},
		{"depth in JSON5", "more than 64 deep", save("agents/deep/agent.json5", strings.Repeat("[", mib))},
	}
}
