package overview

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/config"
	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	systemv1 "github.com/parley-agents/parley/pkg/gen/parley/system/v1"
	"github.com/parley-agents/parley/pkg/model"
)

// view is the services' answers. One that did not come is nil.
type view struct {
	config  *config.Config
	status  *systemv1.StatusResponse
	servers *mcphostv1.ListServersResponse
	models  *runtimev1.ListModelsResponse
	threads *runtimev1.ListThreadsResponse
	usage   *runtimev1.ListUsageResponse
	trail   *auditv1.SearchResponse
}

// needsModel reports whether a key is missing. It is false for someone who chose the offline model on purpose.
func (v view) needsModel() bool {
	provider, _, _ := strings.Cut(v.models.GetModel(), ":")
	return v.models.GetAutomatic() && provider == model.Offline || slices.ContainsFunc(v.models.GetProviders(), func(p *runtimev1.Provider) bool {
		return p.GetName() == provider && p.GetKeyName() != "" && p.GetKeySource() == model.KeyMissing
	})
}

func (v view) needsChat() bool { return v.threads != nil && len(v.threads.GetThreads()) == 0 }

func (v view) published() (n int) {
	for name := range v.config.Agents {
		if v.config.Published("mcp", name) != nil || v.config.Published("a2a", name) != nil {
			n++
		}
	}
	return n
}

func (v view) troubledServers() (n int) {
	for _, s := range v.servers.GetServers() {
		if s.GetState() == mcphostv1.State_STATE_FAILED || s.GetState() == mcphostv1.State_STATE_NEEDS_LOGIN {
			n++
		}
	}
	return n
}

func (v view) servicesDown() []*systemv1.ServiceStatus {
	return slices.DeleteFunc(slices.Clone(v.status.GetServices()), func(s *systemv1.ServiceStatus) bool { return s.GetError() == "" })
}

// activity is the newest records of what somebody did, as against Parley's own bookkeeping.
func (v view) activity() (records []auditlog.Record) {
	for _, entry := range v.trail.GetEntries() {
		var r auditlog.Record
		if json.Unmarshal(entry.GetRecord(), &r) == nil && isDeed(r) && len(records) < recent {
			records = append(records, r)
		}
	}
	return records
}

func isDeed(r auditlog.Record) bool {
	return r.Principal != "" && !strings.HasPrefix(r.Principal, "service:") && r.Action != "tool.result"
}

func (v view) tools() (n int) {
	for _, s := range v.servers.GetServers() {
		n += int(s.GetTools())
	}
	return n
}
