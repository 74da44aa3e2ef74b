package egress

import (
	"net/netip"
	"net/url"
	"strings"
	"unicode"

	"golang.org/x/net/idna"
)

// host is a name or an address, in the one spelling in which it is compared.
// The zero value stands for text that is neither.
type host struct {
	name string
	addr netip.Addr
}

func hostOf(u *url.URL) host { return parseHost(u.Hostname()) }

func parseHost(text string) host {
	// IDNA would refuse the underscores that real ASCII names have.
	if strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) {
		var err error
		if text, err = idna.Lookup.ToASCII(text); err != nil {
			return host{}
		}
	}
	text = strings.ToLower(strings.TrimRight(text, "."))
	if addr, err := netip.ParseAddr(text); err == nil {
		return host{addr: addr.Unmap().WithZone("")}
	}
	if strings.Trim(text, "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "" {
		return host{}
	}
	return host{name: text}
}

func (h host) String() string {
	if h.addr.IsValid() {
		return h.addr.String()
	}
	return h.name
}

func (h host) loopback() bool { return h.addr.IsLoopback() || h.within("localhost") }

func (h host) within(domain string) bool {
	return h.name == domain || strings.HasSuffix(h.name, "."+domain)
}
