package bus

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	requestTimeout = 5 * time.Second

	// Replicas is how many servers of a cluster hold each stream.
	Replicas = 3
	// A cluster replaces a dead leader in 4 to 9 seconds, and says nothing meanwhile.
	electionPatience = 15 * time.Second
	attemptTimeout   = 2 * time.Second
	// A server that reaches no leader for this long is cut off from the others.
	cutOffAfter = 10 * time.Second
)

// Answers of JetStream that the client library has no name for.
const (
	notACluster     jetstream.ErrorCode = 10074
	sameIDInFlight  jetstream.ErrorCode = 10158
	subjectInFlight jetstream.ErrorCode = 10164
)

func hasCode(err error, code jetstream.ErrorCode) bool {
	api, ok := errors.AsType[*jetstream.APIError](err)
	return ok && api.ErrorCode == code
}

// Clustered reports whether NATS is a cluster, once any request has been answered.
func (c *Conn) Clustered() bool {
	if !c.clustered.Load() && c.NATS.ConnectedClusterName() != "" {
		c.clustered.Store(true)
	}
	return c.clustered.Load()
}

// request runs try, which must be safe to repeat: once for one server, and for
// a cluster until it has had the time for an election.
func (c *Conn) request(ctx context.Context, try func(context.Context) error) error {
	if !c.Clustered() {
		return within(ctx, requestTimeout, try)
	}
	began := time.Now()
	for pause := time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		err := within(ctx, attemptTimeout, try)
		if isFinal(err) || ctx.Err() != nil || c.NATS.IsClosed() || time.Since(began) > electionPatience {
			return err
		}
		c.leaveIfCutOff(began)
		time.Sleep(pause)
	}
}

func within(ctx context.Context, limit time.Duration, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return try(ctx)
}

// isFinal reports whether a leader has given its last word. A write that it has
// not yet committed may still fail, so one that meets it has no verdict yet.
func isFinal(err error) bool {
	api, ok := errors.AsType[*jetstream.APIError](err)
	return err == nil || ok && api.Code != http.StatusServiceUnavailable && !hasCode(err, subjectInFlight) && !hasCode(err, sameIDInFlight)
}

// leaveIfCutOff moves the connection away from a server that has not answered a
// request since began. That server still answers pings, so the client would stay.
func (c *Conn) leaveIfCutOff(began time.Time) {
	since := c.connected.Load()
	if time.Since(began) > cutOffAfter && c.Settled(cutOffAfter) && c.connected.CompareAndSwap(since, nil) {
		c.log.Warn("this NATS server reaches no leader; trying another", "server", c.NATS.ConnectedServerName())
		_ = c.NATS.ForceReconnect() // it fails only when the connection is closed
	}
}
