package egress

import (
	"fmt"
	"net/http"
	"net/url"
)

// Redirects says which redirects are followed. Each hop is judged like a first request.
type Redirects int

const (
	// NoRedirects is the choice for a request that carries a credential.
	NoRedirects Redirects = iota
	// SameHost follows to the same host and port, and between http and https on their usual ports.
	SameHost
	// AnyHost follows wherever the policy reaches.
	AnyHost
)

const maxRedirects = 10

func (p Policy) checkRedirect(next *http.Request, via []*http.Request) error {
	from, to := via[0].URL, next.URL
	switch {
	case p.Redirects == NoRedirects,
		p.Redirects == SameHost && !sameHost(from, to),
		// The exception is for the address that the operator wrote.
		p.Loopback && hostOf(to).loopback() && !hostOf(from).loopback():
		return &RedirectError{To: to}
	case len(via) > maxRedirects:
		return fmt.Errorf("the server redirected more than %d times", maxRedirects)
	}
	return nil
}

func sameHost(a, b *url.URL) bool { return hostOf(a) == hostOf(b) && unusualPort(a) == unusualPort(b) }

func unusualPort(u *url.URL) string {
	if u.Scheme == "http" && u.Port() == "80" || u.Scheme == "https" && u.Port() == "443" {
		return ""
	}
	return u.Port()
}
