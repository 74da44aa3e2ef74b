// Package egress guards every request to an address that a caller, a model or
// a remote document supplied.
//
// A client from a Guard connects only to addresses that it has judged, at the
// moment of dialling and never through a proxy, so no DNS answer or redirect
// leads it into a private network. Nothing admits a cloud's metadata service.
package egress

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// DefaultMaxBytes caps a response under a Policy that names no size.
const DefaultMaxBytes = 10 << 20

const maxRoutes = 64

// Policy is what one use of the network may do. The zero value reaches every
// public address, on any port, and follows no redirect.
type Policy struct {
	// A host must pass both lists, so an agent can only narrow the deployment's.
	Deployment, Agent Domains
	// Private is egress_private: the ranges to admit besides public ones.
	Private []string
	// Loopback is allow_insecure_http. It admits a URL that itself says
	// localhost or a loopback address, over http too, and nothing else.
	Loopback  bool
	HTTPSOnly bool
	Redirects Redirects
	// MaxBytes caps each response's body, after decompression.
	MaxBytes int64
}

// Domains is egress_allow and egress_deny. A domain covers its subdomains. Deny
// wins, and an empty Allow allows all.
type Domains struct{ Allow, Deny []string }

// Network is what a Guard uses of the system. Its zero value is the real one.
type Network struct {
	Lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
	// Dial is given only addresses that passed, never names.
	Dial    func(ctx context.Context, network, address string) (net.Conn, error)
	RootCAs *x509.CertPool
}

// Guard hands out guarded clients. It is safe for concurrent use.
type Guard struct {
	network Network

	mu     sync.Mutex
	routes *simplelru.LRU[string, *route]
}

// New returns a Guard over network. It does no I/O.
func New(network Network) *Guard {
	if network.Lookup == nil {
		network.Lookup = net.DefaultResolver.LookupNetIP
	}
	if network.Dial == nil {
		network.Dial = new(net.Dialer).DialContext
	}
	routes, _ := simplelru.NewLRU(maxRoutes, func(_ string, r *route) { r.pool.CloseIdleConnections() })
	return &Guard{network: network, routes: routes}
}

// Client returns a client bound by p. It is cheap: ask for one for each call,
// with the configuration of the moment. The request's context is the only time
// limit. Its errors wrap *RefusedError, *RedirectError or *TooLargeError.
func (g *Guard) Client(p Policy) (*http.Client, error) {
	r, err := g.route(p)
	if err != nil {
		return nil, err
	}
	return &http.Client{
		Transport:     &transport{route: r, httpsOnly: p.HTTPSOnly, maxBytes: cmp.Or(p.MaxBytes, DefaultMaxBytes)},
		CheckRedirect: p.checkRedirect,
	}, nil
}

// Check returns the addresses that a request to u would try now, and connects
// to none. It serves to refuse early or to explain; a Client checks for itself.
func (g *Guard) Check(ctx context.Context, p Policy, u *url.URL) ([]netip.Addr, error) {
	r, err := g.route(p)
	if err != nil {
		return nil, err
	}
	if err := r.checkURL(u, p.HTTPSOnly); err != nil {
		return nil, err
	}
	return r.resolve(ctx, u.Hostname())
}

// Close drops idle connections.
func (g *Guard) Close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.routes.Purge()
}

// route keeps policies' connections apart, since a pooled one is not judged again.
func (g *Guard) route(p Policy) (*route, error) {
	key := fmt.Sprintf("%q %q %q %t", p.Deployment, p.Agent, p.Private, p.Loopback)
	g.mu.Lock()
	defer g.mu.Unlock()
	if r, ok := g.routes.Get(key); ok {
		return r, nil
	}
	rules, err := compile(p)
	if err != nil {
		return nil, err
	}
	r := &route{rules: rules, network: g.network}
	r.pool = &http.Transport{
		DialContext:            r.dial,
		TLSClientConfig:        &tls.Config{RootCAs: g.network.RootCAs},
		ForceAttemptHTTP2:      true,
		TLSHandshakeTimeout:    15 * time.Second,
		IdleConnTimeout:        time.Minute,
		MaxIdleConns:           128,
		MaxIdleConnsPerHost:    32,
		MaxResponseHeaderBytes: 256 << 10,
	}
	g.routes.Add(key, r)
	return r, nil
}
