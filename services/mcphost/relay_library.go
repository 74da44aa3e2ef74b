package mcphost

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/mcpclient"
)

const (
	codeInvalidParams = -32602
	// A request waits this long for servers that have never been seen.
	libraryPatience = 10 * time.Second
)

// libraryParams is the params of any request for resources, prompts or completion.
type libraryParams struct {
	Name      string         `json:"name,omitzero"`
	URI       string         `json:"uri,omitzero"`
	Arguments jsontext.Value `json:"arguments,omitzero"`
	Ref       struct {
		Type string `json:"type"`
		Name string `json:"name,omitzero"`
		URI  string `json:"uri,omitzero"`
	} `json:"ref,omitzero"`
	Argument jsontext.Value `json:"argument,omitzero"`
	Context  jsontext.Value `json:"context,omitzero"`
}

// relayLibrary answers from the servers that the caller reaches, and no others.
func (p *provider) relayLibrary(req *toolv1.CallRequest, stream toolv1.ToolProviderService_CallServer) (_ *mcphostv1.Report, err error) {
	ctx, method := stream.Context(), req.GetRelay().GetMethod()
	var params libraryParams
	if json.Unmarshal(req.GetArguments(), &params) != nil {
		return nil, &mcpclient.Error{Code: codeInvalidParams, Message: "the params do not fit " + method}
	}
	servers := p.reached(ctx, req.GetRelay().GetServers())
	var s *server
	call := &toolv1.CallRequest{Caller: req.GetCaller(), Relay: req.GetRelay(), Ref: &toolv1.Ref{}}
	switch method {
	case "resources/list":
		return listing("resources", resourceShelf(servers).merged(ctx, (*mcphostv1.Report).GetListed))
	case "resources/templates/list":
		return listing("resourceTemplates", resourceShelf(servers).merged(ctx, (*mcphostv1.Report).GetTemplates))
	case "prompts/list":
		return listing("prompts", promptDefinitions(promptShelf(servers).offeredPrompts(ctx)))
	case "resources/read":
		call.Ref.Tool = params.URI
		s, err = resourceShelf(servers).resourceOwner(ctx, params.URI)
	case "prompts/get":
		call.Arguments = params.Arguments
		s, call.Ref.Tool, err = promptShelf(servers).promptOwner(ctx, params.Name)
	default:
		return complete(ctx, servers, params)
	}
	if err != nil {
		return nil, err
	}
	return s.send(call, stream)
}

func (p *provider) reached(ctx context.Context, named []string) []*server {
	ctx, cancel := context.WithTimeout(ctx, libraryPatience)
	defer cancel()
	unseen := func(s *server) bool {
		st := s.visible()
		return st.state == starting && st.catalog == nil
	}
	for {
		servers := slices.DeleteFunc(p.fleet.survey(ctx, ""), func(s *server) bool { return !slices.Contains(named, s.id.name) })
		if !slices.ContainsFunc(servers, unseen) || !wait(ctx, handAgain) {
			return servers
		}
	}
}

func listing(member string, all []jsontext.Value) (*mcphostv1.Report, error) {
	result, err := json.Marshal(map[string][]jsontext.Value{member: all}, lenient())
	return &mcphostv1.Report{Result: &toolv1.Result{Json: result}}, err
}

// merged leaves out a server that cannot be asked, so that it costs the others nothing.
func (sh shelf) merged(ctx context.Context, part func(*mcphostv1.Report) []*mcphostv1.Item) (all []jsontext.Value) {
	for _, h := range sh.holdings(ctx) {
		all = append(all, definitions(part(h.Report))...)
	}
	return all
}

func (sh shelf) resourceOwner(ctx context.Context, uri string) (*server, error) {
	s, err := sh.owner(ctx, uri)
	if err != nil {
		data, _ := json.Marshal(map[string]string{"uri": uri}) // it came from valid JSON
		return nil, &mcpclient.Error{Code: codeInvalidParams, Message: "Resource not found: no server has it, or more than one has", Data: data}
	}
	return s, nil
}

func complete(ctx context.Context, servers []*server, params libraryParams) (_ *mcphostv1.Report, err error) {
	var s *server
	if params.Ref.Type == "ref/prompt" {
		s, params.Ref.Name, err = promptShelf(servers).promptOwner(ctx, params.Ref.Name)
	} else {
		s, err = resourceShelf(servers).resourceOwner(ctx, params.Ref.URI)
	}
	if err != nil {
		return nil, err
	}
	raw, _ := json.Marshal(params) // it came from valid JSON
	return s.ask(ctx, &mcphostv1.Query{Kind: mcphostv1.Query_KIND_COMPLETE, Arguments: raw})
}

// offeredPrompt is a prompt under its own name or, if several servers have that
// name, under <server>/<name>.
type offeredPrompt struct {
	*mcphostv1.Item
	name   string
	server *server
}

func (sh shelf) offeredPrompts(ctx context.Context) (all []offeredPrompt) {
	uses := map[string]int{}
	for i, h := range sh.holdings(ctx) {
		for _, item := range h.GetListed() {
			all = append(all, offeredPrompt{item, item.Key, sh.servers[i]})
			uses[item.Key]++
		}
	}
	for i, prompt := range all {
		if uses[prompt.Key] > 1 {
			all[i].name = prompt.server.id.name + "/" + prompt.Key
		}
	}
	return all
}

func promptDefinitions(prompts []offeredPrompt) (all []jsontext.Value) {
	for _, prompt := range prompts {
		var fields map[string]jsontext.Value
		if prompt.name != prompt.Key && json.Unmarshal(prompt.Definition, &fields, lenient()) == nil {
			fields["name"], _ = json.Marshal(prompt.name, lenient()) // neither can fail
			prompt.Definition, _ = json.Marshal(fields, lenient(), json.Deterministic(true))
		}
		all = append(all, prompt.Definition)
	}
	return all
}

// promptOwner returns a prompt's server, and that server's name for it.
func (sh shelf) promptOwner(ctx context.Context, name string) (*server, string, error) {
	if len(sh.servers) == 1 {
		return sh.servers[0], name, nil
	}
	found := slices.DeleteFunc(sh.offeredPrompts(ctx), func(prompt offeredPrompt) bool { return prompt.name != name })
	if len(found) != 1 {
		return nil, "", &mcpclient.Error{Code: codeInvalidParams, Message: fmt.Sprintf("unknown prompt %.100q; prompts/list names the ones that you can use", name)}
	}
	return found[0].server, found[0].Key, nil
}
