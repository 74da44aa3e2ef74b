package codeintel

import (
	"context"

	"github.com/parley-agents/parley/pkg/builtin"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/toolresult"
	"github.com/parley-agents/parley/pkg/workspace"
)

const (
	searchSchema = `{"type":"object","properties":{
"path":{"type":"string","description":"A file to outline, or a folder to search in (default: the workspace)"},
"query":{"type":"string","description":"A name, or part of one"}
},"additionalProperties":false}`
	targetSchema = `{"type":"object","properties":{
"path":{"type":"string"},
"line":{"type":"integer","minimum":1},
"symbol":{"type":"string","description":"The name as it is written on that line"},
"column":{"type":"integer","minimum":1,"description":"In characters; needed only without symbol, or if the line has it twice"}
},"required":["path","line"],"additionalProperties":false}`
	fileSchema = `{"type":"object","properties":{"path":{"type":"string"}},"required":["path"],"additionalProperties":false}`
)

type file struct {
	Path string `json:"path"`
}

// Tools are the five code tools.
func (s *Servers) Tools() []builtin.Tool {
	return []builtin.Tool{
		tool("code_symbols", "Outline a source file's types and functions, or search the project for declarations by name.", searchSchema, s.symbols),
		tool("code_definition", "Find where the symbol on a line of a source file is defined.", targetSchema,
			func(ctx context.Context, ws *workspace.Workspace, t target) (string, error) {
				return s.askAbout(ctx, ws, t.Path, t.definition)
			}),
		tool("code_references", "Find every use of the symbol on a line of a source file. Unlike grep, it tells namesakes apart.", targetSchema,
			func(ctx context.Context, ws *workspace.Workspace, t target) (string, error) {
				return s.askAbout(ctx, ws, t.Path, t.references)
			}),
		tool("code_hover", "Show the type and documentation of the symbol on a line of a source file.", targetSchema,
			func(ctx context.Context, ws *workspace.Workspace, t target) (string, error) {
				return s.askAbout(ctx, ws, t.Path, t.hover)
			}),
		tool("code_diagnostics", "List the compiler's errors and warnings for one source file, as the files now stand.", fileSchema,
			func(ctx context.Context, ws *workspace.Workspace, f file) (string, error) {
				return s.askAbout(ctx, ws, f.Path, diagnostics)
			}),
	}
}

func tool[A any](name, description, schema string, run func(context.Context, *workspace.Workspace, A) (string, error)) builtin.Tool {
	return builtin.Tool{
		Name: name, Description: description, Schema: schema, Effect: toolv1.Effect_EFFECT_READ,
		Run: builtin.Typed(func(ctx context.Context, ws *workspace.Workspace, args A) (*toolv1.Result, error) {
			text, err := run(ctx, ws, args)
			return toolresult.Text(text), err
		}),
	}
}
