package audit

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/parley-agents/parley/pkg/bus"
)

const getTimeout = 5 * time.Second

// lastSequence asks the stream's leader where the stream ends.
func lastSequence(ctx context.Context, conn *bus.Conn) (uint64, error) {
	stream, err := conn.JS.Stream(ctx, bus.AuditStream)
	if err != nil {
		return 0, unreadable(err)
	}
	return stream.CachedInfo().State.LastSeq, nil
}

// message reads one message. A sequence that the stream lacks gives one with no body.
func message(ctx context.Context, conn *bus.Conn, sequence uint64) (*nats.Msg, error) {
	ctx, cancel := context.WithTimeout(ctx, getTimeout)
	defer cancel()
	// The client library fails on a message whose own headers look like NATS's.
	msg, err := conn.NATS.RequestWithContext(ctx, "$JS.API.DIRECT.GET."+bus.AuditStream, fmt.Appendf(nil, `{"seq":%d}`, sequence))
	if err != nil {
		return nil, unreadable(err)
	}
	return msg, nil
}

func unreadable(err error) error {
	return fmt.Errorf("%w: read the audit stream: %w", bus.ErrUnavailable, err)
}
