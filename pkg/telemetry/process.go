// Package telemetry records traces for OpenTelemetry and metrics for Prometheus.
//
// Both are off unless the environment asks for them, and then cost nothing.
// Neither ever holds a message, an argument, a result or an error's text.
package telemetry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace/noop"
)

const flushWithin = 2 * time.Second

// Process is what the services of one process share.
type Process struct {
	spans   sdktrace.SpanProcessor
	metrics *metrics
	server  *http.Server
	serving sync.WaitGroup
}

// Start exports traces if OTEL_EXPORTER_OTLP_ENDPOINT is set, and serves
// metrics if PARLEY_METRICS_LISTEN is.
func Start(ctx context.Context, log hclog.Logger) (*Process, error) {
	p := &Process{}
	if otlpSetting("ENDPOINT") != "" {
		exporter, err := newExporter(ctx)
		if err != nil {
			return nil, fmt.Errorf("export traces: %w", err)
		}
		otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("traces were dropped", "error", err) }))
		p.spans = sdktrace.NewBatchSpanProcessor(exporter)
	}
	if address := os.Getenv("PARLEY_METRICS_LISTEN"); address != "" {
		if err := p.serveMetrics(ctx, address, log); err != nil {
			p.Stop(ctx)
			return nil, fmt.Errorf("%w; choose another address with PARLEY_METRICS_LISTEN", err)
		}
	}
	return p, nil
}

func otlpSetting(name string) string {
	return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
}

func newExporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	switch protocol := otlpSetting("PROTOCOL"); protocol {
	case "", "http/protobuf":
		return otlptracehttp.New(ctx)
	case "grpc":
		return otlptracegrpc.New(ctx)
	default:
		return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL is %q, and must be http/protobuf or grpc", protocol)
	}
}

func (p *Process) serveMetrics(ctx context.Context, address string, log hclog.Logger) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return err
	}
	p.metrics = newMetrics()
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(p.metrics.registry, promhttp.HandlerOpts{}))
	p.server = &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	log.Info("serving metrics", "url", "http://"+listener.Addr().String()+"/metrics")
	p.serving.Go(func() {
		if err := p.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("metrics are no longer served", "error", err)
		}
	})
	return nil
}

// Stop sends the last spans, even if ctx has ended.
func (p *Process) Stop(ctx context.Context) {
	if p.server != nil {
		_ = p.server.Close()
		p.serving.Wait()
	}
	if p.spans != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushWithin)
		defer cancel()
		_ = p.spans.Shutdown(ctx) // the error handler has told of a collector that is away
	}
}

// For returns a service's recorder, which is nil if nothing is recorded.
func (p *Process) For(service string) *Recorder {
	if p.spans == nil && p.metrics == nil {
		return nil
	}
	r := &Recorder{service: service, tracer: noop.Tracer{}, metrics: p.metrics}
	if p.spans != nil {
		name := cmp.Or(os.Getenv("OTEL_SERVICE_NAME"), "parley") + "-" + service
		provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(p.spans),
			sdktrace.WithResource(resource.NewSchemaless(attribute.String("service.name", name))))
		r.tracer, r.tracing = provider.Tracer("github.com/parley-agents/parley"), true
	}
	return r
}
