package a2aoutbound_test

import (
	"context"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"regexp"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/egress"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/pkg/service/servicetest"
	"github.com/parley-agents/parley/pkg/toolresult"
	"github.com/parley-agents/parley/services/a2aoutbound"
)

// rig is the service on a network that holds only the test's own servers.
type rig struct {
	*servicetest.Stack
	t     *testing.T
	home  home.Dir
	roots *x509.CertPool
	vault vault
	// hosts answers every lookup.
	hosts map[string]string
	// servers holds the addresses that may be dialled, and strays those that were tried besides.
	servers, strays sync.Map
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{t: t, home: home.Dir(t.TempDir()), roots: x509.NewCertPool(), hosts: map[string]string{}}
	r.roots.AddCert(r.serve(http.NotFoundHandler()).Certificate())
	r.start()
	return r
}

func (r *rig) start() {
	network := egress.Network{RootCAs: r.roots, Lookup: r.lookup, Dial: r.dial}
	r.Stack = servicetest.Start(r.t, r.home, config.Default(), service.Named(rpc.Vault, r.vault.build),
		service.Named(rpc.Outbound, func(d service.Deps) *a2aoutbound.Service { return a2aoutbound.NewOn(network, d) }))
}

func (r *rig) lookup(_ context.Context, _, host string) ([]netip.Addr, error) {
	addr, err := netip.ParseAddr(r.hosts[host])
	return []netip.Addr{addr}, err
}

func (r *rig) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if to, ok := r.servers.Load(address); ok {
		return new(net.Dialer).DialContext(ctx, network, to.(string))
	}
	r.strays.Store(address, true)
	return nil, &net.OpError{Op: "dial", Err: fmt.Errorf("nothing is at %s", address)}
}

func (r *rig) serve(handler http.Handler) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2 = true
	server.StartTLS()
	r.servers.Store(server.Listener.Addr().String(), server.Listener.Addr().String())
	r.t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server
}

type edit func(*config.RemoteAgent, *config.Config)

// use makes url the assistant's remote "acme".
func (r *rig) use(url string, edits ...edit) {
	cfg, entry := config.Default(), config.NewRemoteAgent()
	entry.Name, entry.URL, entry.AllowInsecureHTTP, entry.TimeoutSeconds = "acme", url, true, 30
	for _, edit := range edits {
		edit(&entry, cfg)
	}
	cfg.Agents[config.DefaultAgent].RemoteAgents = []config.RemoteAgent{entry}
	r.Configure(cfg)
}

func signedIn(auth string) edit {
	return func(e *config.RemoteAgent, _ *config.Config) {
		e.Auth, e.Credential, e.ClientID = auth, "${vault:ACME}", "parley"
	}
}

func within(seconds float64) edit {
	return func(e *config.RemoteAgent, _ *config.Config) { e.TimeoutSeconds = seconds }
}

func (r *rig) secret(name, value string) {
	r.vault.values.Store(name, value)
	r.Deps[rpc.Outbound].Secrets.Forget(name)
}

func (r *rig) provider() toolv1.ToolProviderServiceClient {
	return toolv1.NewToolProviderServiceClient(r.Deps[rpc.Registry].RPC.Conn(rpc.Outbound))
}

// turn is where calls come from.
type turn struct {
	*rig
	who    *callerv1.Caller
	thread string
	answer *toolv1.Answer
}

func (r *rig) on(thread string) turn { return turn{rig: r, who: caller.Owner(), thread: thread} }

func (r *rig) outside() turn {
	return turn{rig: r, who: &callerv1.Caller{Kind: callerv1.Kind_KIND_OUTSIDE, Principal: "token:1"}, thread: "theirs"}
}

// outcome is a call's end. Its kind is result, error, question or a status code.
type outcome struct {
	t          *testing.T
	kind, text string
	images     []*modelv1.Image
}

var (
	unsent  = codes.FailedPrecondition.String()
	unknown = codes.Aborted.String()
)

func (tn turn) call(tool, arguments string) outcome {
	resp, err := must(tn.provider().Call(tn.t.Context(), &toolv1.CallRequest{
		Caller: tn.who, Origin: &toolv1.Origin{Agent: config.DefaultAgent, ThreadKey: tn.thread, Thread: tn.thread},
		Ref: &toolv1.Ref{Tool: tool}, Arguments: []byte(arguments), Attended: !caller.IsOutside(tn.who), Answer: tn.answer,
	})).Recv()
	switch {
	case err != nil:
		return outcome{tn.t, status.Code(err).String(), rpc.Message(err), nil}
	case resp.GetQuestion() != nil:
		return outcome{tn.t, "question", string(resp.GetQuestion().GetRequest()), nil}
	}
	text, images := toolresult.Read(resp.GetResult())
	return outcome{tn.t, map[bool]string{false: "result", true: "error"}[resp.GetResult().GetIsError()], text, images}
}

func (tn turn) send(message string, more ...string) outcome {
	return tn.call("a2a_send_message", "{"+strings.Join(append(more, fmt.Sprintf(`"agent":"acme","message":%q`, message)), ",")+"}")
}

func (tn turn) get(id string) outcome {
	return tn.call("a2a_get_task", fmt.Sprintf(`{"agent":"acme","task_id":%q}`, id))
}

// is wants each text exactly once.
func (o outcome) is(kind string, texts ...string) outcome {
	o.t.Helper()
	for _, text := range append(texts, "") {
		if o.kind != kind || text != "" && strings.Count(o.text, text) != 1 {
			o.t.Fatalf("want %s with %q once, got %s:\n%.3000s", kind, text, o.kind, o.text)
		}
	}
	return o
}

func (o outcome) lacks(text string) outcome {
	o.t.Helper()
	if strings.Contains(o.text, text) {
		o.t.Fatalf("%q is in:\n%.3000s", text, o.text)
	}
	return o
}

func (o outcome) id(kind string) string {
	return regexp.MustCompile(kind + `_id: (.*)`).FindStringSubmatch(o.text)[1]
}

// framed is what stands inside the first frame.
func (o outcome) framed() outcome {
	tag := regexp.MustCompile(`<(untrusted-\w+)>\n`).FindStringSubmatch(o.text)
	_, inside, _ := strings.Cut(o.text, tag[0])
	o.text, _, _ = strings.Cut(inside, "\n</"+tag[1]+">")
	return o
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}
