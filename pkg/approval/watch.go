package approval

import (
	"context"

	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	"github.com/parley-agents/parley/pkg/turn"
)

// Watch shows a page of the inbox whenever it changes, through restarts, until ctx ends.
func Watch(ctx context.Context, inbox registryv1.ApprovalServiceClient, req *registryv1.WatchApprovalsRequest, show func(*registryv1.WatchApprovalsResponse)) {
	for ; ctx.Err() == nil; turn.Pause(ctx) {
		stream, err := inbox.WatchApprovals(ctx, req)
		for err == nil {
			var page *registryv1.WatchApprovalsResponse
			if page, err = stream.Recv(); err == nil {
				show(page)
			}
		}
	}
}

// Page reads a page of the inbox once.
func Page(ctx context.Context, inbox registryv1.ApprovalServiceClient, req *registryv1.WatchApprovalsRequest) (*registryv1.WatchApprovalsResponse, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := inbox.WatchApprovals(ctx, req)
	if err != nil {
		return nil, err
	}
	return stream.Recv()
}
