package chaos

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"

	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

// client is the owner's connection to the gateway, as the command line has it.
type client struct {
	runtime   runtimev1.RuntimeServiceClient
	approvals registryv1.ApprovalServiceClient
	audit     auditv1.AuditServiceClient
}

func dial(t *testing.T, s *harness.Stack) *client {
	conn, err := grpc.NewClient("passthrough:///"+strings.TrimPrefix(s.URL, "http://"),
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithPerRPCCredentials(token(s.OwnerToken())),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 20 * time.Millisecond, Multiplier: 1, MaxDelay: 20 * time.Millisecond},
			MinConnectTimeout: harness.Patience,
		}))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return &client{runtimev1.NewRuntimeServiceClient(conn), registryv1.NewApprovalServiceClient(conn), auditv1.NewAuditServiceClient(conn)}
}

type token string

func (t token) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + string(t)}, nil
}

func (token) RequireTransportSecurity() bool { return false }

func collect[T any](stream grpc.ServerStreamingClient[T], err error) (all []*T, _ error) {
	for err == nil {
		var next *T
		if next, err = stream.Recv(); err == nil {
			all = append(all, next)
		}
	}
	if errors.Is(err, io.EOF) {
		return all, nil
	}
	return nil, err
}

// waiting lists the calls that need a person.
func (c *client) waiting(ctx context.Context) (calls []*registryv1.Record, err error) {
	rows, err := collect(c.approvals.ListApprovals(ctx, &registryv1.ListApprovalsRequest{}))
	for _, row := range rows {
		calls = append(calls, row.GetRecord())
	}
	return calls, err
}
