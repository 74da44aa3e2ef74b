package toolregistry

import (
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/rpc"
)

const (
	methodCall = "tools/call"
	// A listing waits for a server that has been starting for less than this.
	listPatience = 10 * time.Second
)

// relay takes an outside caller's own call of a re-published server. No error
// here follows a write that has no record, so the caller may always ask again.
func (g *gate) relay(ctx context.Context, req *registryv1.CallRequest, out answers) error {
	if req.GetRelay() == nil || req.GetId() != "" || req.GetOrigin() != nil {
		return status.Error(codes.InvalidArgument, "an outside caller's own call is a relay, with no id and no origin")
	}
	call, err := newCall(req)
	if err == nil {
		err = g.admitRelayed(ctx, call, req.GetTicket(), out)
	}
	no, refused := errors.AsType[refusal](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errBadTicket):
		g.noteRefusal(call, refusal{reason: "its requestState is not valid"})
		return err
	case !refused:
		return status.Error(codes.FailedPrecondition, rpc.Message(err))
	}
	if g.noteRefusal(call, no); no.missing {
		return status.Error(codes.NotFound, no.reason)
	}
	return out.result(no.result())
}

// takeRelayed does not parse the arguments again: the door has refused invalid
// JSON and duplicate keys.
func takeRelayed(call *registryv1.Record, arguments jsontext.Value) error {
	call.Relay.State, call.Relay.Servers = nil, nil
	switch {
	case len(arguments) == 0 || arguments.Kind() == 'n':
		call.Arguments = []byte("{}")
	case arguments.Kind() == '{':
		call.Arguments = arguments
	default:
		return refusal{reason: "the arguments must be a JSON object"}
	}
	return nil
}

// admitRelayed gives a record to a call that needs or has had a person's
// approval. Any other write still looks for one, since it may have waited
// before a rule came to cover it.
func (g *gate) admitRelayed(ctx context.Context, call *registryv1.Record, ticket string, out answers) error {
	t, ask, err := g.check(ctx, call)
	if err != nil {
		return err
	}
	t.describe(call)
	first := waiting
	if ticket != "" {
		carried, err := g.redeem(ctx, call, ticket)
		if err != nil {
			return err
		}
		if carried {
			first = approved
		}
	}
	switch {
	case ask || first == approved:
		call.Id, err = g.claim(ctx, call, ticket)
	case !t.reads() && ticket == "":
		call.Id, err = g.claimed(ctx, call)
	}
	if err != nil {
		return err
	}
	if call.GetId() == "" {
		return g.runUnrecorded(ctx, call, out)
	}
	return g.join(ctx, call, first, out)
}

// join follows the record with the call's id, and makes it if it is the first.
func (g *gate) join(ctx context.Context, call *registryv1.Record, first registryv1.State, out answers) error {
	row, err := g.records.table.Get(ctx, call.GetId())
	if err == nil && row.Value == nil {
		row, err = g.records.put(ctx, row, g.records.awaiting(call, first))
	}
	if err == nil {
		err = out.wait(row.Value)
	}
	if err != nil {
		return err
	}
	return g.advance(ctx, row, out)
}

// libraryMethod is a request for resources or prompts. It passes the gate as a
// read, under the name of the built-in tool with which an agent does the same.
type libraryMethod struct {
	tool string
	// browses means that nobody is ever asked, since clients do it unprompted.
	browses bool
}

var libraryMethods = map[string]*libraryMethod{
	"resources/list":           {"mcp_list_resources", true},
	"resources/templates/list": {"mcp_list_resource_templates", true},
	"prompts/list":             {"mcp_list_prompts", true},
	"completion/complete":      {"mcp_complete", true},
	"resources/read":           {"mcp_read_resource", false},
	"prompts/get":              {"mcp_get_prompt", false},
}

// libraryTool also names the call.
func libraryTool(call *registryv1.Record) (*tool, error) {
	method := libraryMethods[call.GetRelay().GetMethod()]
	if method == nil {
		return nil, noSuchTool(call)
	}
	call.Name = method.tool
	ref := &toolv1.Ref{Provider: rpc.MCPHost, Tool: method.tool}
	return &tool{ref: ref, name: method.tool, plain: method.tool, effect: toolv1.Effect_EFFECT_READ, library: method}, nil
}

func (g *gate) ListRepublished(ctx context.Context, req *registryv1.ListRepublishedRequest) (*registryv1.ListRepublishedResponse, error) {
	p := relayPolicy(g.config.Current(), req.GetCaller())
	cat, err := g.catalogs.await(ctx, "", func(c *catalog) (until time.Time) {
		for _, server := range p.servers {
			if end := c.starting[server].Add(listPatience); end.After(until) {
				until = end
			}
		}
		return until
	})
	if err != nil {
		return nil, err
	}
	resp := &registryv1.ListRepublishedResponse{}
	for _, t := range cat.tools {
		if p.reaches(t) {
			resp.Tools = append(resp.Tools, &registryv1.RepublishedTool{Name: t.name, Definition: t.spec.GetDefinition(), NeedsApproval: p.asks(t) != askNever})
		}
	}
	return resp, nil
}
