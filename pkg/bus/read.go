package bus

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	readBatch      = 256
	readBatchBytes = 4 << 20
)

// Read yields, in order, a stream's messages that match filter, from sequence
// from to the end. It ends early only with an error, and misses no write that
// was acknowledged before it began.
func (c *Conn) Read(ctx context.Context, stream, filter string, from uint64) iter.Seq2[*jetstream.RawStreamMsg, error] {
	return func(yield func(*jetstream.RawStreamMsg, error) bool) {
		for next, more := max(from, 1), true; more; {
			var batch []*jetstream.RawStreamMsg
			var err error
			if batch, more, err = c.readOn(ctx, stream, filter, next); err != nil {
				yield(nil, err)
				return
			}
			for _, msg := range batch {
				if !yield(msg, nil) {
					return
				}
				next = msg.Sequence + 1
			}
		}
	}
}

// readOn returns the next messages, and whether there may be more. Any replica
// of a cluster answers for a batch, and may lag, so only the leader says where
// the stream ends.
func (c *Conn) readOn(ctx context.Context, stream, filter string, from uint64) (batch []*jetstream.RawStreamMsg, more bool, err error) {
	err = c.request(ctx, func(ctx context.Context) (err error) {
		batch, err = c.readBatch(ctx, stream, filter, from)
		return err
	})
	if err != nil {
		return nil, false, unavailable("read "+stream, err)
	}
	if len(batch) > 0 {
		last := batch[len(batch)-1]
		from, more = last.Sequence+1, serverHeader(last.Header, "Nats-Num-Pending") != "0"
	}
	if more || !c.Clustered() {
		return batch, more, nil
	}
	next, err := c.askLeader(ctx, stream, query{Sequence: from, NextOn: filter})
	if next == nil {
		return batch, false, err
	}
	return append(batch, next), true, nil
}

// readBatch is JetStream's batched direct get, which needs no consumer.
func (c *Conn) readBatch(ctx context.Context, stream, filter string, from uint64) (batch []*jetstream.RawStreamMsg, err error) {
	replies, err := c.NATS.SubscribeSync(c.NATS.NewInbox())
	if err != nil {
		return nil, err
	}
	defer func() { _ = replies.Unsubscribe() }()
	request := fmt.Appendf(nil, `{"seq":%d,"next_by_subj":%q,"batch":%d,"max_bytes":%d}`, from, filter, readBatch, readBatchBytes)
	if err := c.NATS.PublishRequest(c.api(stream)+"DIRECT.GET."+stream, replies.Subject, request); err != nil {
		return nil, err
	}
	for {
		reply, err := replies.NextMsgWithContext(ctx)
		if err != nil {
			return nil, err
		}
		seq, _ := strconv.ParseUint(serverHeader(reply.Header, jetstream.SequenceHeader), 10, 64)
		switch status := reply.Header.Get("Status"); {
		case seq != 0:
			at, _ := time.Parse(time.RFC3339Nano, serverHeader(reply.Header, jetstream.TimeStampHeaer))
			batch = append(batch, &jetstream.RawStreamMsg{
				Subject: serverHeader(reply.Header, jetstream.SubjectHeader), Sequence: seq, Header: reply.Header, Data: reply.Data, Time: at,
			})
		case status == "204" || status == "404": // the batch's end, or no message
			return batch, nil
		default:
			return nil, errors.New("NATS answered " + status + " " + reply.Header.Get("Description"))
		}
	}
}

// serverHeader is the value that the server appended. The stored message may
// carry a header of the same name, which comes first.
func serverHeader(h nats.Header, name string) string {
	if values := h.Values(name); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// readLatest is Read for a stream that keeps one message on each subject. A
// replica that lags still holds replaced ones, which shows only at the end.
func (c *Conn) readLatest(ctx context.Context, stream, filter string) iter.Seq2[*jetstream.RawStreamMsg, error] {
	if !c.Clustered() {
		return c.Read(ctx, stream, filter, 1)
	}
	return func(yield func(*jetstream.RawStreamMsg, error) bool) {
		var all []*jetstream.RawStreamMsg
		latest := map[string]uint64{}
		for msg, err := range c.Read(ctx, stream, filter, 1) {
			if err != nil {
				yield(nil, err)
				return
			}
			all, latest[msg.Subject] = append(all, msg), msg.Sequence
		}
		for _, msg := range all {
			if latest[msg.Subject] == msg.Sequence && !yield(msg, nil) {
				return
			}
		}
	}
}
