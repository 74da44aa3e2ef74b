// Package builtin describes the tools that Parley itself offers in a workspace,
// in the one form that both mcp-host and `parley mcp serve` take.
package builtin

import (
	"context"
	"slices"

	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/toolresult"
	"github.com/parley-agents/parley/pkg/workspace"
)

// Tool is one built-in tool.
type Tool struct {
	Name, Description string
	// Schema is the JSON Schema of the arguments.
	Schema string
	Effect toolv1.Effect
	Run    Func
}

// Find returns the tool with a name.
func Find(tools []Tool, name string) (Tool, bool) {
	if i := slices.IndexFunc(tools, func(t Tool) bool { return t.Name == name }); i >= 0 {
		return tools[i], true
	}
	return Tool{}, false
}

// Func runs a tool. It may be called concurrently, and returns soon after ctx
// ends. A failure is a result like any other.
type Func func(ctx context.Context, ws *workspace.Workspace, arguments []byte) *toolv1.Result

// Typed makes a Func that decodes its arguments with Decode, and turns an error
// into a failed result.
func Typed[A any](run func(context.Context, *workspace.Workspace, A) (*toolv1.Result, error)) Func {
	return func(ctx context.Context, ws *workspace.Workspace, arguments []byte) *toolv1.Result {
		var result *toolv1.Result
		args, err := Decode[A](arguments)
		if err == nil {
			result, err = run(ctx, ws, args)
		}
		if err != nil {
			return toolresult.Errorf("%s", ws.Conceal(err.Error()))
		}
		return result
	}
}

// Annotations are MCP's hints about a tool.
type Annotations struct {
	ReadOnly    bool `json:"readOnlyHint"`
	Destructive bool `json:"destructiveHint"`
	Idempotent  bool `json:"idempotentHint"`
	OpenWorld   bool `json:"openWorldHint"`
}

// Annotations follow from the tool's effect.
func (t Tool) Annotations() Annotations {
	reads := t.Effect == toolv1.Effect_EFFECT_READ
	return Annotations{
		ReadOnly: reads, Destructive: !reads, Idempotent: reads,
		OpenWorld: !reads && t.Effect != toolv1.Effect_EFFECT_LOCAL_WRITE,
	}
}

// Proto is the tool as the gate is told of it.
func (t Tool) Proto() *toolv1.Tool {
	return &toolv1.Tool{Name: t.Name, Description: t.Description, InputSchema: []byte(t.Schema), Effect: t.Effect}
}
