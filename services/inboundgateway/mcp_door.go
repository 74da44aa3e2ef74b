package inboundgateway

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/config"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
)

const (
	mcpDoorName = "mcp"
	maxBody     = 16 << 20
	bodyWithin  = time.Minute
)

// mcpDoor serves MCP over Streamable HTTP, with no sessions. It answers
// tools/call itself, on raw bytes, and leaves every other method to the SDK.
type mcpDoor struct {
	config   *config.Live
	log      hclog.Logger
	tokens   *tokens
	runtime  runtimev1.RuntimeServiceClient
	listings *listings
}

func newMCPDoor(deps service.Deps, tokens *tokens) *mcpDoor {
	return &mcpDoor{
		config: deps.Config, log: deps.Log, tokens: tokens, listings: newListings(),
		runtime: runtimev1.NewRuntimeServiceClient(deps.RPC.Conn(rpc.Runtime)),
	}
}

func (d *mcpDoor) open() bool { return d.config.Current().Deployment.ExternalAccess.MCP.Enabled }

func (d *mcpDoor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	who, err := d.admit(r)
	if err != nil {
		d.refuse(w, err)
		return
	}
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "This server keeps no sessions: POST each message.", http.StatusMethodNotAllowed)
		return
	}
	body, ok := readBody(w, r)
	if !ok {
		return
	}
	call, failure := parseCall(r.Header, body)
	switch {
	case failure != nil:
		call.fail(w, failure)
	case call.Method == "tools/call":
		d.call(w, r, who, call)
	default:
		r.Body = io.NopCloser(bytes.NewReader(body))
		d.listings.handler(reachable(d.config.Current(), who)).ServeHTTP(w, r)
	}
}

func (d *mcpDoor) admit(r *http.Request) (*callerv1.Caller, error) {
	who, err := d.tokens.caller(r.Context(), r.Header.Get("Authorization"), mcpDoorName)
	if err == nil && !caller.IsOutside(who) {
		err = status.Error(codes.Unauthenticated, "the owner's token is not for the doors")
	}
	return who, err
}

func (d *mcpDoor) refuse(w http.ResponseWriter, err error) {
	switch {
	case errors.Is(err, errNoToken):
		w.Header().Set("WWW-Authenticate", `Bearer realm="parley"`)
		http.Error(w, "A bearer token is needed. The owner makes one with `parley tokens mint`.", http.StatusUnauthorized)
	case status.Code(err) == codes.Unauthenticated:
		w.Header().Set("WWW-Authenticate", `Bearer realm="parley", error="invalid_token"`)
		http.Error(w, "The token is unknown, expired or revoked. The owner makes one with `parley tokens mint`.", http.StatusUnauthorized)
	default:
		d.log.Warn("a call was refused", "error", err)
		w.Header().Set("Retry-After", "5")
		http.Error(w, "Parley cannot take this call now. Try again shortly.", http.StatusServiceUnavailable)
	}
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, bool) {
	var body []byte
	var err error = &http.MaxBytesError{}
	if r.ContentLength <= maxBody {
		control := http.NewResponseController(w)
		_ = control.SetReadDeadline(time.Now().Add(bodyWithin))
		body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
		_ = control.SetReadDeadline(time.Time{})
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, fmt.Sprintf("The request is larger than %d MiB.", maxBody>>20), http.StatusRequestEntityTooLarge)
	} else if err != nil {
		http.Error(w, "The request was cut short.", http.StatusBadRequest)
	}
	return body, err == nil
}
