package scenarios

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/parley-agents/parley/pkg/mcpoauth/oauthtest"
	"github.com/parley-agents/parley/pkg/oauthwire/signintest"
	"github.com/parley-agents/parley/pkg/secret"
	"github.com/parley-agents/parley/scripts/e2e/dashboardtest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

const ordinary = "This is not a secret."

func TestPlantedSecretsAppearNowhere(t *testing.T) {
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		t.Parallel()
		p := &planted{world: remoteWorld(t, mode, ""), secrets: map[string]string{}, said: map[string]string{}}
		traces, idp := &collector{spans: map[string]span{}}, signintest.NewProvider(t)
		failing, answering, otlp := p.serve(echoFailure), p.serve(echoRPC), p.serve(traces.ServeHTTP)
		p.Env = append(p.Env, "PARLEY_LOG_LEVEL=debug", "OTEL_EXPORTER_OTLP_ENDPOINT="+otlp, "OTEL_BSP_SCHEDULE_DELAY=50", "SERVER_KEY="+p.plant("a variable"))
		p.configure(failingModels(failing) + bothDoors(fmt.Sprintf("jwt: {issuer: %q, jwks_url: %[1]q}", idp.URL)) +
			`approvals: {webhook: {url: "` + failing + `/hangup/${vault:HOOK_PATH}", secret: "${vault:HOOK}"}}`)
		p.Start()
		for _, name := range []string{"MODEL", "MODEL_PATH", "HOOK", "HOOK_PATH", "LOCAL", "HEADER", "QUERY", "REMOTE", "REMOTE_CLIENT"} {
			p.Pipe(p.plant(name), "vault", "set", name)
		}
		p.Pipe(p.plantPlain("BASIC"), "vault", "set", "BASIC")
		p.keep("the owner token", p.OwnerToken())
		p.Must("ask", ordinary)

		admin := p.usePasswordsAndLinks()
		p.useRemoteAgents(failing, answering)
		p.useModels()
		p.useServers(failing, answering)
		p.useDoors(idp, failing)
		p.lookEverywhere(admin)
		traces.mu.Lock()
		defer traces.mu.Unlock()
		contains(t, p.hear("the traces", traces.text.String()), "invoke_agent")

		for _, leak := range p.leaks() {
			t.Error(leak)
		}
		p.secrets = map[string]string{"a message": ordinary}
		contains(t, fmt.Sprint(p.leaks()), "/streams/THREADS_") // the search does see what is stored
	})
}

func (p *planted) serve(handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	p.t.Cleanup(server.Close)
	return server.URL
}

func failures() []string { return []string{"text", "json", "long"} }

// failingModels goes on from harness.ModelsYAML.
func failingModels(failing string) (yaml string) {
	for _, how := range failures() {
		yaml += fmt.Sprintf(`    %s: {api: openai-chat, base_url: "%s/%[1]s/${vault:MODEL_PATH}", api_key: "${vault:MODEL}"}`+"\n", how, failing)
	}
	return yaml
}

// masked runs a command whose answer must show that a secret came back, and was hidden.
func (p *planted) masked(args ...string) {
	p.t.Helper()
	if said := p.run(args...); !strings.Contains(said, secret.Masked) {
		p.t.Errorf("%q hid nothing: %s", args, said)
	}
}

func (p *planted) useModels() {
	for _, how := range failures() {
		p.agent(how, fmt.Sprintf(`{model: "%s:m"}`, how))
		contains(p.t, p.run("ask", "--agent", how, "hi"), "echo ")
	}
}

func (p *planted) useServers(failing, answering string) {
	local := p.serve(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(map[string]int{"/look": http.StatusOK, "/change": http.StatusBadRequest, "/shell": http.StatusBadRequest}[r.URL.Path])
		fmt.Fprint(w, p.secrets["LOCAL"]+"+/= ", p.secrets["a variable"]+"+/=")
	})
	var accessTokens sync.Map
	protected := oauthtest.NewProvider(p.t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		accessTokens.Store(r.Header.Get("Authorization"), true)
		echoRPC(w, r)
	}))
	const env = `"env": {"A": "${vault:LOCAL}", "B": "${SERVER_KEY}"}`
	entries := []string{
		fmt.Sprintf(`"fake": {"command": "sh", "args": ["-c", "echo $A; echo $B >&2; exec $0 $1", %q, %q], %s}`, harness.Binary(p.t, harness.FakeTool), local, env),
		`"dying": {"command": "sh", "args": ["-c", "echo $A $B $0 >&2; exit 1", "${vault:LOCAL}"], ` + env + `}`,
		fmt.Sprintf(`"basic": {"url": %q}`, strings.Replace(answering, "//", "//me:${vault:BASIC}@", 1)),
		fmt.Sprintf(`"tracker": {"url": %q}`, protected.URL),
	}
	for name, address := range map[string]string{"echo": answering, "text": failing + "/text", "json": failing + "/json", "long": failing + "/long", "hangup": failing + "/hangup"} {
		entries = append(entries, fmt.Sprintf(`%q: {"url": "%s?key=${vault:QUERY}", "headers": {"Authorization": "Bearer ${vault:HEADER}"}}`, name, address))
	}
	p.Write("mcp.json", `{"mcpServers": {`+strings.Join(entries, ",")+`}}`)
	p.mcpAwait("tracker", "needs-login")
	p.mcpLogin(func(terminal *os.File, address string) { fmt.Fprintln(terminal, address) })
	protected.Expire()
	for _, tool := range []string{harness.Look, harness.Change, "mcp__echo_say", "mcp__basic_say", "mcp__tracker_say"} {
		p.masked("ask", "--thread", "tools", call(tool, "{}")+call(tool, `{"then":"fail"}`))
	}
	p.masked("mcp", "doctor")
	p.masked("mcp", "logs", "dying")
	for token := range accessTokens.Range {
		p.keep(fmt.Sprint("a server's access token ", len(p.secrets)), fmt.Sprint(token))
	}
}

func (p *planted) useRemoteAgents(failing, answering string) {
	entries := []string{
		fmt.Sprintf(`name: "acme", url: %q, auth: "bearer", credential: "${vault:REMOTE}"`, answering),
		fmt.Sprintf(`name: "oauth", url: %q, auth: "oauth2", client_id: "me", credential: "${vault:REMOTE_CLIENT}", token_url: "%s/text"`, answering, failing),
	}
	for _, how := range failures() {
		entries = append(entries, fmt.Sprintf(`name: %q, url: %q, auth: "bearer", credential: "${vault:REMOTE}"`, how, p.serve(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				fmt.Fprintf(w, `{"url":"/%s"}`, how)
			} else {
				echoFailure(w, r)
			}
		})))
	}
	p.agent("assistant", `{security: {profile: "trusted"}, external_access: {mcp: true, a2a: true, description: "Answers", tools: ["mcp__fake_change"]},
		remote_agents: [{allow_insecure_http: true, `+strings.Join(entries, "}, {allow_insecure_http: true, ")+`}]}`)
	p.masked("ask", "--thread", "remote", tellAcme("hi")+tellAcme("fail"))
	for _, name := range append(failures(), "oauth") {
		p.masked("ask", "--thread", "remote", call("a2a_send_message", fmt.Sprintf(`{"agent":%q,"message":"hi"}`, name)))
		p.masked("remote", "check", "assistant", name)
	}
}

func (p *planted) usePasswordsAndLinks() *dashboardtest.Client {
	admin, stranger := dashboardtest.Admin(p.t, p.Stack), dashboardtest.Anonymous(p.t, p.Stack)
	p.keep("a password", dashboardtest.Password)
	p.keep("a cookie", admin.Cookie.Value)
	wrong, misplaced := p.plant("a wrong password"), p.plantPlain("a password typed as a name")
	p.hear("a refused sign-in", stranger.Post("/signin", url.Values{"name": {"admin"}, "password": {wrong}}).Want(http.StatusUnauthorized).Body)
	stranger.Post("/signin", url.Values{"name": {misplaced}, "password": {wrong}}).Want(http.StatusUnauthorized)

	login := regexp.MustCompile(`/welcome/\S+`).FindString(p.Must("users", "login-link", "admin"))
	p.keep("a login link", path.Base(login))
	stranger.Post(login, url.Values{"password": {"short"}})
	stranger.Post(login, url.Values{"password": {dashboardtest.Password}}).Want(http.StatusSeeOther)
	dashboardtest.Anonymous(p.t, p.Stack).Get(login)
	p.keep("another cookie", stranger.Cookie.Value)

	link := p.magicLink(credentialLink, `{"name":"ASKED"}`)
	for _, status := range []int{http.StatusOK, http.StatusNotFound} {
		p.hear("a magic link", stranger.Submit(link, url.Values{"value": {p.plant(fmt.Sprint("a magic link's value ", status))}}).Want(status).Body)
	}
	minted := stranger.Post(p.magicLink(tokenLink, `{"label":"linked","agents":["assistant"]}`), nil).Body
	p.keep("a magic link's token", regexp.MustCompile(`parley_[0-9a-f]{16}_\w+`).FindString(minted))
	p.run("vault", "set", "NAME="+p.plant("a value typed as a name"))
	return stranger
}

func (p *planted) useDoors(idp *signintest.Provider, failing string) {
	token := p.keep("a token", p.Must("tokens", "mint", "--label", "partner", "--all-agents"))
	client := signintest.New(p.t, p.URL)
	client.Register(fmt.Sprintf(`{"client_name":"Desk","redirect_uris":[%q],"token_endpoint_auth_method":"client_secret_post"}`, signintest.Redirect))
	p.keep("a client's secret", client.Secret)
	granted := p.signIn(client, "")
	p.keep("an access token", granted.Access)
	p.keep("a refresh token", granted.Refresh)
	p.keep("a code's verifier", client.Verifier)
	p.keep("a refreshed token", client.Refresh(granted.Refresh).Refresh)
	p.hear("the token endpoint", client.Redeem(p.plant("a wrong code")).Body+client.Refresh(granted.Access).Body)
	for _, bearer := range []string{token, granted.Access, granted.Refresh, token + "x", p.keep("a JWT", idp.Token(p.URL+"/api/mcp", nil)), p.keep("a misdirected JWT", idp.Token(failing, nil))} {
		p.hear("the MCP door", p.post(bearer, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"ask_assistant","arguments":{"message":"hi"}}}`))
		p.hear("a door", p.request(http.MethodGet, "/api/mcp?access_token="+bearer, "", ""))
	}
	contains(p.t, p.said["the MCP door"], "heard hi")
	p.agent("careful", `{security: {profile: "locked-down"}}`)
	waiting := p.Go("ask", "--agent", "careful", call(harness.Change, "{}"))
	p.Must("approvals", "approve", p.awaited().ID)
	p.hear("an approved turn", waiting.Output())
	p.run("tokens", "revoke", token)
	p.run("tokens", "revoke", "x"+token)
	contains(p.t, p.hear("the A2A door", p.a2aCall(token+"x", "assistant", "ListTasks", "{}")), "401 ")
}

// lookEverywhere ends by stopping the stack, so that its files and traces are whole.
func (p *planted) lookEverywhere(admin *dashboardtest.Client) {
	for _, command := range []string{
		"status", "status --json", "audit export", "mcp list --json", "tools list --json", "tokens list --json", "clients list --json",
		"users list --json", "vault list --json", "models list --json", "threads list --json", "threads show tools", "threads show remote",
	} {
		p.hear("parley "+command, p.Must(strings.Fields(command)...))
	}
	p.crawl(admin)
	for _, page := range []string{"/servers/dying/logs", "/servers/echo/try", "/agents/assistant/advanced/acme", "/exchanges", "/config/external"} {
		contains(p.t, p.said["the page "+page], "</html>")
	}
	p.hear("the model's requests", fmt.Sprint(p.model.Requests()))
	for _, name := range p.Names() {
		p.Processes[name].Signal(syscall.SIGTERM)
		<-p.Processes[name].Done()
	}
	p.readHome()
}
