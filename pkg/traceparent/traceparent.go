// Package traceparent carries a trace across a stored message or to another
// program, as the text of W3C Trace Context. With tracing off that text is empty.
package traceparent

import (
	"context"

	"github.com/hashicorp/go-hclog"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// Name is the header, and the key in an MCP request's _meta.
const Name = "traceparent"

// Of names the span that ctx is in.
func Of(ctx context.Context) string {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[Name]
}

// Resume returns ctx within the span that parent names, if it names one.
func Resume(ctx context.Context, parent string) context.Context {
	if parent == "" {
		return ctx
	}
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{Name: parent})
}

// Log adds the ids of ctx's span to each line.
func Log(ctx context.Context, log hclog.Logger) hclog.Logger {
	span := trace.SpanContextFromContext(ctx)
	if !span.IsValid() {
		return log
	}
	return log.With("trace_id", span.TraceID().String(), "span_id", span.SpanID().String())
}
