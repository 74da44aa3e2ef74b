package audit

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/parley-agents/parley/pkg/bus"
)

// describe asks the stream's leader for its settings and its state.
func describe(ctx context.Context, conn *bus.Conn) (*jetstream.StreamInfo, error) {
	stream, err := conn.JS.Stream(ctx, bus.AuditStream)
	if err != nil {
		return nil, fmt.Errorf("%w: read the audit stream: %w", bus.ErrUnavailable, err)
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
