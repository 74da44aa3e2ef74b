// Package webrelay carries HTTP from the gateway to a service's handlers, over
// gRPC. A response streams, and one that breaks off never looks complete.
package webrelay

import (
	"errors"
	"fmt"
	"io"
	"net/http"

	"google.golang.org/grpc"

	webv1 "github.com/parley-agents/parley/pkg/gen/parley/web/v1"
)

// MaxBody bounds a request's bytes.
const MaxBody = 4 << 20

// Relay is the gateway's end.
type Relay struct {
	service string
	client  webv1.WebServiceClient
}

// To returns a relay to the named service.
func To(service string, conn grpc.ClientConnInterface) *Relay {
	return &Relay{service: service, client: webv1.NewWebServiceClient(conn)}
}

// Serve hands r over, and writes the service's answer to w.
func (rl *Relay) Serve(w http.ResponseWriter, r *http.Request, host string, origin *webv1.Origin) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MaxBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, fmt.Sprintf("The request is larger than %d MiB.", MaxBody>>20), http.StatusRequestEntityTooLarge)
		return
	} else if err != nil {
		http.Error(w, "The request was cut short.", http.StatusBadRequest)
		return
	}
	stream, err := rl.client.Serve(r.Context(), &webv1.ServeRequest{
		Method: r.Method, Target: []byte(r.URL.RequestURI()), Host: host, Headers: pack(r.Header), Body: body, Origin: origin,
	})
	var part *webv1.ServeResponse
	if err == nil {
		part, err = stream.Recv()
	}
	if err != nil {
		w.Header().Set("Retry-After", "1")
		http.Error(w, "Parley's "+rl.service+" service is not answering. Try again in a moment.", http.StatusServiceUnavailable)
		return
	}
	unpack(w.Header(), part.GetHeaders())
	w.WriteHeader(int(part.GetStatus()))
	for ; err == nil; part, err = stream.Recv() {
		_, _ = w.Write(part.GetBody()) // a client that has gone ends the stream
		if part.GetFlush() {
			_ = http.NewResponseController(w).Flush()
		}
	}
	if !errors.Is(err, io.EOF) {
		panic(http.ErrAbortHandler)
	}
}

func pack(header http.Header) (packed []*webv1.Header) {
	for name, values := range header {
		for _, value := range values {
			packed = append(packed, &webv1.Header{Name: name, Value: []byte(value)})
		}
	}
	return packed
}

func unpack(into http.Header, packed []*webv1.Header) {
	for _, h := range packed {
		into.Add(h.GetName(), string(h.GetValue()))
	}
}
