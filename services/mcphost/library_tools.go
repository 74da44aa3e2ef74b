package mcphost

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/toolresult"
)

// lenient takes a server's JSON as it comes.
func lenient() json.Options {
	return json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

func (sh shelf) list(ctx context.Context, _ query) (*toolv1.Result, error) {
	type row struct {
		Server    string           `json:"server"`
		Resources []jsontext.Value `json:"resources,omitempty"`
		Templates []jsontext.Value `json:"resourceTemplates,omitempty"`
		Prompts   []jsontext.Value `json:"prompts,omitempty"`
		Error     string           `json:"error,omitempty"`
	}
	var rows []row
	for i, h := range sh.holdings(ctx) {
		r := row{Server: sh.servers[i].id.name, Resources: definitions(h.GetListed()), Templates: definitions(h.GetTemplates())}
		if sh.kind == "prompt" {
			r.Prompts, r.Resources = r.Resources, nil
		}
		if h.err != nil {
			r.Error = message(h.err)
		}
		rows = append(rows, r)
	}
	text, err := json.Marshal(rows, lenient())
	return toolresult.Text(string(text)), err
}

func definitions(items []*mcphostv1.Item) (all []jsontext.Value) {
	for _, item := range items {
		all = append(all, item.GetDefinition())
	}
	return all
}

// reply is a ReadResourceResult or a GetPromptResult.
type reply struct {
	Contents []jsontext.Value `json:"contents"`
	Messages []struct {
		Role    string         `json:"role"`
		Content jsontext.Value `json:"content"`
	} `json:"messages"`
}

func (sh shelf) readResource(ctx context.Context, q query) (*toolv1.Result, error) {
	if q.URI == "" {
		return nil, errors.New(`"uri" is required; ` + listResources + " lists them")
	}
	return sh.fetch(ctx, &mcphostv1.Query{Kind: mcphostv1.Query_KIND_READ_RESOURCE, Key: q.URI})
}

func (sh shelf) getPrompt(ctx context.Context, q query) (*toolv1.Result, error) {
	if q.Name == "" {
		return nil, errors.New(`"name" is required; ` + listPrompts + " lists them")
	}
	if q.Arguments.Kind() == 'n' {
		q.Arguments = nil
	}
	return sh.fetch(ctx, &mcphostv1.Query{Kind: mcphostv1.Query_KIND_GET_PROMPT, Key: q.Name, Arguments: q.Arguments})
}

// fetch asks the key's owner, and passes on its reply as a tool's content.
func (sh shelf) fetch(ctx context.Context, q *mcphostv1.Query) (*toolv1.Result, error) {
	s, err := sh.owner(ctx, q.GetKey())
	if err != nil {
		return nil, err
	}
	var r reply
	report, err := s.ask(ctx, q)
	if err == nil {
		err = json.Unmarshal(report.GetResult().GetJson(), &r, lenient())
	}
	if err != nil {
		return nil, fmt.Errorf("MCP server %s: %w", s.id.name, err)
	}
	result, err := json.Marshal(map[string][]jsontext.Value{"content": r.blocks()}, lenient())
	return &toolv1.Result{Json: result}, err
}

func (r reply) blocks() (blocks []jsontext.Value) {
	for _, contents := range r.Contents {
		blocks = append(blocks, fmt.Appendf(nil, `{"type":"resource","resource":%s}`, []byte(contents)))
	}
	for _, m := range r.Messages {
		heading, _ := jsontext.AppendQuote([]byte(`{"type":"text","text":`), m.Role+":") // bad UTF-8 is replaced
		if blocks = append(blocks, append(heading, '}')); len(m.Content) > 0 {
			blocks = append(blocks, m.Content)
		}
	}
	return blocks
}
