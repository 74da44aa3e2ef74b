package telemetry

import (
	"cmp"
	"context"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	"github.com/parley-agents/parley/pkg/traceparent"
)

// The names of spans and attributes here are OpenTelemetry's conventions for generative AI.
const operationName = attribute.Key("gen_ai.operation.name")

// Turn begins a stretch of work on a turn, in the trace of the request that asked for it.
func (r *Recorder) Turn(ctx context.Context, req *threadv1.Request, threadKey string) (context.Context, *Operation) {
	if r == nil {
		return ctx, nil
	}
	ctx, op := r.begin(r.resume(ctx, req.GetTraceparent()), "invoke_agent "+req.GetAgent(), trace.SpanKindInternal,
		operationName.String("invoke_agent"), attribute.String("gen_ai.provider.name", "parley"),
		attribute.String("gen_ai.agent.name", req.GetAgent()), attribute.String("gen_ai.conversation.id", threadKey))
	return ctx, op.countedIn(func(m *metrics) *prometheus.HistogramVec { return m.turns }, req.GetAgent())
}

// Model begins one request to the model called provider:model.
func (r *Recorder) Model(ctx context.Context, name string) (context.Context, *Operation) {
	if r == nil {
		return ctx, nil
	}
	provider, model, _ := strings.Cut(name, ":")
	if model = cmp.Or(model, provider); provider == "gemini" {
		provider = "gcp.gemini"
	}
	ctx, op := r.begin(ctx, "chat "+model, trace.SpanKindClient,
		operationName.String("chat"), attribute.String("gen_ai.provider.name", provider), attribute.String("gen_ai.request.model", model))
	return ctx, op.countedIn(func(m *metrics) *prometheus.HistogramVec { return m.modelCalls }, name)
}

// Used notes the tokens of an operation that Model began.
func (o *Operation) Used(usage *modelv1.Usage) {
	if o == nil || usage == nil {
		return
	}
	o.span.SetAttributes(
		attribute.Int64("gen_ai.usage.input_tokens", usage.GetInputTokens()),
		attribute.Int64("gen_ai.usage.output_tokens", usage.GetOutputTokens()),
		attribute.Int64("gen_ai.usage.cache_read.input_tokens", usage.GetCacheReadTokens()),
		attribute.Int64("gen_ai.usage.cache_creation.input_tokens", usage.GetCacheWriteTokens()))
	if m := o.recorder.metrics; m != nil { // a counter refuses to fall, whatever a provider claims
		m.tokens.WithLabelValues(o.labels[0], "input").Add(float64(max(usage.GetInputTokens(), 0)))
		m.tokens.WithLabelValues(o.labels[0], "output").Add(float64(max(usage.GetOutputTokens(), 0)))
	}
}

// Tool begins a call that the gate has let through.
func (r *Recorder) Tool(ctx context.Context, call *registryv1.Record) (context.Context, *Operation) {
	if r == nil {
		return ctx, nil
	}
	ctx, op := r.begin(ctx, "execute_tool "+call.GetName(), trace.SpanKindInternal,
		operationName.String("execute_tool"), attribute.String("gen_ai.tool.name", call.GetName()), attribute.String("gen_ai.tool.call.id", call.GetId()))
	return ctx, op.countedIn(func(m *metrics) *prometheus.HistogramVec { return m.toolRuns }, call.GetRef().GetProvider(), call.GetRef().GetServer())
}

// resume keeps a caller's trace out of the logs and the tools unless tracing is on.
func (r *Recorder) resume(ctx context.Context, parent string) context.Context {
	if !r.tracing {
		return ctx
	}
	return traceparent.Resume(ctx, parent)
}
