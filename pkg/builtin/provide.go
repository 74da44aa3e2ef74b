package builtin

import (
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/digest"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/toolresult"
)

// Listing is the answer to ListTools of a provider whose tools never change.
func Listing(tools ...*toolv1.Tool) *toolv1.ListToolsResponse {
	var parts []string
	for _, t := range tools {
		parts = append(parts, t.GetName(), t.GetDescription(), string(t.GetInputSchema()))
	}
	return &toolv1.ListToolsResponse{Version: digest.Of(parts...), Sets: []*toolv1.ToolSet{{Tools: tools}}}
}

// Answer ends a provider's call with text, or with err. An error that means
// that nothing was done becomes a refusal, and any other an unknown outcome.
func Answer(stream toolv1.ToolProviderService_CallServer, text string, err error) error {
	switch status.Code(err) {
	case codes.OK:
		return stream.Send(&toolv1.CallResponse{Event: &toolv1.CallResponse_Result{Result: toolresult.Text(text)}})
	case codes.InvalidArgument, codes.NotFound, codes.Aborted, codes.PermissionDenied:
		return status.Error(codes.FailedPrecondition, status.Convert(err).Message())
	default:
		return err
	}
}
