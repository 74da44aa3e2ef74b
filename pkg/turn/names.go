package turn

import (
	"strings"

	"github.com/parley-agents/parley/pkg/digest"
)

// These start the names of the threads that Parley makes for itself.
const (
	PeerPrefix     = "agent::"
	SchedulePrefix = "schedule::"
)

// ThreadKey identifies the thread that principal calls name, with agent.
func ThreadKey(agent, principal, name string) string { return digest.Of(agent, principal, name) }

// PeerThread names the thread on which a peer works for agent's thread with a key.
func PeerThread(agent, key string) string { return PeerPrefix + agent + "::" + key }

// Reserved reports whether a thread's name is one of Parley's own, to which no person writes.
func Reserved(name string) bool {
	return strings.HasPrefix(name, PeerPrefix) || strings.HasPrefix(name, SchedulePrefix)
}
