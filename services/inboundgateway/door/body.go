package door

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// MaxBody bounds a request's bytes.
	MaxBody = 16 << 20
	// MaxDepth bounds how deep its JSON nests.
	MaxDepth = 128
	// A caller has this long to send its request, and to take each write.
	slowCaller = 30 * time.Second
	// No more than this is set aside on a request's word alone.
	trustedLength = 1 << 20
)

// Body reads the request. If it returns nil, it has answered.
func (v *Visit) Body() []byte {
	body, err := v.read()
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case tooLarge:
		http.Error(v.w, fmt.Sprintf("The request is larger than %d MiB.", MaxBody>>20), http.StatusRequestEntityTooLarge)
	case errors.Is(err, os.ErrDeadlineExceeded):
		http.Error(v.w, fmt.Sprintf("The request took more than %v to arrive.", slowCaller), http.StatusRequestTimeout)
	case err != nil:
		http.Error(v.w, "The request was cut short.", http.StatusBadRequest)
	case tooDeep(body):
		http.Error(v.w, fmt.Sprintf("The request's JSON nests more than %d deep.", MaxDepth), http.StatusBadRequest)
	default:
		return body
	}
	return nil
}

func (v *Visit) read() ([]byte, error) {
	if v.r.ContentLength > MaxBody {
		return nil, &http.MaxBytesError{Limit: MaxBody}
	}
	body := bytes.NewBuffer(make([]byte, 0, min(max(v.r.ContentLength, 0), trustedLength)+bytes.MinRead))
	_, err := body.ReadFrom(http.MaxBytesReader(v.w, v.r.Body, MaxBody))
	return body.Bytes(), err
}

// tooDeep leaves it to the door to say what else is wrong with the JSON.
func tooDeep(body []byte) bool {
	if bytes.Count(body, []byte("{"))+bytes.Count(body, []byte("[")) <= MaxDepth {
		return false
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for dec.StackDepth() <= MaxDepth {
		if _, err := dec.ReadToken(); err != nil {
			return false
		}
	}
	return true
}

// Paced gives a caller a time limit for sending its request, and one for taking
// each write. Neither limits how long a call is held.
func Paced(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		paced := &pacedWriter{ResponseWriter: w, control: http.NewResponseController(w)}
		if r.Body != http.NoBody {
			_ = paced.control.SetReadDeadline(time.Now().Add(slowCaller)) // the server's own writers all can
			r.Body = pacedBody{ReadCloser: r.Body, control: paced.control}
		}
		next.ServeHTTP(paced, r)
	})
}

type pacedBody struct {
	io.ReadCloser
	control *http.ResponseController
}

// Read lifts the limit at the body's end, since the server reads on to notice
// a caller that leaves.
func (b pacedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if errors.Is(err, io.EOF) {
		_ = b.control.SetReadDeadline(time.Time{})
	}
	return n, err
}

type pacedWriter struct {
	http.ResponseWriter
	control *http.ResponseController
}

func (w *pacedWriter) Write(p []byte) (int, error) {
	_ = w.control.SetWriteDeadline(time.Now().Add(slowCaller))
	return w.ResponseWriter.Write(p)
}

func (w *pacedWriter) Flush() { _ = w.control.Flush() }

func (w *pacedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
