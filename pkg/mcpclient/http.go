package mcpclient

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
)

const (
	tellTime     = 10 * time.Second
	maxTelling   = 256
	goodbyeTime  = time.Second
	maxRedirects = 5
)

// httpTransport is Streamable HTTP or, once an endpoint is known, HTTP+SSE.
type httpTransport struct {
	s        *Session
	address  *url.URL
	headers  http.Header
	client   *http.Client
	own      *http.Transport
	endpoint atomic.Pointer[url.URL]
	telling  chan struct{}
}

func newHTTPTransport(s *Session, address *url.URL, remote Remote) *httpTransport {
	h := &httpTransport{s: s, address: address, telling: make(chan struct{}, maxTelling)}
	if remote.Transport == nil {
		h.own = NewTransport()
		remote.Transport = h.own
	}
	h.client = &http.Client{Transport: remote.Transport, CheckRedirect: checkRedirect}
	h.headers = http.Header{"User-Agent": {"parley/" + s.opts.Version}}
	for name, value := range remote.Headers {
		// Under its usual spelling this header lets net/http repeat a POST.
		if lower := strings.ToLower(name); strings.HasSuffix(lower, "idempotency-key") {
			h.headers[lower] = []string{value}
		} else {
			h.headers.Set(name, value)
		}
	}
	return h
}

// checkRedirect follows only redirects that keep the origin and the method.
func checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	if SameOrigin(next.URL, first.URL) && next.Method == first.Method && len(via) <= maxRedirects {
		return nil
	}
	err := fmt.Errorf("the server redirects to %s://%s%s; if that is right, make it the server's url", next.URL.Scheme, next.URL.Host, next.URL.EscapedPath())
	if code := next.Response.StatusCode; code == http.StatusSeeOther || code == http.StatusFound {
		return err // these may follow a POST that was carried out
	}
	return NotSent(err)
}

// SameOrigin reports whether two addresses share scheme, host and port.
func SameOrigin(a, b *url.URL) bool {
	host := func(u *url.URL) string {
		return strings.TrimSuffix(u.Host, map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	}
	return a.Scheme == b.Scheme && strings.EqualFold(host(a), host(b))
}

func (h *httpTransport) newRequest(ctx context.Context, method string, t *terms, body []byte) *http.Request {
	req := &http.Request{Method: method, URL: h.address, Header: h.headers.Clone(), Host: h.headers.Get("Host")}
	req.Header.Set("Accept", "text/event-stream")
	if body != nil {
		if endpoint := h.endpoint.Load(); endpoint != nil {
			req.URL = endpoint
		}
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		req.Body, _ = req.GetBody()
		req.ContentLength = int64(len(body))
		req.Header.Set("Content-Type", "application/json")
		req.Header.Set("Accept", "application/json, text/event-stream")
	}
	if t.info.Revision != "" {
		req.Header.Set("Mcp-Protocol-Version", t.info.Revision)
	}
	if t.sessionID != "" {
		req.Header.Set("Mcp-Session-Id", t.sessionID)
	}
	return req.WithContext(ctx)
}

// do turns any status but 2xx into an error, and keeps the URL out of errors.
func (h *httpTransport) do(req *http.Request, x *exchange) (*http.Response, error) {
	resp, err := h.client.Do(req)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return nil, wrapped.Err
	}
	if resp.StatusCode >= http.StatusMultipleChoices {
		defer resp.Body.Close()
		return nil, refusal(resp, x)
	}
	return resp, nil
}

func (h *httpTransport) start(_ context.Context, x *exchange, body []byte) error {
	// The request may outlive the caller's context, parked.
	ctx, abort := context.WithCancel(h.s.ctx)
	x.abort = abort
	started := h.s.spawn(func() {
		defer abort()
		err := h.post(ctx, x, body)
		if errors.Is(err, ErrNotSent) {
			h.s.flights.finish(x.id, reply{}, err)
		} else if err != nil {
			h.s.flights.drop(x, err)
		}
	})
	if !started {
		abort()
		return h.s.Err()
	}
	return nil
}

// post sends a request and reads its response.
func (h *httpTransport) post(ctx context.Context, x *exchange, body []byte) error {
	req := x.delivery.Track(h.newRequest(ctx, http.MethodPost, x.terms, body))
	if x.terms.stateless() {
		h.s.describe(req.Header, &x.request)
	}
	resp, err := h.do(req, x)
	if err != nil {
		if x.delivery.Withdraw() {
			err = NotSent(err)
		}
		return h.checkSession(ctx, x, err)
	}
	defer resp.Body.Close()
	if h.endpoint.Load() != nil {
		return nil // the reply comes on the stream
	}
	if x.method == methodInitialize {
		x.sessionID = resp.Header.Get("Mcp-Session-Id")
	}
	return h.readResponse(ctx, x, resp)
}

func (h *httpTransport) withdraw(x *exchange) bool {
	defer x.abort()
	return x.delivery.Withdraw()
}

func (h *httpTransport) notify(ctx context.Context, t *terms, body []byte) error {
	resp, err := h.do(h.newRequest(ctx, http.MethodPost, t, body), nil)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

func (h *httpTransport) tell(t *terms, body []byte) {
	select {
	case h.telling <- struct{}{}:
	default:
		return
	}
	h.s.spawn(func() {
		defer func() { <-h.telling }()
		ctx, cancel := context.WithTimeout(h.s.ctx, tellTime)
		defer cancel()
		_ = h.notify(ctx, t, body) // the server's own time limit covers a loss
	})
}

func (h *httpTransport) close() {
	if t := h.s.terms.Load(); t.sessionID != "" {
		ctx, cancel := context.WithTimeout(context.Background(), goodbyeTime)
		defer cancel()
		if resp, err := h.do(h.newRequest(ctx, http.MethodDelete, t, nil), nil); err == nil {
			resp.Body.Close()
		}
	}
	if h.own != nil {
		h.own.CloseIdleConnections()
	}
}
