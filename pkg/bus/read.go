package bus

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	readBatch      = 256
	readBatchBytes = 4 << 20
)

// Read yields, in order, a stream's messages that match filter, from sequence
// from to the end. It ends early only with an error.
func (c *Conn) Read(ctx context.Context, stream, filter string, from uint64) iter.Seq2[*jetstream.RawStreamMsg, error] {
	return func(yield func(*jetstream.RawStreamMsg, error) bool) {
		for next, more := max(from, 1), true; more; {
			batch, err := c.readBatch(ctx, stream, filter, next)
			if err != nil {
				yield(nil, unavailable("read "+stream, err))
				return
			}
			more = false
			for _, msg := range batch {
				if !yield(msg, nil) {
					return
				}
				next, more = msg.Sequence+1, serverHeader(msg.Header, "Nats-Num-Pending") != "0"
			}
		}
	}
}

// readBatch is JetStream's batched direct get, which needs no consumer.
func (c *Conn) readBatch(ctx context.Context, stream, filter string, from uint64) (batch []*jetstream.RawStreamMsg, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	replies, err := c.NATS.SubscribeSync(c.NATS.NewInbox())
	if err != nil {
		return nil, err
	}
	defer func() { _ = replies.Unsubscribe() }()
	request := fmt.Appendf(nil, `{"seq":%d,"next_by_subj":%q,"batch":%d,"max_bytes":%d}`, from, filter, readBatch, readBatchBytes)
	if err := c.NATS.PublishRequest("$JS.API.DIRECT.GET."+stream, replies.Subject, request); err != nil {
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

// Last asks a stream's leader for the last message on subject. It returns nil
// if there is none.
func (c *Conn) Last(ctx context.Context, stream, subject string) (*jetstream.RawStreamMsg, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := json.Marshal(map[string]string{"last_by_subj": subject})
	if err != nil {
		return nil, err
	}
	// The client library would ask any replica, since the stream allows that.
	reply, err := c.NATS.RequestWithContext(ctx, "$JS.API.STREAM.MSG.GET."+stream, request)
	if err != nil {
		return nil, unavailable("read "+stream, err)
	}
	var answer struct {
		Error   *jetstream.APIError `json:"error"`
		Message struct {
			Subject string    `json:"subject"`
			Seq     uint64    `json:"seq"`
			Header  []byte    `json:"hdrs"`
			Data    []byte    `json:"data"`
			Time    time.Time `json:"time"`
		} `json:"message"`
	}
	if err := json.Unmarshal(reply.Data, &answer); err != nil {
		return nil, unavailable("read "+stream, err)
	}
	if answer.Error != nil {
		if answer.Error.ErrorCode == jetstream.JSErrCodeMessageNotFound {
			return nil, nil
		}
		return nil, unavailable("read "+stream, answer.Error)
	}
	m := answer.Message
	msg := &jetstream.RawStreamMsg{Subject: m.Subject, Sequence: m.Seq, Data: m.Data, Time: m.Time}
	if len(m.Header) > 0 {
		msg.Header, err = nats.DecodeHeadersMsg(m.Header)
	}
	return msg, err
}
