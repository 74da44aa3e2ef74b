package egress

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"time"
)

// A dial outlives the request that began it, so it has limits of its own.
const (
	dialTimeout    = 30 * time.Second
	addressTimeout = 5 * time.Second
)

// route is a set of rules and the connections that passed them.
type route struct {
	rules
	network Network
	pool    *http.Transport
}

// dial connects to the very addresses that it has judged.
func (r *route) dial(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	name, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	addrs, err := r.resolve(ctx, name)
	for _, addr := range addrs {
		attempt, cancel := context.WithTimeout(ctx, max(addressTimeout, dialTimeout/time.Duration(2*len(addrs))))
		conn, failure := r.network.Dial(attempt, network, net.JoinHostPort(addr.String(), port))
		cancel()
		if failure == nil {
			return conn, nil
		}
		err = cmp.Or(err, failure)
	}
	return nil, err
}

// resolve returns the addresses of name that pass, or why none does.
func (r *route) resolve(ctx context.Context, name string) (passed []netip.Addr, err error) {
	h := parseHost(name)
	if err := r.checkHost(h); err != nil {
		return nil, err
	}
	addrs := []netip.Addr{h.addr}
	if !h.addr.IsValid() {
		if addrs, err = r.network.Lookup(ctx, "ip", h.name); err != nil {
			return nil, err
		}
	}
	for _, addr := range addrs {
		refusal := r.checkAddr(h, addr)
		if refusal == nil {
			passed = append(passed, addr.Unmap())
		}
		err = cmp.Or(err, refusal)
	}
	if len(passed) == 0 {
		return nil, cmp.Or[error](err, &net.DNSError{Err: "no such host", Name: name, IsNotFound: true})
	}
	return passed, nil
}

// transport applies the rules that hold for each request, pooled or not.
type transport struct {
	route     *route
	httpsOnly bool
	maxBytes  int64
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := t.route.checkURL(req.URL, t.httpsOnly); err != nil {
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, err
	}
	// With this header the caller would decompress, past the cap.
	if req.Header.Get("Accept-Encoding") != "" {
		req = req.Clone(req.Context())
		req.Header.Del("Accept-Encoding")
	}
	resp, err := t.route.pool.RoundTrip(req)
	if err == nil {
		resp.Body = cappedBody{http.MaxBytesReader(nil, resp.Body, t.maxBytes)}
	}
	return resp, err
}

type cappedBody struct{ io.ReadCloser }

func (b cappedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if over, ok := errors.AsType[*http.MaxBytesError](err); ok {
		err = &TooLargeError{Limit: over.Limit}
	}
	return n, err
}
