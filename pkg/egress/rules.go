package egress

import (
	"fmt"
	"net/netip"
	"net/url"

	"code.dny.dev/ssrf"
)

// rules is the part of a Policy that decides which connections may exist.
type rules struct {
	lists    [2]lists
	private  []netip.Prefix
	loopback bool
	public   *ssrf.Guardian
}

func compile(p Policy) (r rules, err error) {
	r = rules{loopback: p.Loopback, public: ssrf.New()}
	if r.lists[0], err = parseLists("the deployment's", p.Deployment); err != nil {
		return r, err
	}
	if r.lists[1], err = parseLists("the agent's", p.Agent); err != nil {
		return r, err
	}
	if r.private, err = parseEach(p.Private, parseRange); err != nil {
		return r, fmt.Errorf("egress_private: %w", err)
	}
	return r, nil
}

func (r rules) checkURL(u *url.URL, httpsOnly bool) error {
	h := hostOf(u)
	switch {
	case u.Scheme != "http" && u.Scheme != "https", h == host{}:
		return refuse(u.Redacted(), RuleURL, "it is no http or https address with a valid host")
	case u.Scheme == "http" && httpsOnly && !r.excepts(h):
		return refuse(h.String(), RuleHTTPS, "it must use https; allow_insecure_http admits plain http to a loopback host only")
	}
	return r.checkHost(h)
}

func (r rules) excepts(h host) bool { return r.loopback && h.loopback() }

func (r rules) checkHost(h host) error {
	for _, l := range r.lists {
		if err := l.check(h); err != nil {
			return err
		}
	}
	return nil
}

// checkAddr judges one of the addresses that h stands for.
func (r rules) checkAddr(h host, resolved netip.Addr) error {
	name, addr := h.String(), destination(resolved)
	if IsMetadata(addr) {
		return refuse(name, RuleMetadata, "%s is a cloud metadata or link-local address, which no setting admits", addr)
	}
	if isNoServer(addr) {
		return refuse(name, RuleURL, "%s is no server's address", addr)
	}
	for _, l := range r.lists {
		if p, ok := firstMatch(l.deny, host{addr: addr}); ok {
			return refuse(name, RuleDeny, "it is %s, and %s egress_deny lists %q", addr, l.owner, p.text)
		}
	}
	switch {
	case h.loopback() && !resolved.IsLoopback():
		return refuse(name, RuleLoopback, "it resolves to %s, which is not loopback; mend the hosts file", resolved)
	case r.excepts(h), contains(r.private, addr), r.public.SafeAddr(addr) == nil:
		return nil
	case addr.IsLoopback():
		return refuse(name, RuleLoopback, "%s is this machine; to admit it, add it to egress_private in config.yaml "+
			"(or, for a remote agent on localhost, set allow_insecure_http)", addr)
	}
	return refuse(name, RulePrivate, "%s is not a public address; to admit it, add its range to egress_private in config.yaml", addr)
}
