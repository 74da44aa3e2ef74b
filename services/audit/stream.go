package audit

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/parley-agents/parley/pkg/bus"
)

const getTimeout = 5 * time.Second

// describe asks the stream's leader for its settings and its state.
func describe(ctx context.Context, conn *bus.Conn) (*jetstream.StreamInfo, error) {
	stream, err := conn.JS.Stream(ctx, bus.AuditStream)
	if err != nil {
		return nil, unreadable(err)
	}
	return stream.CachedInfo(), nil
}

func lastSequence(ctx context.Context, conn *bus.Conn) (uint64, error) {
	info, err := describe(ctx, conn)
	if err != nil {
		return 0, err
	}
	return info.State.LastSeq, nil
}

// message reads one message's body. A sequence that the stream lacks has none.
func message(ctx context.Context, conn *bus.Conn, sequence uint64) (*jetstream.RawStreamMsg, error) {
	ctx, cancel := context.WithTimeout(ctx, getTimeout)
	defer cancel()
	// The client library fails on a message whose own headers look like NATS's.
	msg, err := conn.NATS.RequestWithContext(ctx, "$JS.API.DIRECT.GET."+bus.AuditStream, fmt.Appendf(nil, `{"seq":%d}`, sequence))
	if err != nil {
		return nil, unreadable(err)
	}
	return &jetstream.RawStreamMsg{Sequence: sequence, Data: msg.Data}, nil
}

func unreadable(err error) error {
	return fmt.Errorf("%w: read the audit stream: %w", bus.ErrUnavailable, err)
}
