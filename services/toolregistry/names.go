package toolregistry

import (
	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/digest"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
)

// Every model provider accepts a name of up to maxName characters.
const (
	maxName    = 64
	hashLength = 8
)

// plainName is a tool's name before it is made short and unique.
func plainName(ref *toolv1.Ref) string {
	if ref.GetServer() == "" {
		return ref.GetTool()
	}
	return config.ToolName(ref.GetServer(), ref.GetTool())
}

// render names tools. When several share a plain name, all of them get a hash,
// so that no server can take another's name.
func render(tools []*tool) {
	uses := make(map[string]int, len(tools))
	for _, t := range tools {
		uses[t.plain]++
	}
	for _, t := range tools {
		t.name = t.plain
		if len(t.plain) > maxName || uses[t.plain] > 1 {
			t.name = t.plain[:min(len(t.plain), maxName-hashLength-1)] + "_" + digest.Of(t.ref.GetServer(), t.ref.GetTool())[:hashLength]
		}
	}
}
