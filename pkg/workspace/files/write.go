package files

import (
	"context"
	"fmt"

	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/toolresult"
	"github.com/parley-agents/parley/pkg/workspace"
)

type writeArgs struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

func write(ctx context.Context, ws *workspace.Workspace, args writeArgs) (*toolv1.Result, error) {
	was, err := ws.Write(ctx, args.Path, []byte(args.Content))
	verb := "Replaced"
	if was.Info == nil {
		verb = "Created"
	}
	return toolresult.Text(fmt.Sprintf("%s %s (%d bytes).", verb, was.Name, len(args.Content))), err
}
