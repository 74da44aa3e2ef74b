package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// httpProbeTime is how long a remote server may sit on server/discover.
const httpProbeTime = 5 * time.Second

// Remote is a server behind a URL.
type Remote struct {
	URL string
	// Type is TypeHTTP or TypeSSE; empty detects it.
	Type Type
	// Headers go with every request, and never to another origin.
	Headers map[string]string
	// Transport defaults to a NewTransport of the session's own. It must send
	// a request again only if the server refused it.
	Transport http.RoundTripper
}

// NewTransport returns an HTTP transport that suits MCP and honours the proxy
// variables.
func NewTransport() *http.Transport {
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.MaxIdleConnsPerHost = t.MaxIdleConns
	// Node and uvicorn close a connection after five idle seconds. A call that
	// met that moment would have an unknown outcome.
	t.IdleConnTimeout = 4 * time.Second
	return t
}

// Dial opens a session with a remote server. ctx limits only the negotiation.
// Errors never quote the URL, which may hold a secret.
func Dial(ctx context.Context, remote Remote, opts Options) (*Session, error) {
	address, err := url.Parse(strings.TrimSpace(remote.URL))
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("the server's url must be an address that begins with http:// or https://")
	}
	s := newSession(opts)
	h := newHTTPTransport(s, address, remote)
	s.transport = h
	t, err := h.negotiate(ctx, remote.Type)
	if err == nil {
		err = s.confirm(ctx, t)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (h *httpTransport) negotiate(ctx context.Context, given Type) (*terms, error) {
	hint := h.s.opts.Hint
	if given == TypeSSE || given == "" && hint.Type == TypeSSE {
		if t, err := h.negotiateSSE(ctx); given == TypeSSE || !wrongDoor(err) {
			return t, err
		}
		return h.s.negotiateHTTP(ctx, Hint{})
	}
	t, err := h.s.negotiateHTTP(ctx, hint)
	if given != "" || !wrongDoor(err) {
		return t, err
	}
	t, sseErr := h.negotiateSSE(ctx)
	if wrongDoor(sseErr) {
		return nil, fmt.Errorf("%w; check the url, which often ends in /mcp or /sse", err)
	}
	return t, sseErr
}

// wrongDoor reports whether the server is there but does not take this kind of
// request.
func wrongDoor(err error) bool {
	status, ok := errors.AsType[*StatusError](err)
	return ok && status.Code != http.StatusUnauthorized && status.Code != http.StatusTooManyRequests && status.Code < 500 ||
		errors.Is(err, errNotMCP)
}

// negotiateHTTP tries both ways to begin on Streamable HTTP, the hinted one first.
func (s *Session) negotiateHTTP(ctx context.Context, hint Hint) (t *terms, err error) {
	if hasHandshake(hint.Revision) {
		if t, err = s.initialize(ctx); answered(err) {
			if newer, newerErr := s.discover(ctx); newerErr == nil {
				t, err = newer, nil
			}
		}
	} else {
		t, err = s.probeHTTP(ctx)
	}
	if err != nil {
		return nil, err
	}
	t.info.Type = TypeHTTP
	return t, nil
}

func (s *Session) probeHTTP(ctx context.Context) (*terms, error) {
	short, cancel := context.WithTimeout(ctx, httpProbeTime)
	defer cancel()
	t, err := s.discover(short)
	silent := short.Err() != nil
	if err == nil || ctx.Err() != nil || !silent && errors.Is(err, ErrNotSent) && !answered(err) {
		return t, err
	}
	if t, err = s.initialize(ctx); silent && answered(err) {
		return s.discover(ctx) // it was only slow
	}
	if silent && err == nil {
		s.repaired("it does not answer server/discover; the older handshake was used")
	}
	return t, err
}

// answered reports whether err is the server's own refusal of a request's form.
func answered(err error) bool {
	_, ok := errors.AsType[*Error](err)
	return ok || wrongDoor(err)
}
