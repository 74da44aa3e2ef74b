package webrelay

import (
	"bytes"
	"context"
	"net"
	"net/http"
	"net/url"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	webv1 "github.com/parley-agents/parley/pkg/gen/parley/web/v1"
)

const partSize = 64 << 10

type originKey struct{}

// From returns what the gateway knows of a relayed request.
func From(r *http.Request) *webv1.Origin {
	origin, _ := r.Context().Value(originKey{}).(*webv1.Origin)
	return origin
}

// Register offers handler to the gateway. As with net/http, a handler may
// flush, and panics with http.ErrAbortHandler to break a response off.
func Register(node grpc.ServiceRegistrar, handler http.Handler) {
	webv1.RegisterWebServiceServer(node, server{handler: handler})
}

type server struct {
	webv1.UnimplementedWebServiceServer
	handler http.Handler
}

func (s server) Serve(req *webv1.ServeRequest, stream webv1.WebService_ServeServer) (err error) {
	ctx := context.WithValue(stream.Context(), originKey{}, req.GetOrigin())
	r, err := http.NewRequestWithContext(ctx, req.GetMethod(), "/", bytes.NewReader(req.GetBody()))
	if err != nil {
		return err
	}
	r.Host, r.RequestURI, r.RemoteAddr = req.GetHost(), string(req.GetTarget()), net.JoinHostPort(req.GetOrigin().GetClientIp(), "0")
	if r.URL, err = url.ParseRequestURI(r.RequestURI); err != nil {
		return err
	}
	unpack(r.Header, req.GetHeaders())

	defer func() {
		if p := recover(); p == http.ErrAbortHandler { //nolint:errorlint // a panic's value, which net/http compares so too
			err = status.Error(codes.Aborted, "the response was broken off")
		} else if p != nil {
			panic(p)
		}
	}()
	w := &writer{stream: stream, header: http.Header{}, part: &webv1.ServeResponse{}}
	s.handler.ServeHTTP(w, r)
	return w.send(false)
}

// writer gathers a response into parts.
type writer struct {
	stream  webv1.WebService_ServeServer
	header  http.Header
	started bool
	part    *webv1.ServeResponse
}

func (w *writer) Header() http.Header { return w.header }

func (w *writer) WriteHeader(code int) {
	if !w.started {
		w.started, w.part.Status, w.part.Headers = true, int32(code), pack(w.header) //nolint:gosec // three digits
	}
}

func (w *writer) Write(p []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	if w.part.Body = append(w.part.Body, p...); len(w.part.GetBody()) >= partSize {
		return len(p), w.send(false)
	}
	return len(p), nil
}

func (w *writer) Flush() { _ = w.FlushError() }

// FlushError is what http.ResponseController calls.
func (w *writer) FlushError() error { return w.send(true) }

func (w *writer) send(flush bool) error {
	w.WriteHeader(http.StatusOK)
	part := w.part
	part.Flush, w.part = flush, &webv1.ServeResponse{}
	return w.stream.Send(part)
}
