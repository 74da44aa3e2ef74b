package telemetry

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
)

// Recorder is one service's way to record. A nil one records nothing.
type Recorder struct {
	service string
	tracer  trace.Tracer
	tracing bool
	metrics *metrics
}

// Operation is a span, and one observation of its duration. A nil one is neither.
type Operation struct {
	recorder *Recorder
	span     trace.Span
	began    time.Time
	// histogram has labels, and then the outcome.
	histogram func(*metrics) *prometheus.HistogramVec
	labels    []string
}

func (r *Recorder) begin(ctx context.Context, name string, kind trace.SpanKind, attributes ...attribute.KeyValue) (context.Context, *Operation) {
	ctx, span := r.tracer.Start(ctx, name, trace.WithSpanKind(kind), trace.WithAttributes(attributes...))
	return ctx, &Operation{recorder: r, span: span, began: time.Now()}
}

func (o *Operation) countedIn(histogram func(*metrics) *prometheus.HistogramVec, labels ...string) *Operation {
	o.histogram, o.labels = histogram, labels
	return o
}

// End takes one of a few fixed words for how it went.
func (o *Operation) End(outcome string, failed bool) {
	if o == nil {
		return
	}
	if m := o.recorder.metrics; m != nil {
		o.histogram(m).WithLabelValues(append(o.labels, outcome)...).Observe(time.Since(o.began).Seconds())
	}
	o.span.SetAttributes(attribute.String("parley.outcome", outcome))
	if failed {
		o.span.SetAttributes(attribute.String("error.type", outcome))
		o.span.SetStatus(codes.Error, "")
	}
	o.span.End()
}

// Detach returns onto within the span that from is in, for work that outlives from.
func Detach(from, onto context.Context) context.Context {
	if span := trace.SpanContextFromContext(from); span.IsValid() {
		return trace.ContextWithSpanContext(onto, span)
	}
	return onto
}
