package egress_test

import (
	"cmp"
	"compress/gzip"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/parley-agents/parley/pkg/egress"
)

const publicAddr = "93.184.216.34"

// world is a network in which every dial ends at one test server. A name
// resolves as the test says, or else to publicAddr.
type world struct {
	*egress.Guard
	t *testing.T

	mu     sync.Mutex
	names  map[string]string
	dialed []string
}

func newWorld(t *testing.T, handler http.HandlerFunc) *world {
	if handler == nil {
		handler = func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "ok") }
	}
	plain, secure := httptest.NewServer(handler), httptest.NewTLSServer(handler)
	t.Cleanup(plain.Close)
	t.Cleanup(secure.Close)
	roots := x509.NewCertPool()
	roots.AddCert(secure.Certificate())
	w := &world{t: t, names: map[string]string{"localhost": "::1 127.0.0.1"}}
	w.Guard = egress.New(egress.Network{RootCAs: roots, Lookup: w.lookup, Dial: func(_ context.Context, _, address string) (net.Conn, error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.dialed = append(w.dialed, address)
		switch {
		case strings.HasPrefix(address, "9.9.9.9:"):
			return nil, errors.New("unreachable")
		case strings.HasSuffix(address, "443"):
			return net.Dial("tcp", secure.Listener.Addr().String())
		}
		return net.Dial("tcp", plain.Listener.Addr().String())
	}})
	t.Cleanup(w.Close)
	return w
}

func (w *world) lookup(_ context.Context, _, name string) (addrs []netip.Addr, _ error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for text := range strings.FieldsSeq(cmp.Or(w.names[name], publicAddr)) {
		addrs = append(addrs, netip.MustParseAddr(text))
	}
	return addrs, nil
}

func (w *world) point(name, addrs string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.names[name] = addrs
}

func (w *world) dials() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.dialed)
}

func (w *world) get(p egress.Policy, address string) (string, error) {
	client, err := w.Client(p)
	if err != nil {
		return "", err
	}
	req, err := http.NewRequestWithContext(w.t.Context(), http.MethodGet, address, nil)
	if err != nil {
		w.t.Fatal(err)
	}
	req.Header.Set("Accept-Encoding", "gzip")
	resp, err := client.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return string(body), err
}

// wants checks that Check and a request agree on rule, where "" is success.
func (w *world) wants(p egress.Policy, address string, rule egress.Rule, says ...string) {
	w.t.Helper()
	before := len(w.dials())
	u, _ := url.Parse(address)
	_, checked := w.Check(w.t.Context(), p, u)
	_, fetched := w.get(p, address)
	for _, err := range []error{checked, fetched} {
		refused, ok := errors.AsType[*egress.RefusedError](err)
		if rule == "" && err != nil || rule != "" && (!ok || refused.Rule != rule) {
			w.t.Errorf("%s: want rule %q, got %v", address, rule, err)
		}
		for _, text := range says {
			if !strings.Contains(fmt.Sprint(err), text) {
				w.t.Errorf("%s: want %q in: %v", address, text, err)
			}
		}
	}
	if dials := w.dials()[before:]; rule != "" && len(dials) > 0 {
		w.t.Errorf("%s: refused, yet dialled %v", address, dials)
	}
}

// wantsAddrs tries each address as a literal and behind a name.
func (w *world) wantsAddrs(p egress.Policy, rule egress.Rule, addrs string) {
	w.t.Helper()
	for addr := range strings.FieldsSeq(addrs) {
		name := fmt.Sprintf("h%x.example.com", addr)
		w.point(name, addr)
		w.wants(p, "http://"+name+":8080/", rule)
		w.wants(p, "http://"+net.JoinHostPort(strings.Replace(addr, "%", "%25", 1), "8080"), rule)
	}
}

func TestAddresses(t *testing.T) {
	w := newWorld(t, nil)
	none, all := egress.Policy{}, egress.Policy{Private: []string{"0.0.0.0/0", "::/0"}, Loopback: true}
	const private = "10.0.0.1 172.16.0.1 192.168.1.1 100.64.0.1 198.18.0.1 fd12::1 ::ffff:10.0.0.1 64:ff9b::a00:1 64:ff9b:1::a00:1"
	w.wantsAddrs(none, "", "8.8.8.8 2606:4700::1111 ::ffff:8.8.8.8 64:ff9b::808:808")
	w.wantsAddrs(none, egress.RulePrivate, private)
	w.wantsAddrs(all, "", private)
	w.wantsAddrs(none, egress.RuleLoopback, "127.0.0.1 127.9.9.9 ::1 ::ffff:127.0.0.1 64:ff9b::7f00:1")
	for _, p := range []egress.Policy{none, all} {
		w.wantsAddrs(p, egress.RuleURL, "0.0.0.0 :: 224.0.0.1 ff02::1 ::10.0.0.1 2002:a9fe:a9fe::1 2001::5601:5601")
		w.wantsAddrs(p, egress.RuleMetadata, `169.254.169.254 169.254.170.2 169.254.0.23 168.63.129.16 100.100.100.200 192.0.0.192
			fd00:ec2::254 fd00:ec2::23 fd20:ce::254 fd00:42::42 fe80::a9fe:a9fe fe80::1%eth0 fd00:ec2::254%eth0
			::ffff:169.254.169.254 ::ffff:168.63.129.16 ::169.254.169.254 ::ffff:0:a9fe:a9fe 64:ff9b::a9fe:a9fe 64:ff9b::a9fe:17
			64:ff9b:1::a9fe:a9fe 64:ff9b:1:a9fe:a9:fe00:: 2a01:4f8:1:2:a9:fea9:fe00:0 2a01:4f8::6464:64c8`)
	}
	narrow := egress.Policy{Private: []string{"10.1.0.0/16", " 192.168.1.5", "::ffff:172.16.0.0/120"}}
	w.wantsAddrs(narrow, "", "10.1.2.3 ::ffff:10.1.2.3 192.168.1.5 172.16.0.9")
	w.wantsAddrs(narrow, egress.RulePrivate, "10.2.0.1 192.168.1.6")
	w.wants(none, "http://10.0.0.1", egress.RulePrivate, "10.0.0.1", "egress_private")
}

func TestOnlyJudgedAddressesAreDialled(t *testing.T) {
	w := newWorld(t, nil)
	w.point("example.com", "10.0.0.1 9.9.9.9 169.254.169.254 8.8.8.8")
	t.Setenv("HTTPS_PROXY", "http://proxy.example.com:3128")
	w.wants(egress.Policy{}, "https://example.com", "")
	if got := w.dials(); !slices.Equal(got, []string{"9.9.9.9:443", "8.8.8.8:443"}) {
		t.Errorf("dialled %v", got)
	}
	w.Close()
	w.point("example.com", "10.0.0.1")
	w.wants(egress.Policy{}, "https://example.com", egress.RulePrivate)
}

func TestPoliciesShareNoConnection(t *testing.T) {
	w := newWorld(t, nil)
	w.point("example.com", "10.0.0.1")
	open := egress.Policy{Private: []string{"10.0.0.0/8"}}
	for range 2 {
		w.wants(open, "http://example.com", "")
		w.wants(egress.Policy{}, "http://example.com", egress.RulePrivate)
	}
	if got := w.dials(); len(got) != 1 {
		t.Errorf("one policy's connection is not reused: %v", got)
	}
	for i := range 100 {
		if _, err := w.Client(egress.Policy{Private: []string{fmt.Sprintf("10.%d.0.0/16", i)}}); err != nil {
			t.Fatal(err)
		}
	}
	if w.wants(open, "http://example.com", ""); len(w.dials()) != 2 {
		t.Error("the oldest of a hundred policies is still kept")
	}
}

func TestSchemesAndTheLoopbackException(t *testing.T) {
	w := newWorld(t, nil)
	strict, dev := egress.Policy{HTTPSOnly: true}, egress.Policy{HTTPSOnly: true, Loopback: true}
	for _, address := range []string{"file:///etc/passwd", "ftp://example.com", "http:///path", "example.com", "http://./"} {
		w.wants(egress.Policy{}, address, egress.RuleURL)
	}
	w.wants(strict, "https://example.com:8443", "")
	w.wants(strict, "http://localhost", egress.RuleHTTPS, "allow_insecure_http")
	w.wants(strict, "https://127.0.0.1", egress.RuleLoopback)
	for _, address := range []string{"http://LocalHost.:81", "http://127.0.0.1:81", "http://[::1]:81", "https://127.0.0.1"} {
		w.wants(dev, address, "")
	}
	w.wants(dev, "http://example.com", egress.RuleHTTPS)
	w.wants(dev, "https://10.0.0.1", egress.RulePrivate)
	w.point("example.com", "127.0.0.1")
	w.wants(dev, "https://example.com", egress.RuleLoopback)
	w.wants(dev, "http://elsewhere.localhost", egress.RuleLoopback, publicAddr)
	w.wants(egress.Policy{Private: []string{"127.0.0.0/8"}}, "http://localhost", "")
	dev.Agent.Allow = []string{"example.com"}
	w.wants(dev, "http://localhost", egress.RuleAllow)
}

func TestDomainLists(t *testing.T) {
	w := newWorld(t, nil)
	p := egress.Policy{
		Deployment: egress.Domains{
			Allow: []string{"Example.COM.", "*.bücher.example", "https://docs.example.org/", "8.8.8.0/24", "[2606:4700::1111]"},
			Deny:  []string{".secret.example.com", "8.8.8.4"},
		},
	}
	for name := range strings.FieldsSeq(`example.com A.b.EXAMPLE.com. _a.example.com notsecret.example.com BÜCHER.example
		xn--bcher-kva.example docs.example.org 8.8.8.8 [2606:4700:0::1111]`) {
		w.wants(p, "http://"+name, "")
	}
	for name := range strings.FieldsSeq("notexample.com example.com.evil.example example.com@evil.example example.org 8.8.4.4") {
		w.wants(p, "http://"+name, egress.RuleAllow, "the deployment's egress_allow")
	}
	w.point("alias.example.com", "8.8.8.4")
	for name := range strings.FieldsSeq("secret.example.com a.SECRET.example.com.:81 ｓecret。example。com 8.8.8.4 [::ffff:808:804] alias.example.com") {
		w.wants(p, "http://"+name, egress.RuleDeny, "the deployment's egress_deny")
	}
	p.Agent = egress.Domains{Allow: []string{"a.example.com", "example.net"}, Deny: []string{"b.a.example.com"}}
	w.wants(p, "http://a.example.com", "")
	w.wants(p, "http://example.com", egress.RuleAllow, "the agent's")
	w.wants(p, "http://example.net", egress.RuleAllow, "the deployment's")
	w.wants(p, "http://b.a.example.com", egress.RuleDeny, "the agent's")
	w.wants(egress.Policy{Agent: egress.Domains{Deny: []string{"*"}}}, "http://8.8.8.8", egress.RuleDeny)
	w.point("a.example.com", "10.0.0.1")
	w.wants(p, "http://a.example.com:81", egress.RulePrivate)
}

func TestAnEntryThatCouldNeverMatchIsAnError(t *testing.T) {
	w := newWorld(t, nil)
	for _, entry := range []string{"", ".", "example.com:443", "example.com/path", "https://example.com/path", "a.*.com", "a b", "10.0.0.0/99"} {
		_, err := w.Client(egress.Policy{Agent: egress.Domains{Deny: []string{entry}}})
		if !strings.Contains(fmt.Sprint(err), "the agent's egress_deny") || egress.CheckDomain(entry) == nil {
			t.Errorf("%q: %v", entry, err)
		}
	}
	if _, err := w.Client(egress.Policy{Private: []string{"intranet"}}); err == nil || egress.CheckRange("intranet") == nil {
		t.Error("a name passes for a range")
	}
}

func TestRedirects(t *testing.T) {
	w := newWorld(t, func(w http.ResponseWriter, r *http.Request) {
		if to := r.FormValue("to"); to != "" || r.URL.Path == "/loop" {
			http.Redirect(w, r, cmp.Or(to, "/loop"), http.StatusFound)
		}
	})
	for _, test := range []struct {
		redirects egress.Redirects
		to, want  string
	}{
		{egress.NoRedirects, "/next", `redirects to "http://example.com/next"`},
		{egress.SameHost, "/next", "<nil>"},
		{egress.SameHost, "https://EXAMPLE.com:443/", "<nil>"},
		{egress.SameHost, "http://example.com:81/", "not followed"},
		{egress.SameHost, "http://www.example.com/", "not followed"},
		{egress.SameHost, "/loop", "more than 10 times"},
		{egress.AnyHost, "http://example.org/", "<nil>"},
		{egress.AnyHost, "http://example.org/?to=http://169.254.169.254/", "metadata"},
		{egress.AnyHost, "http://denied.example/", "egress_deny"},
		{egress.AnyHost, "http://localhost/", "not followed"},
		{egress.AnyHost, "file:///etc/passwd", "no http or https address"},
	} {
		p := egress.Policy{Redirects: test.redirects, Loopback: true, Agent: egress.Domains{Deny: []string{"denied.example"}}}
		if _, err := w.get(p, "http://example.com/?to="+url.QueryEscape(test.to)); !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("%v: got %v", test, err)
		}
	}
	if _, err := w.get(egress.Policy{Redirects: egress.SameHost, HTTPSOnly: true}, "https://example.com/?to=http://example.com"); !strings.Contains(fmt.Sprint(err), "must use https") {
		t.Errorf("a redirect to plain http: %v", err)
	}
	for _, address := range w.dials() {
		if !strings.HasPrefix(address, publicAddr) {
			t.Errorf("dialled %s", address)
		}
	}
}

func TestSizeIsCappedAfterDecompression(t *testing.T) {
	w := newWorld(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(w)
		defer packed.Close()
		fmt.Fprint(packed, strings.Repeat("a", 100_000))
	})
	if body, err := w.get(egress.Policy{MaxBytes: 100_000}, "http://example.com"); len(body) != 100_000 || err != nil {
		t.Errorf("at the limit: %d bytes, %v", len(body), err)
	}
	body, err := w.get(egress.Policy{MaxBytes: 99_999}, "http://example.com")
	if _, ok := errors.AsType[*egress.TooLargeError](err); !ok || len(body) != 99_999 {
		t.Errorf("past the limit: %d bytes, %v", len(body), err)
	}
}
