package mcphost

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/mcpclient"
)

// ask puts a query to the server, wherever it runs.
func (s *server) ask(ctx context.Context, q *mcphostv1.Query) (*mcphostv1.Report, error) {
	return s.do(ctx, &mcphostv1.Errand{Kind: &mcphostv1.Errand_Query{Query: q}}, nil)
}

// query reports what could be listed even when it fails.
func (s *server) query(ctx context.Context, q *mcphostv1.Query) (*mcphostv1.Report, error) {
	var listed, templates []mcpclient.Item
	var result jsontext.Value
	err := s.use(ctx, func(ctx context.Context, st *status) (err error) {
		switch session := st.link.session; q.GetKind() {
		case mcphostv1.Query_KIND_LIST_RESOURCES:
			var templatesErr error
			listed, err = session.Resources(ctx)
			templates, templatesErr = session.ResourceTemplates(ctx)
			err = errors.Join(err, templatesErr)
		case mcphostv1.Query_KIND_LIST_PROMPTS:
			listed, err = session.Prompts(ctx)
		case mcphostv1.Query_KIND_READ_RESOURCE:
			result, err = session.ReadResource(ctx, q.GetKey())
		case mcphostv1.Query_KIND_GET_PROMPT:
			result, err = session.GetPrompt(ctx, q.GetKey(), q.GetArguments())
		default:
			result, err = session.Complete(ctx, q.GetArguments())
		}
		return err
	})
	return &mcphostv1.Report{Listed: s.items(listed), Templates: s.items(templates), Result: &toolv1.Result{Json: s.deps.Secrets.Mask.JSON(result)}}, err
}

func (s *server) items(listed []mcpclient.Item) (masked []*mcphostv1.Item) {
	mask := s.deps.Secrets.Mask
	for _, item := range listed {
		masked = append(masked, &mcphostv1.Item{Key: mask.Content(item.Key), Definition: mask.JSON(item.Definition)})
	}
	return masked
}
