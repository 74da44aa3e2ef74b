package bus

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// A replica that freezes stops being handed messages after this long.
const pullExpiry = 4 * time.Second

// Work hands the messages of a durable consumer, which all replicas share, to
// handle, one at a time, until ctx ends. It waits for a stream that does not
// exist yet. A message comes again until it is acknowledged.
func (c *Conn) Work(ctx context.Context, stream string, cfg jetstream.ConsumerConfig, handle jetstream.MessageHandler) {
	cfg.AckPolicy, cfg.MaxAckPending = jetstream.AckExplicitPolicy, -1
	for ctx.Err() == nil {
		var consuming jetstream.ConsumeContext
		err := c.Persist(ctx, "consume "+stream, func() error {
			consumer, err := c.JS.Consumer(ctx, stream, cfg.Durable)
			if err != nil {
				consumer, err = c.JS.CreateConsumer(ctx, stream, cfg)
			}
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
