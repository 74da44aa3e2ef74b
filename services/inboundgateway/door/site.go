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
)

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
	if !s.owns("//"+s.host(r), true) {
		return &Refusal{Status: http.StatusForbidden, Text: "This Host is neither public_url nor in external_access.allowed_hosts."}
	}
	if origin := r.Header.Get("Origin"); origin != "" && !s.owns(origin, isLoopback(hostOf(s.PublicURL()))) {
		return &Refusal{Status: http.StatusForbidden, Text: "This Origin is neither public_url nor in external_access.allowed_hosts."}
	}
	return nil
}

// host is the name that the caller used, which a trusted proxy may have replaced.
func (s *Site) host(r *http.Request) string {
	forwarded := r.Header.Get("X-Forwarded-Host")
	if forwarded == "" {
		return r.Host
	}
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	for _, proxy := range s.Config.Current().Deployment.TrustedProxies {
		if within, err := netip.ParsePrefix(proxy); err == nil && within.Contains(peer.Addr().Unmap()) || proxy == peer.Addr().Unmap().String() {
			return strings.TrimSpace(forwarded[strings.LastIndexByte(forwarded, ',')+1:])
		}
	}
	return r.Host
}

func (s *Site) owns(address string, loopbackToo bool) bool {
	host := hostOf(address)
	return host != "" && (loopbackToo && isLoopback(host) || host == hostOf(s.PublicURL()) ||
		slices.ContainsFunc(s.Config.Current().Deployment.ExternalAccess.AllowedHosts, func(allowed string) bool {
			return host == allowed || host == hostOf("//"+allowed)
		}))
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback() || host == "localhost"
}

func hostOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return strings.ToLower(u.Hostname())
}
