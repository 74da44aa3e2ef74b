//go:build interop

package interop

import (
	"bufio"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/parley-agents/parley/scripts/e2e/harness"
	"github.com/parley-agents/parley/scripts/e2e/interop/scenario"
)

// openDoor publishes the default agent, re-publishes the one server in mcp.json,
// and returns a token for both.
func openDoor(t *testing.T, s *harness.Stack, name, moreConfig string) (token string) {
	s.Write("config.yaml", fmt.Sprintf("models: {default: \"offline:echo\"}\nexternal_access: {mcp: {enabled: true}, hold_seconds: 0.2, servers: [%s]}\n%s", name, moreConfig))
	s.Write("agents/assistant/agent.json5", `{external_access: {mcp: true, description: "Answers"}}`)
	up := s.Launch(harness.All)
	harness.Eventually(t, "the stack is ready", func() bool { return strings.Contains(up.Stdout.String(), "ready") })
	awaitServer(t, s)
	return s.Must("tokens", "mint", "--label", "partner", "--all-agents", "--server", name)
}

// sdkCall calls a tool with the TypeScript SDK.
func sdkCall(t *testing.T, url, token, tool, arguments string, env ...string) string {
	cmd := exec.Command("node", scenario.Path("interop", "client.mjs"), url+"/api/mcp", token, tool, arguments)
	cmd.Env = append(os.Environ(), env...)
	return harness.Spawn(t, cmd).Output()
}

func TestRealClientsUseARepublishedReferenceServer(t *testing.T) {
	s := harness.New(t, harness.Single)
	entry := npx("everything")
	entry.ReadOnly = []string{"*"}
	useServer(t, s, "everything", entry)
	token := openDoor(t, s, "everything", "")

	t.Run("TypeScript SDK", func(t *testing.T) {
		expect(t, sdkCall(t, s.URL, token, "mcp__everything_get-structured-content", `{"location":"Chicago"}`), `"ask_assistant"`, `"structuredContent":{"temperature"`)
		expect(t, sdkCall(t, s.URL, token, "ask_assistant", `{"message":"hello"}`), `"status":"done"`)
		expect(t, sdkCall(t, s.URL, "", "parley_list_agents", `{}`), `"status":401`)
	})
	t.Run("Inspector", func(t *testing.T) {
		inspect := func(args ...string) string {
			cmd := exec.Command(installed(t, "mcp-inspector"), append([]string{"--cli", s.URL + "/api/mcp", "--header", "Authorization: Bearer " + token, "--method"}, args...)...)
			cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
			return harness.Spawn(t, cmd).Output()
		}
		expect(t, inspect("tools/call", "--tool-name", "mcp__everything_echo", "--tool-arg", "message=hello"), "Echo: hello")
		expect(t, inspect("resources/read", "--uri", "demo://resource/dynamic/text/1"), "Resource 1")
		expect(t, inspect("prompts/get", "--prompt-name", "args-prompt", "--prompt-args", "city=Oslo"), "Oslo")
	})
	t.Run("a question from before 2026-07-28", func(t *testing.T) {
		const tool = "mcp__everything_trigger-elicitation-request"
		call := func(more string) string {
			body, _ := io.ReadAll(postStateless(t, s.URL, token, tool, more, `"io.modelcontextprotocol/clientCapabilities":{"elicitation":{}}`))
			return string(body)
		}
		question := call("")
		expect(t, question, `"input_required"`, `"elicitation/create"`)
		state := regexp.MustCompile(`"requestState":"\w+"`).FindString(question)
		expect(t, call(state+`,"inputResponses":{"question":{"action":"accept","content":{"name":"Zed"}}},`), `"resultType":"complete"`, "Zed")
	})
}

// postStateless calls a tool on 2026-07-28, and returns the answer as it arrives.
func postStateless(t *testing.T, url, token, tool, params, meta string) io.Reader {
	const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,%s"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",%s}}}`
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url+"/api/mcp", strings.NewReader(fmt.Sprintf(call, tool, params, meta)))
	if err != nil {
		t.Fatal(err)
	}
	req.Header = http.Header{
		"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"Mcp-Protocol-Version": {"2026-07-28"}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {tool},
	}
	resp, err := (&http.Client{Timeout: harness.Patience}).Do(req)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { resp.Body.Close() })
	return resp.Body
}

func TestTheDoorServesTLSFromGivenFiles(t *testing.T) {
	s := harness.New(t, harness.Single)
	s.UseTool(nil)
	writeCertificate(t, s, "localhost")
	url := strings.Replace(s.URL, "http://127.0.0.1", "https://localhost", 1)
	token := openDoor(t, s, "fake", "tls: {cert: cert.pem, key: key.pem}\npublic_url: "+url)
	expect(t, sdkCall(t, url, token, harness.Look, `{"a":1}`, "NODE_EXTRA_CA_CERTS="+filepath.Join(s.Home, "cert.pem")), `did {\"a\":1}`)
	expect(t, get(t, s.URL+"/healthz"), "HTTP request to an HTTPS server")
	expect(t, s.Must("status"), url)
}

func writeCertificate(t *testing.T, s *harness.Stack, name string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{DNSNames: []string{name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour)}
	template.Subject.CommonName = name
	cert, certErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, keyErr := x509.MarshalPKCS8PrivateKey(key)
	if certErr != nil || keyErr != nil {
		t.Fatal(certErr, keyErr)
	}
	s.Write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})))
	s.Write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
}

const nginxConf = `daemon off;
master_process off;
pid nginx.pid;
events {}
http {
  access_log off;
  client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
  server {
    listen %s;
    client_max_body_size 16m;
    location / {
      proxy_pass %s;
      proxy_http_version 1.1;
      proxy_set_header X-Forwarded-Host agents.example.com;
    }
  }
}`

func TestAHeldCallStreamsThroughNginx(t *testing.T) {
	s, dir, front := harness.New(t, harness.Single), t.TempDir(), harness.FreeAddress(t)
	tool := s.UseTool(nil)
	token := openDoor(t, s, "fake", "public_url: https://agents.example.com\ntrusted_proxies: [127.0.0.1]")
	harness.WriteFile(t, filepath.Join(dir, "nginx.conf"), fmt.Sprintf(nginxConf, front, s.URL))
	serve(t, exec.Command("/usr/sbin/nginx", "-p", dir, "-c", "nginx.conf", "-e", "stderr"), front)

	events := bufio.NewReader(postStateless(t, "http://"+front, token, harness.Change, "", `"io.modelcontextprotocol/clientCapabilities":{},"progressToken":"p"`))
	// The second is a keep-alive, which comes long after hold_seconds.
	for range 2 {
		event, _ := events.ReadString('\n')
		expect(t, event, "notifications/progress", "waits for the owner's approval")
		_, _ = events.ReadString('\n')
	}
	s.Must("approvals", "approve", harness.List[waiting](s, "approvals", "list")[0].ID)
	rest, _ := io.ReadAll(events)
	if expect(t, string(rest), "did {}"); len(tool.Calls()) != 1 {
		t.Errorf("the tool ran %d times", len(tool.Calls()))
	}
}
