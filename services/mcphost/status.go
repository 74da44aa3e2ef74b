package mcphost

import (
	"errors"
	"time"

	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/services/mcphost/lease"
)

const (
	starting   = mcphostv1.State_STATE_STARTING
	ready      = mcphostv1.State_STATE_READY
	sleeping   = mcphostv1.State_STATE_SLEEPING
	needsLogin = mcphostv1.State_STATE_NEEDS_LOGIN
	failed     = mcphostv1.State_STATE_FAILED
	disabled   = mcphostv1.State_STATE_DISABLED
)

// status is where a server stands. It does not change once published.
type status struct {
	settings *settings
	state    mcphostv1.State
	// problem is why it is not running, masked.
	problem string
	began   time.Time
	took    time.Duration
	// catalog is nil until the server has been seen with these settings.
	catalog *mcphostv1.Catalog
	offer   offer
	// afresh makes the next start probe the server as if it were new.
	afresh bool
	// link is set while the server is ready.
	link     *link
	replaced chan struct{}

	// away is set while this replica does not hold the server, and holder then
	// if another does. A single process holds every server, with no lease.
	away   bool
	holder *lease.Peer
	lease  *lease.Lease
	// described is set in a sighting: it is the holder's own description.
	described *mcphostv1.Server
}

// callable reports whether a call would be served, now or after a wait.
func (st *status) callable() bool {
	return st.state == ready || st.state == starting || st.state == sleeping
}

func (st *status) tools() []*toolv1.Tool {
	if !st.callable() {
		return nil
	}
	return st.offer.tools
}

// refusal says why a server that is not callable is not.
func (st *status) refusal() error {
	if st.state == disabled {
		return errors.New("it is disabled")
	}
	return errors.New(st.problem)
}
