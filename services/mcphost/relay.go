package mcphost

import (
	"errors"

	"github.com/go-json-experiment/json"

	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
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
	var report *mcphostv1.Report
	var err error
	if serverOf(req).name == "" {
		report, err = p.relayLibrary(req, stream)
	} else {
		report, err = p.callServer(req, stream)
	}
	refusal, refused := errors.AsType[*mcpclient.Error](err)
	if !refused {
		return p.conclude(req, stream, report, err)
	}
	if refusal.Code == codeHeaderMismatch || refusal.Code == codeUnsupportedRevision {
		return p.conclude(req, stream, report, mcpclient.NotSent(errors.New(refusal.Message)))
	}
	text, err := json.Marshal(refusal, lenient())
	if err != nil {
		return p.conclude(req, stream, report, err)
	}
	return sendResult(stream, &toolv1.Result{Json: p.mask.JSON(text), IsError: true, ProtocolError: true})
}

func relayOf(req *toolv1.CallRequest, report func(mcpclient.Progress)) mcpclient.Relay {
	terms := req.GetRelay()
	return mcpclient.Relay{
		Method: terms.GetMethod(), Name: req.GetRef().GetTool(), Arguments: req.GetArguments(),
		Client: req.GetCaller().GetPrincipal(), Capabilities: terms.GetCapabilities(),
		Responses: terms.GetResponses(), State: terms.GetState(),
		Report: report, WantsProgress: terms.GetWantsProgress(), LogLevel: terms.GetLogLevel(),
	}
}
