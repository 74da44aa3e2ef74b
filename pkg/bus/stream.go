package bus

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"
)

// Format is the version of everything stored in NATS. Each stream's metadata
// carries the version that it was written in.
const Format = 1

const formatKey = "parley.format"

var (
	// NATS says nothing to a write that meets a full disk.
	errSilent   = errors.New("NATS did not confirm it; if its disk is full, free some space and restart it")
	errNoQuorum = errors.New("NATS did not confirm it; two of its three servers must be up, in touch, and have disk space")
)

// EnsureStream creates a stream unless it exists, waiting for NATS as long as
// ctx allows. It refuses a stream in a newer format.
func (c *Conn) EnsureStream(ctx context.Context, cfg jetstream.StreamConfig) error {
	var stream jetstream.Stream
	err := c.Persist(ctx, "open stream "+cfg.Name, func() (err error) {
		if stream, err = c.openStream(ctx, cfg); err == nil && c.Clustered() {
			err = c.ensureBlobs(ctx) // its first use may come while a server is away
		}
		if err == nil {
			err = c.createLentConsumers(ctx, cfg.Name)
		}
		return err
	})
	if err != nil {
		return err
	}
	return CheckFormat(stream.CachedInfo().Config)
}

// CheckFormat refuses a stream that a later release has written.
func CheckFormat(cfg jetstream.StreamConfig) error {
	if found, _ := strconv.Atoi(cfg.Metadata[formatKey]); found > Format {
		return fmt.Errorf("stream %s is in format %d, and this Parley reads up to %d: upgrade Parley", cfg.Name, found, Format)
	}
	return nil
}

// openStream settles for one replica only when NATS says that it is no cluster.
// A cluster that is still forming gives another error.
func (c *Conn) openStream(ctx context.Context, cfg jetstream.StreamConfig) (stream jetstream.Stream, err error) {
	cfg.AllowDirect, cfg.Replicas, cfg.Metadata = true, Replicas, c.metadata()
	err = c.request(ctx, func(ctx context.Context) (err error) {
		if stream, err = c.JS.Stream(ctx, cfg.Name); errors.Is(err, jetstream.ErrStreamNotFound) {
			stream, err = c.JS.CreateStream(ctx, cfg)
		}
		if hasCode(err, notACluster) {
			cfg.Replicas = 1
			stream, err = c.JS.CreateStream(ctx, cfg)
		}
		return err
	})
	return stream, err
}

func (c *Conn) metadata() map[string]string {
	return map[string]string{formatKey: strconv.Itoa(Format), ownerKey: c.service}
}

// Persist repeats try until it succeeds or ctx ends, and logs why it waits.
func (c *Conn) Persist(ctx context.Context, op string, try func() error) error {
	nextLog := time.Now().Add(2 * time.Second)
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		err := try()
		if err == nil {
			return nil
		}
		if time.Now().After(nextLog) {
			c.log.Warn("still trying to "+op, "error", err, "connection", c.NATS.Status().String(), "connection_error", c.NATS.LastError())
			nextLog = time.Now().Add(30 * time.Second)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%s: %w (%w)", op, ctx.Err(), err)
		case <-time.After(pause):
		}
	}
}

// Append stores m on subject and returns its sequence. It returns ErrConflict
// when an expectation in opts does not hold.
func (c *Conn) Append(ctx context.Context, subject string, m proto.Message, opts ...jetstream.PublishOpt) (uint64, error) {
	msg, err := c.encode(ctx, subject, m)
	if err != nil {
		return 0, err
	}
	return c.Publish(ctx, msg, opts...)
}

// Publish is Append for a message that is already encoded and small enough.
func (c *Conn) Publish(ctx context.Context, msg *nats.Msg, opts ...jetstream.PublishOpt) (uint64, error) {
	if err := c.Room(len(msg.Data)); err != nil {
		return 0, unavailable("write", err)
	}
	if c.Clustered() { // so that an attempt whose acknowledgement was lost is not stored again
		opts = append(slices.Clip(opts), jetstream.WithMsgID(rand.Text()))
	}
	var ack *jetstream.PubAck
	var doubt bool
	err := c.request(ctx, func(attempt context.Context) (err error) {
		ack, err = c.JS.PublishMsg(attempt, msg, opts...)
		doubt = doubt || errors.Is(err, context.DeadlineExceeded)
		return err
	})
	switch {
	case err == nil:
		return ack.Sequence, nil
	case hasCode(err, jetstream.JSErrCodeStreamWrongLastSequence):
		return 0, ErrConflict
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case doubt && c.Clustered():
		err = errNoQuorum
	case doubt:
		err = errSilent
	}
	return 0, unavailable("write", err)
}
