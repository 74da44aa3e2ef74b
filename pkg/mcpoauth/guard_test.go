package mcpoauth

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"testing"
)

var errWouldDial = errors.New("this would have been dialled")

// offlineGuard resolves from a table and has no way to send a packet.
func offlineGuard(server string, proxied bool) *guard {
	names := map[string][]string{
		"public.test": {"93.184.215.14"}, "inside.test": {"10.0.0.5"}, "localhost": {"127.0.0.1"},
		"looped.test": {"127.0.0.1"}, "both.test": {"93.184.215.14", "10.0.0.5"},
	}
	dial := func(context.Context, string, string) (net.Conn, error) { return nil, errWouldDial }
	serverURL, _ := url.Parse(server)
	g := newGuard(serverURL, &http.Transport{DialContext: dial, Proxy: func(*http.Request) (*url.URL, error) {
		if proxied {
			return url.Parse("http://proxy.test")
		}
		return nil, nil
	}})
	g.dial = dial
	g.lookup = func(_ context.Context, _, host string) (addrs []netip.Addr, err error) {
		if addr, err := netip.ParseAddr(host); err == nil {
			return []netip.Addr{addr}, nil
		}
		for _, text := range names[host] {
			addrs = append(addrs, netip.MustParseAddr(text))
		}
		return addrs, nil
	}
	return g
}

func TestMetadataCannotSteerInwards(t *testing.T) {
	const outside, inside, local = "https://public.test/mcp", "https://inside.test/mcp", "http://localhost:3000/mcp"
	for _, c := range []struct {
		server, target string
		allowed        bool
	}{
		{outside, "https://public.test:8443", true},
		{outside, "http://public.test", false},
		{outside, "https://inside.test", false},
		{outside, "https://both.test", false},
		{outside, "https://looped.test", false},
		{outside, "http://localhost:3000", false},
		{outside, "https://[::ffff:10.0.0.5]", false},
		{outside, "https://[64:ff9b::a00:5]", false},
		{outside, "https://0.0.0.0", false},
		{outside, "file:///etc/passwd", false},
		{"https://both.test", "https://inside.test", false},
		{"https://looped.test", "https://localhost", false},
		{inside, "https://10.0.0.9", true},
		{inside, "http://inside.test", false},
		{inside, "https://localhost", false},
		{inside, "https://[fd00:ec2::254]", false},
		{inside, "https://100.100.100.200", false},
		{inside, "https://100.96.0.96", false},
		{inside, "https://[fd00:42::42]", false},
		{local, "http://127.0.0.1:4000", true},
		{local, "https://inside.test", true},
		{local, "http://public.test", false},
		{local, "https://169.254.169.254", false},
	} {
		for _, proxied := range []bool{false, true} {
			g, want := offlineGuard(c.server, proxied), errForbidden
			if c.allowed {
				want = errWouldDial
			}
			if _, err := fetch(t.Context(), g, c.target); !errors.Is(err, want) {
				t.Errorf("from %s to %s (proxied: %v): %v", c.server, c.target, proxied, err)
			}
			if err := g.checkLink(t.Context(), c.target); (err == nil) != c.allowed {
				t.Errorf("from %s, the link %s: %v", c.server, c.target, err)
			}
		}
	}
}
