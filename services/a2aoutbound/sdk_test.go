package a2aoutbound_test

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/parley-agents/parley/pkg/caller"
	remotev1 "github.com/parley-agents/parley/pkg/gen/parley/remote/v1"
	"github.com/parley-agents/parley/pkg/rpc"
)

// travelAgent asks before it books, and takes as long over "slow" as the test likes.
func travelAgent(finish <-chan struct{}) a2asrv.AgentExecutorFunc {
	return func(ctx context.Context, ec *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
		return func(yield func(a2a.Event, error) bool) {
			say := func(state a2a.TaskState, text string) {
				yield(a2a.NewStatusUpdateEvent(ec, state, a2a.NewMessage(a2a.MessageRoleAgent, a2a.NewTextPart(text))), nil)
			}
			text := ec.Message.Parts[0].Text()
			if ec.StoredTask == nil {
				yield(a2a.NewSubmittedTask(ec, ec.Message), nil)
			}
			switch {
			case ec.StoredTask != nil:
				say(a2a.TaskStateCompleted, "Booked for "+text)
			case text == "book":
				say(a2a.TaskStateInputRequired, "Which city?")
			case text == "fail":
				say(a2a.TaskStateFailed, "No seats")
			case text == "slow":
				select {
				case <-finish:
				case <-ctx.Done():
				}
				say(a2a.TaskStateCompleted, "At last")
			default:
				say(a2a.TaskStateWorking, "Looking")
				first := a2a.NewArtifactEvent(ec, a2a.NewTextPart("Hel"))
				yield(first, nil)
				yield(a2a.NewArtifactUpdateEvent(ec, first.Artifact.ID, a2a.NewTextPart("lo there")), nil)
				yield(a2a.NewArtifactEvent(ec, a2a.NewDataPart(map[string]any{"seats": 2}), a2a.NewRawPart([]byte("a,b")),
					a2a.NewFileURLPart("https://files.example/t.pdf", "application/pdf")), nil)
				say(a2a.TaskStateCompleted, "Hello there")
			}
		}
	}
}

func TestEveryDialectOfTheGoSDK(t *testing.T) {
	for _, dialect := range []struct {
		name, endpoint string
		handler        func(a2asrv.RequestHandler, ...a2asrv.TransportOption) http.Handler
	}{
		{"1.0 JSONRPC", `"supportedInterfaces":[{"url":%q,"protocolBinding":"JSONRPC","protocolVersion":"1.0"}]`, a2asrv.NewJSONRPCHandler},
		{"1.0 HTTP+JSON", `"supportedInterfaces":[{"url":%q,"protocolBinding":"HTTP+JSON","protocolVersion":"1.0","tenant":"eu"}]`,
			func(h a2asrv.RequestHandler, _ ...a2asrv.TransportOption) http.Handler {
				return a2asrv.NewTenantRESTHandler("/{eu}", h)
			}},
		{"0.3 JSONRPC", `"url":%q,"protocolVersion":"0.3.0"`, a2av0.NewJSONRPCHandler},
		{"0.3 HTTP+JSON", `"url":"x:1","preferredTransport":"GRPC","additionalInterfaces":[{"url":%q,"transport":"HTTP+JSON"}]`, a2av0.NewRESTHandler},
	} {
		for _, streaming := range []bool{true, false} {
			t.Run(fmt.Sprint(dialect.name, " streaming ", streaming), func(t *testing.T) {
				r, mux, finish := newRig(t), http.NewServeMux(), make(chan struct{})
				base := r.serve(mux).URL + "/travel"
				mux.Handle("/travel/a2a/", http.StripPrefix("/travel/a2a", dialect.handler(a2asrv.NewHandler(travelAgent(finish)))))
				mux.HandleFunc("/travel/.well-known/agent.json", func(w http.ResponseWriter, _ *http.Request) {
					fmt.Fprintf(w, `{"capabilities":{"streaming":%t},`+dialect.endpoint+`}`, streaming, base+"/a2a/")
				})
				converse(r, base, finish)
			})
		}
	}
}

func converse(r *rig, base string, finish chan struct{}) {
	r.use(base)
	checked := must(remotev1.NewRemoteServiceClient(r.Deps[rpc.Gateway].RPC.Conn(rpc.Outbound)).Check(r.t.Context(),
		&remotev1.CheckRequest{Caller: caller.Owner(), Agent: "assistant", Name: "acme"}))
	equal(r.t, checked.GetSteps()[5].GetDetail(), "the endpoint let us in and speaks A2A; no message was sent")
	hello := r.on("t").send("hi").is("result", "State: completed", "Hello there", `{"seats":2}`, "a,b", "https://files.example/t.pdf")
	asked := r.on("t").send("book").is("result", "State: input-required", "Which city?")
	booked := r.on("t").send("Oslo").is("result", "State: completed", "Booked for Oslo").lacks("Which city?")
	equal(r.t, booked.id("task"), asked.id("task"))
	equal(r.t, booked.id("context"), hello.id("context"))
	r.on("t").send("fail").is("error", "State: failed", "No seats")
	r.on("t").send("hi", `"task_id":"gone"`).is("error", "answered with an error")

	r.use(base, within(2))
	slow := r.on("t").send("slow").is("result", "State: working", "a2a_get_task")
	close(finish)
	r.use(base)
	r.on("t").get(slow.id("task")).is("result", "State: completed", "At last")
}
