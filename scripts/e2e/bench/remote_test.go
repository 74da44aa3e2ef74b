//go:build bench

package bench

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"

	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

// farAgent answers each message with a new, completed task. It holds those that say "slow".
type farAgent struct {
	cards, tasks, held atomic.Int32
	release            chan struct{}
}

func (a *farAgent) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet {
		a.cards.Add(1)
		fmt.Fprint(w, `{"supportedInterfaces":[{"url":"/rpc","protocolBinding":"JSONRPC","protocolVersion":"1.0"}]}`)
		return
	}
	if bytes.Contains(must(io.ReadAll(r.Body)), []byte("slow")) {
		a.held.Add(1)
		select {
		case <-a.release:
		case <-r.Context().Done():
		}
	}
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,"result":{"task":{"id":"%d","contextId":"c","status":{"state":"TASK_STATE_COMPLETED"},`+
		`"artifacts":[{"artifactId":"a","parts":[{"text":"far reply"}]}]}}}`, a.tasks.Add(1))
}

// sendFar takes the whole way: gateway, gate, secret check, audit and memory.
func sendFar(t *testing.T, conn *grpc.ClientConn, text string) error {
	stream, err := registryv1.NewRegistryServiceClient(conn).Call(t.Context(),
		&registryv1.CallRequest{Name: "a2a_send_message", Arguments: fmt.Appendf(nil, `{"agent":"far","message":%q}`, text)})
	if err != nil {
		return err
	}
	resp, err := stream.Recv()
	if err == nil && !bytes.Contains(resp.GetResult().GetJson(), []byte("far reply")) {
		err = fmt.Errorf("the reply was %v", resp)
	}
	return err
}

func sendDirectly(server *httptest.Server) {
	resp, err := server.Client().Post(server.URL+"/rpc", "application/json", strings.NewReader(
		`{"jsonrpc":"2.0","id":1,"method":"SendMessage","params":{"message":{"messageId":"m","role":"ROLE_USER","parts":[{"text":"hello"}]}}}`))
	must(0, err)
	defer resp.Body.Close()
	must(io.ReadAll(resp.Body))
}

func TestRemoteAgents(t *testing.T) {
	const slowCalls, callsPerConnection = 500, 100
	far := &farAgent{release: make(chan struct{})}
	server, trust := harness.ServeTLS(t, far)
	r := newRig(t, "trusted")
	r.Env = append(r.Env, trust)
	r.Write("agents/sender/agent.json5", fmt.Sprintf(
		`{remote_agents: [{name: "far", url: %q, allow_insecure_http: true, auth: "bearer", credential: "${vault:FAR}"}]}`, server.URL))
	r.start().Pipe("the credential", "vault", "set", "FAR")
	conn, turns := r.Dial(), 0
	send := func() { must(0, sendFar(t, conn, "hello")) }
	turn := func() { turns++; must(0, ask(t.Context(), conn, fmt.Sprint("t", turns), "hello")) }

	direct, through, idleTurn := timed(501, func() { sendDirectly(server) }), timed(501, send), timed(201, turn)
	atMost(t, "a2a_send_message, over a direct client", ms(through-direct), 2, "ms")

	var slow errgroup.Group
	for range slowCalls / callsPerConnection {
		conn := r.Dial()
		for range callsPerConnection {
			slow.Go(func() error { return sendFar(t, conn, "slow") })
		}
	}
	harness.Eventually(t, "all slow calls have arrived", func() bool { return far.held.Load() == slowCalls })
	atMost(t, "a send, beside 500 slow ones", ms(timed(501, send))/ms(through), 1.5, "× alone")
	atMost(t, "a turn, beside 500 slow sends", ms(timed(201, turn))/ms(idleTurn), 1.5, "× alone")
	report("memory with 500 slow sends", memory(r.pid(), "VmRSS"), "MiB")
	close(far.release)
	must(0, slow.Wait())
	atMost(t, "cards fetched for all those sends", float64(far.cards.Load()), 1, "")
}
