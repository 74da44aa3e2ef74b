package egress

import (
	"fmt"
	"net/netip"
	"net/url"
	"strings"
)

// pattern is an entry of egress_allow or egress_deny.
type pattern struct {
	text   string
	all    bool
	domain string
	addrs  netip.Prefix
}

// CheckDomain says what is wrong with an entry of egress_allow or egress_deny, or returns nil.
func CheckDomain(entry string) error {
	_, err := parsePattern(entry)
	return err
}

// CheckRange says what is wrong with an entry of egress_private, or returns nil.
func CheckRange(entry string) error {
	_, err := parseRange(entry)
	return err
}

func parsePattern(text string) (pattern, error) {
	entry := strings.TrimSpace(text)
	if u, err := url.Parse(entry); err == nil && u.Host != "" && u.Port() == "" && strings.Trim(u.Path, "/") == "" {
		entry = u.Hostname()
	}
	if addrs, err := parseRange(entry); err == nil || entry == "*" {
		return pattern{text: text, all: entry == "*", addrs: addrs}, nil
	}
	domain := parseHost(strings.TrimLeft(strings.TrimPrefix(entry, "*."), ".")).name
	if domain == "" {
		return pattern{}, fmt.Errorf("%q is no domain or address; write it like example.com, with no port or path", text)
	}
	return pattern{text: text, domain: domain}, nil
}

func parseRange(text string) (netip.Prefix, error) {
	entry := strings.TrimSpace(text)
	if addr := parseHost(strings.Trim(entry, "[]")).addr; addr.IsValid() {
		return addr.Prefix(addr.BitLen())
	}
	addrs, err := netip.ParsePrefix(entry)
	if err != nil {
		return addrs, fmt.Errorf("%q is no address or range; write it like 10.1.0.0/16", text)
	}
	if addrs.Addr().Is4In6() && addrs.Bits() >= 96 {
		return addrs.Addr().Unmap().Prefix(addrs.Bits() - 96)
	}
	return addrs, nil
}

func (p pattern) matches(h host) bool {
	return p.all || p.domain != "" && h.within(p.domain) || p.addrs.Contains(h.addr)
}

// lists is one owner's Domains, parsed.
type lists struct {
	owner       string
	allow, deny []pattern
}

func parseLists(owner string, d Domains) (l lists, err error) {
	l.owner = owner
	if l.allow, err = parseEach(d.Allow, parsePattern); err != nil {
		return l, fmt.Errorf("%s egress_allow: %w", owner, err)
	}
	if l.deny, err = parseEach(d.Deny, parsePattern); err != nil {
		return l, fmt.Errorf("%s egress_deny: %w", owner, err)
	}
	return l, nil
}

func parseEach[T any](entries []string, parse func(string) (T, error)) (parsed []T, err error) {
	parsed = make([]T, len(entries))
	for i, entry := range entries {
		if parsed[i], err = parse(entry); err != nil {
			return nil, err
		}
	}
	return parsed, nil
}

func (l lists) check(h host) error {
	if p, ok := firstMatch(l.deny, h); ok {
		return refuse(h.String(), RuleDeny, "%s egress_deny lists %q", l.owner, p.text)
	}
	if _, ok := firstMatch(l.allow, h); !ok && len(l.allow) > 0 {
		return refuse(h.String(), RuleAllow, "%s egress_allow does not list it", l.owner)
	}
	return nil
}

func firstMatch(patterns []pattern, h host) (pattern, bool) {
	for _, p := range patterns {
		if p.matches(h) {
			return p, true
		}
	}
	return pattern{}, false
}
