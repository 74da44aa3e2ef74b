// Package bus is Parley's use of NATS: events, streams, tables and blobs.
//
// A write that returned without error is on disk. A message of any size can be
// stored. Nothing is buffered for a server that is away, so a write that was
// refused for that reason does not happen later; one that timed out may. On a
// cluster, reads and writes wait out an election.
package bus

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"
)

var (
	// ErrConflict means that someone else wrote first.
	ErrConflict = errors.New("changed by another writer")
	// ErrUnavailable means that NATS did not answer or could not store.
	ErrUnavailable = errors.New("the store is unavailable")
)

// Conn is one service's connection.
type Conn struct {
	NATS *nats.Conn
	JS   jetstream.JetStream
	// Reader is set for the embedded server. Elsewhere ReaderUser has a certificate.
	Reader Reader
	// Room says why a write of size bytes would fail, where that can be known.
	Room func(size int) error
	// Loans is set where each service has an account of its own.
	Loans []Loan

	service   string
	log       hclog.Logger
	connected atomic.Pointer[time.Time]
	clustered atomic.Bool
	hasBlobs  atomic.Bool
}

// Connect returns at once, and keeps trying for as long as the server is away.
func Connect(service, url string, log hclog.Logger, opts ...nats.Option) (*Conn, error) {
	c := &Conn{Room: func(int) error { return nil }, service: service, log: log}
	note := func(*nats.Conn) { c.connected.Store(new(time.Now())) }
	nc, err := nats.Connect(url, append([]nats.Option{
		nats.Name(service),
		// The audit reader may subscribe to the default prefix.
		nats.CustomInboxPrefix(InboxPrefix + service),
		nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(250 * time.Millisecond), nats.ReconnectJitter(100*time.Millisecond, 100*time.Millisecond),
		nats.ReconnectBufSize(-1), nats.PingInterval(5 * time.Second),
		nats.SyncQueueLen(2 * readBatch), nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) { log.Warn("lost NATS", "error", err) }),
		nats.ConnectHandler(note), nats.ReconnectHandler(func(nc *nats.Conn) { note(nc); log.Info("connected to NATS") }),
		nats.ErrorHandler(c.report),
	}, opts...)...)
	if err != nil {
		return nil, fmt.Errorf("connect to NATS: %w", err)
	}
	js, err := jetstream.New(nc, jetstream.WithDefaultTimeout(requestTimeout))
	if err != nil {
		nc.Close()
		return nil, err
	}
	c.NATS, c.JS = nc, js
	return c, nil
}

func (c *Conn) report(_ *nats.Conn, _ *nats.Subscription, err error) {
	if errors.Is(err, nats.ErrPermissionViolation) {
		c.log.Error("NATS refused a subject; after an upgrade, run `parley certs init` again and restart NATS", "error", err)
	} else {
		c.log.Warn("NATS", "error", err)
	}
}

// Settled reports whether the connection has stood for at least d.
func (c *Conn) Settled(d time.Duration) bool {
	since := c.connected.Load()
	return since != nil && time.Since(*since) >= d
}

// Close ends the connection.
func (c *Conn) Close() { c.NATS.Close() }

// Announce publishes an event that is not stored. It may be lost, so whoever
// depends on it also polls or lets a cache expire.
func (c *Conn) Announce(subject string, event proto.Message) {
	data, err := proto.Marshal(event)
	if err == nil {
		err = c.NATS.Publish(subject, data)
	}
	if err != nil {
		c.log.Debug("event dropped", "subject", subject, "error", err)
	}
}

// Message is a pointer to the generated message type T.
type Message[T any] interface {
	*T
	proto.Message
}

// Listen hands each event on subject to handle, one at a time, until ctx ends.
func Listen[T any, M Message[T]](ctx context.Context, c *Conn, subject string, handle func(M)) error {
	return c.Subscribe(ctx, subject, func(msg *nats.Msg) {
		event := M(new(T))
		if err := proto.Unmarshal(msg.Data, event); err != nil {
			c.log.Warn("unreadable event", "subject", subject, "error", err)
			return
		}
		handle(event)
	})
}

// Subscribe hands each message on subject to handle, one at a time, until ctx ends.
func (c *Conn) Subscribe(ctx context.Context, subject string, handle nats.MsgHandler) error {
	sub, err := c.NATS.Subscribe(subject, handle)
	if err != nil {
		return unavailable("subscribe to "+subject, err)
	}
	context.AfterFunc(ctx, func() { _ = sub.Unsubscribe() })
	return nil
}

func unavailable(op string, err error) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	if errors.Is(err, nats.ErrReconnectBufExceeded) || errors.Is(err, nats.ErrHeadersNotSupported) {
		err = errors.New("NATS cannot be reached")
	}
	return fmt.Errorf("%w: %s: %w", ErrUnavailable, op, err)
}
