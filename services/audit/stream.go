package audit

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/parley-agents/parley/pkg/bus"
)

// openStream asks the stream's leader, so the state that it caches is current.
func openStream(ctx context.Context, conn *bus.Conn) (jetstream.Stream, error) {
	stream, err := conn.JS.Stream(ctx, bus.AuditStream)
	if err != nil {
		return nil, unreadable(err)
	}
	return stream, nil
}

func lastSequence(ctx context.Context, conn *bus.Conn) (uint64, error) {
	stream, err := openStream(ctx, conn)
	if err != nil {
		return 0, err
	}
	return stream.CachedInfo().State.LastSeq, nil
}

// message returns nil for a sequence that the stream does not have.
func message(ctx context.Context, stream jetstream.Stream, sequence uint64) (*jetstream.RawStreamMsg, error) {
	msg, err := stream.GetMsg(ctx, sequence)
	if err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, unreadable(err)
	}
	return msg, nil
}

func unreadable(err error) error {
	return fmt.Errorf("%w: read the audit stream: %w", bus.ErrUnavailable, err)
}
