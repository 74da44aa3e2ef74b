package bus

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// A replica that freezes stops being handed messages after this long.
const pullExpiry = 4 * time.Second

// Work hands the messages of a durable consumer, which all replicas share, to
// handle, one at a time, until ctx ends. It waits for a stream that does not
// exist yet. A message comes again until it is acknowledged.
func (c *Conn) Work(ctx context.Context, stream string, cfg jetstream.ConsumerConfig, handle jetstream.MessageHandler) {
	for ctx.Err() == nil {
		var consuming jetstream.ConsumeContext
		err := c.Persist(ctx, "consume "+stream, func() error {
			consumer, err := c.consumer(ctx, stream, cfg)
			if err == nil {
				consuming, err = consumer.Consume(handle, jetstream.PullExpiry(pullExpiry), jetstream.PullMaxMessages(64))
			}
			return err
		})
		if err != nil {
			return
		}
		closed := consuming.Closed()
		stop := context.AfterFunc(ctx, consuming.Stop)
		<-closed
		stop()
	}
}

// consumer creates the consumer if need be. On a borrowed stream that is for the lender to do.
func (c *Conn) consumer(ctx context.Context, stream string, cfg jetstream.ConsumerConfig) (jetstream.Consumer, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if api := c.api(stream); api != ownAPI {
		lender, err := jetstream.NewWithAPIPrefix(c.NATS, api)
		if err != nil {
			return nil, err
		}
		return lender.Consumer(ctx, stream, cfg.Durable)
	}
	if consumer, err := c.JS.Consumer(ctx, stream, cfg.Durable); !errors.Is(err, jetstream.ErrConsumerNotFound) {
		return consumer, err
	}
	cfg.AckPolicy, cfg.MaxAckPending = jetstream.AckExplicitPolicy, -1
	return c.JS.CreateConsumer(ctx, stream, cfg)
}

// WakeConsumer is the consumer on CallsTable from which the runtime wakes turns.
func WakeConsumer() jetstream.ConsumerConfig {
	return jetstream.ConsumerConfig{Durable: "wake", AckWait: 3 * time.Second}
}
