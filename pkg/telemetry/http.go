package telemetry

import (
	"net/http"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/parley-agents/parley/pkg/traceparent"
)

// Handler records each request for which route names a route. The path itself
// is never recorded, since that of a link is a credential.
func (r *Recorder) Handler(next http.Handler, route func(*http.Request) string) http.Handler {
	if r == nil {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		name := route(req)
		if name == "" {
			next.ServeHTTP(w, req)
			return
		}
		ctx, op := r.begin(r.resume(req.Context(), req.Header.Get(traceparent.Name)), name, trace.SpanKindServer, attribute.String("http.route", name))
		op.countedIn(func(m *metrics) *prometheus.HistogramVec { return m.requests }, name)
		answer := &statusWriter{ResponseWriter: w, status: http.StatusOK}
		defer func() {
			op.span.SetAttributes(attribute.Int("http.response.status_code", answer.status))
			op.End(strconv.Itoa(answer.status), answer.status >= http.StatusInternalServerError)
		}()
		next.ServeHTTP(answer, req.WithContext(ctx))
	})
}

type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *statusWriter) Flush() { _ = http.NewResponseController(w.ResponseWriter).Flush() }

func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
