package mcphost

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json"

	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/mcpclient"
)

// These errors are about Parley's own connection to a server, not the caller's request.
const (
	codeHeaderMismatch      = -32020
	codeUnsupportedRevision = -32022
)

// relay makes an outside caller's own request. A server's JSON-RPC error is
// passed on as one.
func (p *provider) relay(req *toolv1.CallRequest, stream toolv1.ToolProviderService_CallServer) error {
	terms := req.GetRelay()
	relay := mcpclient.Relay{
		Method: terms.GetMethod(), Client: req.GetCaller().GetPrincipal(), Capabilities: terms.GetCapabilities(),
		Responses: terms.GetResponses(), State: terms.GetState(),
		Report: p.reporter(stream), WantsProgress: terms.GetWantsProgress(), LogLevel: terms.GetLogLevel(),
	}
	var out mcpclient.Outcome
	var err error
	if id := serverOf(req); id.name == "" {
		out, err = p.relayLibrary(stream.Context(), req, relay)
	} else if s := p.fleet.current("").find(id); s != nil {
		relay.Name, relay.Arguments = req.GetRef().GetTool(), req.GetArguments()
		out, err = s.call(stream.Context(), relay.Name, relaying(relay))
	} else {
		err = mcpclient.NotSent(errUnconfigured)
	}
	refusal, refused := errors.AsType[*mcpclient.Error](err)
	if !refused {
		return p.conclude(req, stream, out, err)
	}
	if refusal.Code == codeHeaderMismatch || refusal.Code == codeUnsupportedRevision {
		return p.conclude(req, stream, out, mcpclient.NotSent(errors.New(refusal.Message)))
	}
	text, err := json.Marshal(refusal, lenient())
	if err != nil {
		return p.conclude(req, stream, out, err)
	}
	return sendResult(stream, &toolv1.Result{Json: p.mask.JSON(text), IsError: true, ProtocolError: true})
}

func relaying(relay mcpclient.Relay) sender {
	return func(ctx context.Context, session *mcpclient.Session) (mcpclient.Outcome, error) {
		return session.Relay(ctx, relay)
	}
}
