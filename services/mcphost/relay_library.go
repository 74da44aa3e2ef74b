package mcphost

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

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
func (p *provider) relayLibrary(ctx context.Context, req *toolv1.CallRequest, relay mcpclient.Relay) (out mcpclient.Outcome, err error) {
	var params libraryParams
	if json.Unmarshal(req.GetArguments(), &params) != nil {
		return out, &mcpclient.Error{Code: codeInvalidParams, Message: "the params do not fit " + relay.Method}
	}
	servers := p.reached(ctx, req.GetRelay().GetServers())
	var s *server
	switch relay.Method {
	case "resources/list":
		return listing("resources", resourceShelf(servers).merged(ctx, func(h holding) []mcpclient.Item { return h.listed }))
	case "resources/templates/list":
		return listing("resourceTemplates", resourceShelf(servers).merged(ctx, func(h holding) []mcpclient.Item { return h.templates }))
	case "prompts/list":
		return listing("prompts", promptDefinitions(promptShelf(servers).offeredPrompts(ctx)))
	case "resources/read":
		relay.Name = params.URI
		s, err = resourceShelf(servers).resourceOwner(ctx, params.URI)
	case "prompts/get":
		relay.Arguments = params.Arguments
		s, relay.Name, err = promptShelf(servers).promptOwner(ctx, params.Name)
	default:
		return complete(ctx, servers, params)
	}
	if err != nil {
		return out, err
	}
	return s.call(ctx, "", relaying(relay))
}

func (p *provider) reached(ctx context.Context, named []string) []*server {
	ctx, cancel := context.WithTimeout(ctx, libraryPatience)
	defer cancel()
	servers := slices.DeleteFunc(p.fleet.view(""), func(s *server) bool { return !slices.Contains(named, s.id.name) })
	for _, s := range servers {
		if s.current().catalog == nil {
			s.settled(ctx)
		}
	}
	return servers
}

func listing(member string, all []jsontext.Value) (mcpclient.Outcome, error) {
	result, err := json.Marshal(map[string][]jsontext.Value{member: all}, lenient())
	return mcpclient.Outcome{Result: result}, err
}

// merged leaves out a server that cannot be asked, so that it costs the others nothing.
func (sh shelf) merged(ctx context.Context, part func(holding) []mcpclient.Item) (all []jsontext.Value) {
	for _, h := range sh.holdings(ctx) {
		all = append(all, definitions(part(h))...)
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

func complete(ctx context.Context, servers []*server, params libraryParams) (out mcpclient.Outcome, err error) {
	var s *server
	if params.Ref.Type == "ref/prompt" {
		s, params.Ref.Name, err = promptShelf(servers).promptOwner(ctx, params.Ref.Name)
	} else {
		s, err = resourceShelf(servers).resourceOwner(ctx, params.Ref.URI)
	}
	if err != nil {
		return out, err
	}
	raw, _ := json.Marshal(params) // it came from valid JSON
	return s.call(ctx, "", func(ctx context.Context, session *mcpclient.Session) (out mcpclient.Outcome, err error) {
		out.Result, err = session.Complete(ctx, raw)
		return out, err
	})
}

// offeredPrompt is a prompt under its own name or, if several servers have that
// name, under <server>/<name>.
type offeredPrompt struct {
	mcpclient.Item
	name   string
	server *server
}

func (sh shelf) offeredPrompts(ctx context.Context) (all []offeredPrompt) {
	uses := map[string]int{}
	for i, h := range sh.holdings(ctx) {
		for _, item := range h.listed {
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
