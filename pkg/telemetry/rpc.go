package telemetry

import (
	"context"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/traceparent"
)

// Outgoing makes a gRPC call to another process carry ctx's trace.
func Outgoing(ctx context.Context) context.Context {
	if parent := traceparent.Of(ctx); parent != "" {
		return metadata.AppendToOutgoingContext(ctx, traceparent.Name, parent)
	}
	return ctx
}

// RPC begins the answer to another service's call. It has a span only within a
// trace, so that the services' own housekeeping starts none.
func (r *Recorder) RPC(ctx context.Context, method string) (context.Context, *Operation) {
	if r == nil {
		return ctx, nil
	}
	if !trace.SpanContextFromContext(ctx).IsValid() {
		ctx = r.resume(ctx, strings.Join(metadata.ValueFromIncomingContext(ctx, traceparent.Name), ""))
	}
	method = strings.TrimPrefix(method, "/")
	op := &Operation{recorder: r, span: trace.SpanFromContext(ctx), began: time.Now()}
	if op.span.SpanContext().IsValid() {
		ctx, op = r.begin(ctx, method, trace.SpanKindServer, attribute.String("rpc.system.name", "grpc"), attribute.String("rpc.method", method))
	}
	return ctx, op.countedIn(func(m *metrics) *prometheus.HistogramVec { return m.rpcs }, r.service, method)
}

// EndRPC ends an operation that RPC began. Only the service's own faults are failures.
func (o *Operation) EndRPC(err error) {
	if o != nil {
		code := status.Code(err)
		o.End(code.String(), code == codes.Internal || code == codes.Unavailable || code == codes.DeadlineExceeded)
	}
}
