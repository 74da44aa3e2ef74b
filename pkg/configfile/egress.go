package configfile

import (
	"maps"
	"slices"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/egress"
)

func (d *decoder) checkEgress(allow, deny []string) {
	d.checkEach("egress_allow", allow, egress.CheckDomain)
	d.checkEach("egress_deny", deny, egress.CheckDomain)
}

func (d *decoder) checkLanguageServers(servers map[string]config.LanguageServer) {
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		d.check(join("language_servers", name)+".command", required(servers[name].Command))
	}
}
