package inboundgateway

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/parley-agents/parley/pkg/config"
)

// site knows the addresses under which this deployment may be called.
type site struct {
	config *config.Live
	local  atomic.Pointer[string]
}

// bind notes where the gateway listens, and returns how this machine reaches it.
func (s *site) bind(addr net.Addr) string {
	at := netip.MustParseAddrPort(addr.String())
	if at.Addr().IsUnspecified() {
		at = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), at.Port())
	}
	local := "http://" + at.String()
	s.local.Store(&local)
	return local
}

func (s *site) publicURL() string {
	if public := s.config.Current().Deployment.PublicURL; public != "" {
		return strings.TrimSuffix(public, "/")
	}
	return *s.local.Load()
}

// guard refuses a Host or an Origin that is not ours, so that no web page
// reaches a door by pointing its own name at this machine.
func (s *site) guard(door *mcpDoor) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		origin := r.Header.Get("Origin")
		switch {
		case !door.open():
			http.NotFound(w, r)
		case !s.owns("//" + r.Host):
			http.Error(w, "This Host is neither public_url nor in external_access.allowed_hosts.", http.StatusForbidden)
		case origin != "" && !s.owns(origin):
			http.Error(w, "This Origin is neither public_url nor in external_access.allowed_hosts.", http.StatusForbidden)
		default:
			door.ServeHTTP(w, r)
		}
	})
}

func (s *site) owns(address string) bool {
	host := hostOf(address)
	if ip, err := netip.ParseAddr(host); err == nil && ip.IsLoopback() || host == "localhost" {
		return true
	}
	return host != "" && (host == hostOf(s.publicURL()) ||
		slices.ContainsFunc(s.config.Current().Deployment.ExternalAccess.AllowedHosts, func(allowed string) bool {
			return host == hostOf("//"+allowed)
		}))
}

func hostOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return strings.ToLower(u.Hostname())
}
