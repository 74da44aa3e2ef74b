package bus

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// query chooses one message of a stream.
type query struct {
	Sequence uint64 `json:"seq,omitzero"`
	LastOn   string `json:"last_by_subj,omitzero"`
	NextOn   string `json:"next_by_subj,omitzero"`
}

type leaderAnswer struct {
	Error   *jetstream.APIError `json:"error"`
	Message struct {
		Subject string    `json:"subject"`
		Seq     uint64    `json:"seq"`
		Header  []byte    `json:"hdrs"`
		Data    []byte    `json:"data"`
		Time    time.Time `json:"time"`
	} `json:"message"`
}

// Last asks a stream's leader for the last message on subject. It returns nil
// if there is none.
func (c *Conn) Last(ctx context.Context, stream, subject string) (*jetstream.RawStreamMsg, error) {
	return c.askLeader(ctx, stream, query{LastOn: subject})
}

// Message asks a stream's leader for the message at sequence. It returns nil if
// there is none.
func (c *Conn) Message(ctx context.Context, stream string, sequence uint64) (*jetstream.RawStreamMsg, error) {
	return c.askLeader(ctx, stream, query{Sequence: sequence})
}

// askLeader does not use the client library, which would ask any replica.
func (c *Conn) askLeader(ctx context.Context, stream string, q query) (msg *jetstream.RawStreamMsg, err error) {
	request, err := json.Marshal(q)
	if err != nil {
		return nil, err
	}
	err = c.request(ctx, func(attempt context.Context) error {
		reply, err := c.NATS.RequestWithContext(attempt, c.api(stream)+"STREAM.MSG.GET."+stream, request)
		if err == nil {
			msg, err = decodeAnswer(reply.Data)
		}
		return err
	})
	if err != nil && !hasCode(err, jetstream.JSErrCodeMessageNotFound) {
		return nil, unavailable("read "+stream, err)
	}
	return msg, nil
}

func decodeAnswer(data []byte) (msg *jetstream.RawStreamMsg, err error) {
	var answer leaderAnswer
	if err := json.Unmarshal(data, &answer); err != nil {
		return nil, err
	}
	if answer.Error != nil {
		return nil, answer.Error
	}
	m := answer.Message
	msg = &jetstream.RawStreamMsg{Subject: m.Subject, Sequence: m.Seq, Data: m.Data, Time: m.Time}
	if len(m.Header) > 0 {
		msg.Header, err = nats.DecodeHeadersMsg(m.Header)
	}
	return msg, err
}
