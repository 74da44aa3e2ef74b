package configfile

import (
	"errors"
	"maps"
	"net/netip"
	"regexp"
	"slices"

	"github.com/parley-agents/parley/pkg/config"
)

var domainName = regexp.MustCompile(`^(\*?\.)?[\pL\pN_-]+(\.[\pL\pN_-]+)*\.?$`)

func (d *decoder) checkEgress(allow, deny []string) {
	d.checkEach("egress_allow", allow, checkDomain)
	d.checkEach("egress_deny", deny, checkDomain)
}

func checkDomain(domain string) error {
	if _, err := netip.ParseAddr(domain); err != nil && !domainName.MatchString(domain) {
		return errors.New("must be a domain, such as example.com, which covers its subdomains; with no scheme, port or path")
	}
	return nil
}

func checkRange(text string) error {
	_, notRange := netip.ParsePrefix(text)
	if _, notAddress := netip.ParseAddr(text); notRange != nil && notAddress != nil {
		return errors.New("must be an address or a range, such as 10.1.0.0/16")
	}
	return nil
}

func (d *decoder) checkLanguageServers(servers map[string]config.LanguageServer) {
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		d.check(join("language_servers", name)+".command", required(servers[name].Command))
	}
}
