package telemetry

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// metrics takes its labels from the configuration and the code, never from a
// caller, so that nobody outside can multiply them.
type metrics struct {
	registry                    *prometheus.Registry
	requests, rpcs              *prometheus.HistogramVec
	turns, modelCalls, toolRuns *prometheus.HistogramVec
	tokens                      *prometheus.CounterVec
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(registry)
	seconds := func(name, help string, labels ...string) *prometheus.HistogramVec {
		return add.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.001, 4, 10)}, labels)
	}
	return &metrics{
		registry:   registry,
		requests:   seconds("parley_http_request_seconds", "Requests to the gateway.", "route", "outcome"),
		rpcs:       seconds("parley_rpc_seconds", "Calls that a service answered for another.", "service", "method", "outcome"),
		turns:      seconds("parley_turn_seconds", "Stretches of work on a turn, each until it ended or had to wait.", "agent", "outcome"),
		modelCalls: seconds("parley_model_call_seconds", "Requests to a model.", "model", "outcome"),
		toolRuns:   seconds("parley_tool_call_seconds", "Calls that the gate let through.", "provider", "server", "outcome"),
		tokens:     add.NewCounterVec(prometheus.CounterOpts{Name: "parley_model_tokens_total", Help: "Tokens used."}, []string{"model", "type"}),
	}
}

// Gauge offers what read returns at each scrape.
func (r *Recorder) Gauge(name, help string, read func() float64) {
	if r != nil && r.metrics != nil {
		opts := prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: prometheus.Labels{"service": r.service}}
		promauto.With(r.metrics.registry).NewGaugeFunc(opts, read)
	}
}
