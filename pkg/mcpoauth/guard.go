package mcpoauth

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"code.dny.dev/ssrf"

	"github.com/parley-agents/parley/pkg/egress"
)

var errForbidden = errors.New("the server's sign-in metadata points to an address that it may not use")

// zone orders addresses from the outside in.
type zone int

const (
	public zone = iota
	private
	loopback
	never
)

// guard fetches addresses that a remote document supplied. None may lie
// further in than the server itself, and none may be a cloud's metadata service.
type guard struct {
	server  *url.URL
	proxied *http.Transport
	checked *http.Transport
	lookup  func(ctx context.Context, network, host string) ([]netip.Addr, error)
	dial    func(ctx context.Context, network, address string) (net.Conn, error)
}

func newGuard(server *url.URL, base *http.Transport) *guard {
	g := &guard{server: server, proxied: base, checked: base.Clone(), lookup: net.DefaultResolver.LookupNetIP}
	g.dial = (&net.Dialer{Timeout: 5 * time.Second}).DialContext
	g.checked.Proxy, g.checked.DialContext = nil, g.dialChecked
	return g
}

func (g *guard) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := g.checkScheme(req.URL); err != nil {
		return nil, err
	}
	if proxy, _ := g.proxied.Proxy(req); proxy == nil {
		return g.checked.RoundTrip(req)
	}
	// The proxy does the dialling, and may know names that we cannot resolve.
	if _, err := g.resolve(req.Context(), req.URL.Hostname()); errors.Is(err, errForbidden) {
		return nil, err
	}
	return g.proxied.RoundTrip(req)
}

func (g *guard) checkScheme(u *url.URL) error {
	if u.Host != "" && (u.Scheme == "https" || u.Scheme == "http" && isLoopback(u) && isLoopback(g.server)) {
		return nil
	}
	return fmt.Errorf("%w: %q is not https", errForbidden, u.Scheme+"://"+u.Host)
}

// checkLink judges an address that a browser will open.
func (g *guard) checkLink(ctx context.Context, link string) error {
	u, err := url.Parse(link)
	if err != nil {
		return fmt.Errorf("%w: %w", errForbidden, err)
	}
	if err := g.checkScheme(u); err != nil {
		return err
	}
	if _, err := g.resolve(ctx, u.Hostname()); errors.Is(err, errForbidden) {
		return err
	}
	return nil
}

// dialChecked dials the very addresses that were judged.
func (g *guard) dialChecked(ctx context.Context, network, address string) (conn net.Conn, err error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	addrs, err := g.resolve(ctx, host)
	for _, addr := range addrs {
		if conn, err = g.dial(ctx, network, net.JoinHostPort(addr.Unmap().String(), port)); err == nil {
			break
		}
	}
	return conn, err
}

func (g *guard) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	addrs, err := g.lookup(ctx, "ip", host)
	for _, addr := range addrs {
		if z := zoneOf(addr); z != public && z > g.serverZone(ctx) {
			return nil, fmt.Errorf("%w: %s is %s; if that is right, set oauth.authorizationUrl and oauth.tokenUrl", errForbidden, host, addr.Unmap())
		}
	}
	return addrs, err
}

// serverZone is that of the server's outermost address. A name's owner could
// point it anywhere, so only the URL itself can say loopback.
func (g *guard) serverZone(ctx context.Context) zone {
	if isLoopback(g.server) {
		return loopback
	}
	addrs, err := g.lookup(ctx, "ip", g.server.Hostname())
	if err != nil || slices.ContainsFunc(addrs, func(a netip.Addr) bool { return zoneOf(a) != private }) {
		return public
	}
	return private
}

func zoneOf(addr netip.Addr) zone {
	addr = addr.Unmap().WithZone("")
	network := "tcp6"
	if addr.Is4() {
		network = "tcp4"
	}
	switch {
	case egress.IsMetadata(addr):
		return never
	case addr.IsLoopback():
		return loopback
	case addr.IsPrivate(), netip.MustParsePrefix("100.64.0.0/10").Contains(addr):
		return private
	case ssrf.New().Safe(network, netip.AddrPortFrom(addr, 443).String(), nil) == nil:
		return public
	}
	return never
}

func isLoopback(u *url.URL) bool {
	addr, err := netip.ParseAddr(u.Hostname())
	return err == nil && addr.IsLoopback() || strings.EqualFold(u.Hostname(), "localhost")
}
