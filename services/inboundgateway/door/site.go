package door

import (
	"cmp"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/oauthwire"
)

// ForeignHost is the answer to a request for a name that is not ours.
const ForeignHost = "This Host is neither public_url nor in external_access.allowed_hosts."

// Site knows the addresses under which this deployment may be called.
type Site struct {
	Config *config.Live
	local  atomic.Pointer[string]
}

// Bind notes the address at which this machine reaches the listener.
func (s *Site) Bind(url string) { s.local.Store(&url) }

// PublicURL is where outside callers find the deployment. It has no path.
func (s *Site) PublicURL() string {
	return cmp.Or(s.Config.Current().Deployment.PublicURL, *s.local.Load())
}

// check refuses a Host or an Origin that is not ours, so that no web page
// reaches a door by pointing its own name at this machine.
func (s *Site) check(r *http.Request) *Refusal {
	if _, ours := s.Host(r); !ours {
		return &Refusal{Status: http.StatusForbidden, Text: ForeignHost}
	}
	if origin := r.Header.Get("Origin"); origin != "" && !s.owns(origin, oauthwire.IsLoopback(hostOf(s.PublicURL()))) {
		return &Refusal{Status: http.StatusForbidden, Text: "This Origin is neither public_url nor in external_access.allowed_hosts."}
	}
	return nil
}

// Host is the name that the caller used, which a trusted proxy may have
// replaced, and whether it is one of this deployment's.
func (s *Site) Host(r *http.Request) (host string, ours bool) {
	host = cmp.Or(s.Forwarded(r, "X-Forwarded-Host"), r.Host)
	return host, s.owns("//"+host, true)
}

// Forwarded is what a trusted proxy added to header, if one did.
func (s *Site) Forwarded(r *http.Request, header string) string {
	values := r.Header[header]
	if len(values) == 0 || !s.trusts(peerOf(r)) {
		return ""
	}
	last := values[len(values)-1]
	return strings.TrimSpace(last[strings.LastIndexByte(last, ',')+1:])
}

// ClientIP is the nearest address on the request's way that is no trusted proxy's.
func (s *Site) ClientIP(r *http.Request) netip.Addr {
	client := peerOf(r)
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header["X-Forwarded-For"], ","), ",")) {
		before, err := netip.ParseAddr(strings.TrimSpace(hop))
		if err != nil || !s.trusts(client) {
			break
		}
		client = before.Unmap().WithZone("")
	}
	return client
}

func (s *Site) trusts(peer netip.Addr) bool {
	return slices.ContainsFunc(s.Config.Current().Deployment.TrustedProxies, func(proxy string) bool {
		within, err := netip.ParsePrefix(proxy)
		return err == nil && within.Contains(peer) || proxy == peer.String()
	})
}

func peerOf(r *http.Request) netip.Addr {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	return peer.Addr().Unmap()
}

func (s *Site) owns(address string, loopbackToo bool) bool {
	host := hostOf(address)
	return host != "" && (loopbackToo && oauthwire.IsLoopback(host) || host == hostOf(s.PublicURL()) ||
		slices.ContainsFunc(s.Config.Current().Deployment.ExternalAccess.AllowedHosts, func(allowed string) bool {
			return host == allowed || host == hostOf("//"+allowed)
		}))
}

func hostOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return strings.ToLower(u.Hostname())
}
