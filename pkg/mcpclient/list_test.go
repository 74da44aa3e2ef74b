package mcpclient_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/parley-agents/parley/pkg/mcpclient"
	"github.com/parley-agents/parley/pkg/mcpclient/mcptest"
)

func names(tools []mcpclient.Tool) (names []string) {
	for _, tool := range tools {
		names = append(names, tool.Name)
	}
	return names
}

func TestOneBadToolCostsNoOther(t *testing.T) {
	t.Parallel()
	const good = `{"name":"good", "inputSchema":{"maximum":9007199254740993},"outputSchema":{},"x-new":1}`
	s := overPipes(t, mcptest.Server{"tools/list": mcptest.Replying(`{"tools":[null,7,{"name":5},` + good +
		`,{"name":"good"},{"name":"bare","description":null,"annotations":{"readOnlyHint":"true"}}]}`)}.Serve, mcpclient.Options{})
	tools, err := s.Tools(bounded(t))
	check(t, err)
	if !slices.Equal(names(tools), []string{"good", "bare"}) || string(tools[0].Definition) != good || tools[1].ReadOnly {
		t.Fatalf("tools: %+v", tools)
	}
	wantText(t, tools[0].InputSchema, "9007199254740993")
	wantText(t, tools[1].InputSchema, `"object"`)
	for _, repair := range []string{"no name", "twice", "no input schema"} {
		wantRepair(t, s, repair)
	}
}

func TestPages(t *testing.T) {
	t.Parallel()
	page := func(name, cursor string) string {
		return fmt.Sprintf(`{"tools":[{"name":%q,"inputSchema":{}}],"nextCursor":%s}`, name, cursor)
	}
	for name, c := range map[string]struct {
		pages map[string]string
		want  []string
	}{
		"an empty page":    {map[string]string{"": page("a", `"1"`), "1": `{"tools":[],"nextCursor":2}`, "2": page("b", "null")}, []string{"a", "b"}},
		"an empty cursor":  {map[string]string{"": page("a", `""`)}, []string{"a"}},
		"a circle":         {map[string]string{"": page("a", `"1"`), "1": page("b", `"2"`), "2": page("c", `"1"`)}, []string{"a", "b", "c"}},
		"a page that errs": {map[string]string{"": page("a", `"1"`)}, nil},
		"not a list":       {map[string]string{"": `{"tools":{}}`}, nil},
	} {
		s := overPipes(t, mcptest.Server{"tools/list": func(r *mcptest.Request) {
			if result, ok := c.pages[r.Param("cursor")]; ok {
				r.Reply(result)
			} else {
				r.Fail(-32601, "gone")
			}
		}}.Serve, mcpclient.Options{})
		if tools, err := s.Tools(bounded(t)); !slices.Equal(names(tools), c.want) || (err != nil) != (c.want == nil) {
			t.Errorf("%s: %q, %v", name, names(tools), err)
		}
	}
}

func TestEndlessPagesEnd(t *testing.T) {
	t.Parallel()
	s := overPipes(t, mcptest.Server{"prompts/list": func(r *mcptest.Request) { r.Reply(`{"nextCursor":"` + string(r.ID) + `"}`) }}.Serve, mcpclient.Options{})
	_, err := s.Prompts(bounded(t))
	wantText(t, fmt.Append(nil, err), "does not end")
}

func TestUndeclaredToolsAreListed(t *testing.T) {
	t.Parallel()
	s := overPipes(t, mcptest.Server{
		"initialize":     mcptest.Replying(`{"protocolVersion":"2024-11-05","capabilities":{}}`),
		"tools/list":     mcptest.Replying(`{"tools":[{"name":"a","inputSchema":{}}]}`),
		"resources/list": mcptest.Ignore,
	}.Serve, mcpclient.Options{})
	tools, err := s.Tools(bounded(t))
	check(t, err)
	if resources, err := s.Resources(bounded(t)); len(tools) != 1 || resources != nil || err != nil {
		t.Errorf("%v, %v, %v", tools, resources, err)
	}
	wantRepair(t, s, "does not declare")
}
