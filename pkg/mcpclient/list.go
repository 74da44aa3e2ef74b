package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/excerpt"
	"github.com/parley-agents/parley/pkg/mcpstdio"
)

const (
	maxPages = 10_000
	// undeclaredWait is how long a server that declares no tools gets to list some.
	undeclaredWait = 3 * time.Second
)

// Tool is a tool's definition, with the parts that every host needs.
type Tool struct {
	Name        string
	Description string
	// InputSchema is always a JSON object.
	InputSchema jsontext.Value
	// ReadOnly is the server's own claim.
	ReadOnly bool
	// Definition is the whole, as the server wrote it.
	Definition jsontext.Value
}

// Item is a resource, a resource template or a prompt.
type Item struct {
	// Key is the resource's URI, the template's URI template or the prompt's name.
	Key string
	// Definition is the whole, as the server wrote it.
	Definition jsontext.Value
}

// Tools lists the server's tools, from all pages or not at all. A definition
// that cannot be used is left out and named in Repairs.
func (s *Session) Tools(ctx context.Context) ([]Tool, error) {
	definitions, err := s.toolPages(ctx)
	if err != nil {
		return nil, err
	}
	mirrored := s.terms.Load().mirrorsParams()
	tools, mirrors := make([]Tool, 0, len(definitions)), map[string][]mirror{}
	s.eachItem(definitions, "tool", "name", func(item Item, fields object) {
		tool := s.tool(item, fields)
		if mirrored {
			found, err := findMirrors(tool.InputSchema)
			if err != nil {
				s.repaired("the tool %q was left out: %v", tool.Name, err)
				return
			}
			mirrors[tool.Name] = found
		}
		tools = append(tools, tool)
	})
	s.mirrors.Store(&mirrors)
	return tools, nil
}

// toolPages also asks a server that forgot to declare its tools.
func (s *Session) toolPages(ctx context.Context) ([]jsontext.Value, error) {
	if s.Info().HasTools {
		return s.pages(ctx, "tools/list", "tools")
	}
	short, cancel := context.WithTimeout(ctx, undeclaredWait)
	defer cancel()
	definitions, err := s.pages(short, "tools/list", "tools")
	if _, refused := errors.AsType[*Error](err); refused || short.Err() != nil && ctx.Err() == nil {
		return nil, nil
	}
	if len(definitions) > 0 {
		s.repaired("it has tools but does not declare them; they were listed anyway")
	}
	return definitions, err
}

func (s *Session) tool(item Item, fields object) Tool {
	schema := fields["inputSchema"]
	if schema.Kind() != '{' {
		s.repaired("the tool %q has no input schema; it takes any object", item.Key)
		schema = jsontext.Value(`{"type":"object"}`)
	}
	return Tool{
		Name:        item.Key,
		Description: text(fields["description"]),
		InputSchema: schema,
		ReadOnly:    asObject(fields["annotations"])["readOnlyHint"].Kind() == 't',
		Definition:  item.Definition,
	}
}

// Resources lists the server's resources, if it has any.
func (s *Session) Resources(ctx context.Context) ([]Item, error) {
	return s.items(ctx, s.Info().HasResources, "resources/list", "resources", "resource", "uri")
}

// ResourceTemplates lists the server's resource templates, if it has any.
func (s *Session) ResourceTemplates(ctx context.Context) ([]Item, error) {
	return s.items(ctx, s.Info().HasResources, "resources/templates/list", "resourceTemplates", "resource template", "uriTemplate")
}

// Prompts lists the server's prompts, if it has any.
func (s *Session) Prompts(ctx context.Context) ([]Item, error) {
	return s.items(ctx, s.Info().HasPrompts, "prompts/list", "prompts", "prompt", "name")
}

func (s *Session) items(ctx context.Context, declared bool, method, member, noun, key string) (items []Item, err error) {
	if !declared {
		return nil, nil
	}
	definitions, err := s.pages(ctx, method, member)
	s.eachItem(definitions, noun, key, func(item Item, _ object) { items = append(items, item) })
	return items, err
}

// eachItem visits the definitions that have a key, once for each key.
func (s *Session) eachItem(definitions []jsontext.Value, noun, keyName string, visit func(Item, object)) {
	seen := make(map[string]bool, len(definitions))
	for _, definition := range definitions {
		fields := asObject(definition)
		switch key := text(fields[keyName]); {
		case key == "":
			s.repaired("a %s with no %s was left out: %s", noun, keyName, excerpt.Of(definition, 100))
		case seen[key]:
			s.repaired("the %s %q is listed twice; the first counts", noun, key)
		default:
			seen[key] = true
			visit(Item{key, definition}, fields)
		}
	}
}

// pages gathers one member of every page of a listing.
func (s *Session) pages(ctx context.Context, method, member string) (all []jsontext.Value, err error) {
	r, seen, size := &request{method: method}, map[string]bool{}, 0
	for len(seen) < maxPages && size <= mcpstdio.MaxMessage {
		result, err := s.query(ctx, r)
		if hasCode(err, codeMethodNotFound) && len(seen) == 0 {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		var entries []jsontext.Value
		page := asObject(result)
		if page == nil || page[member] != nil && decode(page[member], &entries) != nil {
			return nil, fmt.Errorf("%s: the reply holds no list of %s", method, member)
		}
		all, size = append(all, entries...), size+len(result)
		cursor := page["nextCursor"]
		if cursor == nil || cursor.Kind() == 'n' || string(cursor) == `""` {
			return all, nil
		}
		if seen[string(cursor)] {
			s.repaired("the pages of %s go round in a circle; each was read once", method)
			return all, nil
		}
		seen[string(cursor)], r.extra = true, encode(object{"cursor": cursor})
	}
	return nil, fmt.Errorf("%s: the list does not end within %d pages and %d MiB", method, maxPages, mcpstdio.MaxMessage>>20)
}
