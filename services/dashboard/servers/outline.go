package servers

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/parley-agents/parley/pkg/config"
	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	"github.com/parley-agents/parley/pkg/mcpimport"
	"github.com/parley-agents/parley/pkg/secret"
	"github.com/parley-agents/parley/services/dashboard/ui"
)

// outline tells of an entry without its values, any of which may be a secret.
type outline struct{ entry config.Server }

// target is the program, or the host of the address.
func (o outline) target() string {
	if words := strings.Fields(o.entry.Command); len(words) > 0 && !strings.Contains(words[0], "=") {
		return words[0]
	}
	if address, err := url.Parse(o.entry.URL); err == nil {
		return address.Host
	}
	return ""
}

func (o outline) isRemote() bool { return o.entry.URL != "" }

func (o outline) variables() string { return keys(o.entry.Env) }

func (o outline) headers() string { return keys(o.entry.Headers) }

func keys(values map[string]string) string {
	return strings.Join(slices.Sorted(maps.Keys(values)), ", ")
}

// hasOwnClient reports whether the provider has been told in advance where a sign-in returns to.
func (o outline) hasOwnClient() bool { return o.entry.OAuth != nil && o.entry.OAuth.ClientID != "" }

// mask hides the secrets that are written out in the entry, should the server repeat one.
func (o outline) mask() *secret.Mask {
	mask := &secret.Mask{}
	for _, value := range mcpimport.Literals(o.entry) {
		mask.Add(value)
	}
	return mask
}

func stateOf(s *mcphostv1.Server) (ui.Tone, string) {
	switch s.GetState() {
	case mcphostv1.State_STATE_READY:
		return ui.Good, "Ready"
	case mcphostv1.State_STATE_STARTING:
		return ui.Info, "Starting"
	case mcphostv1.State_STATE_SLEEPING:
		return ui.Neutral, "Sleeping"
	case mcphostv1.State_STATE_NEEDS_LOGIN:
		return ui.Warn, "Needs sign-in"
	case mcphostv1.State_STATE_DISABLED:
		return ui.Neutral, "Disabled"
	default:
		return ui.Bad, "Failed"
	}
}

func needsSignIn(s *mcphostv1.Server) bool { return s.GetState() == mcphostv1.State_STATE_NEEDS_LOGIN }

// problemOf says why a server is not ready.
func problemOf(s *mcphostv1.Server) string {
	if needsSignIn(s) {
		return "it needs a sign-in"
	}
	_, state := stateOf(s)
	return cmp.Or(s.GetError(), "it is "+strings.ToLower(state))
}
