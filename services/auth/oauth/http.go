package oauth

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
)

// maxBody bounds a form, a registration and a client's metadata document.
const maxBody = 64 << 10

// failure is an error in the terms of RFC 6749 §5.2.
type failure struct {
	status      int
	Code        string `json:"error"`
	Description string `json:"error_description"`
}

func (f *failure) Error() string { return f.Code + ": " + f.Description }

func fail(code, format string, args ...any) *failure {
	return &failure{status: http.StatusBadRequest, Code: code, Description: describable(fmt.Sprintf(format, args...))}
}

func (f *failure) with(status int) *failure {
	f.status = status
	return f
}

// describable keeps to the characters that an error_description may have.
func describable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '"':
			return '\''
		case r < ' ' || r > '~' || r == '\\':
			return '?'
		}
		return r
	}, text)
}

// failureOf hides an error that is Parley's own, and sets the headers that go with the status.
func (s *Server) failureOf(w http.ResponseWriter, err error) *failure {
	f, ok := errors.AsType[*failure](err)
	if !ok {
		s.deps.Log.Warn("a step of a sign-in failed", "error", err)
		f = fail("temporarily_unavailable", "Parley cannot answer now; try again shortly").with(http.StatusServiceUnavailable)
	}
	switch f.status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Basic realm="Parley"`)
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", strconv.Itoa(int(refillEvery.Seconds())))
	}
	return f
}

// api serves an endpoint that programs call. It reads no cookie, so a page of any origin may.
func api[T any](s *Server, method string, status int, answer func(*http.Request) (T, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		switch r.Method {
		case method:
			r.Body = http.MaxBytesReader(w, r.Body, maxBody)
			if body, err := answer(r); err != nil {
				f := s.failureOf(w, err)
				writeJSON(w, f.status, f)
			} else {
				writeJSON(w, status, body)
			}
		case http.MethodOptions:
			w.Header().Set("Access-Control-Allow-Methods", method)
			w.Header().Set("Access-Control-Allow-Headers", "Authorization, *")
			w.WriteHeader(http.StatusNoContent)
		default:
			w.Header().Set("Allow", method)
			writeJSON(w, http.StatusMethodNotAllowed, fail("invalid_request", "use %s", method))
		}
	})
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, body) // it fails only if the caller has gone
}

// step serves an address that a browser passes through, on its way to the one that next returns.
func (s *Server) step(next func(http.ResponseWriter, *http.Request) (string, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
		location, err := next(w, r)
		if err != nil {
			f := s.failureOf(w, err)
			http.Error(w, fmt.Sprintf("This sign-in cannot go on: %s (%s).", f.Description, f.Code), f.status)
			return
		}
		w.Header().Set("Location", location)
		w.WriteHeader(http.StatusSeeOther)
	})
}

// form reads a request's body. Secrets in its address would end up in logs, and are not read.
func form(r *http.Request) (url.Values, error) {
	if err := r.ParseForm(); err != nil || len(r.PostForm) == 0 {
		return nil, fail("invalid_request", "send the parameters as an application/x-www-form-urlencoded body of at most %d KiB", maxBody>>10)
	}
	return r.PostForm, checkOnce(r.PostForm)
}

// checkOnce refuses a parameter that two readers could read differently (RFC 6749 §3.1).
func checkOnce(params url.Values) error {
	for name, values := range params {
		if len(values) > 1 && name != "resource" {
			return fail("invalid_request", "%.40q is given more than once", name)
		}
	}
	return nil
}
