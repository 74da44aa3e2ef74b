package backup

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json" // JetStream's types are written for it
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats-server/v2/server/archive"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/parley-agents/parley/pkg/bus"
	backupv1 "github.com/parley-agents/parley/pkg/gen/parley/backup/v1"
)

const (
	restoredKey  = "parley.restored"
	answerWithin = 5 * time.Minute
)

// RestoredThrough is the last sequence of a stream that came from a backup, or 0.
func RestoredThrough(ctx context.Context, conn *bus.Conn, name string) (through uint64, err error) {
	err = conn.Persist(ctx, "describe "+name, func() error {
		stream, err := conn.JS.Stream(ctx, name)
		if err == nil {
			through, _ = strconv.ParseUint(stream.CachedInfo().Config.Metadata[restoredKey], 10, 64)
		}
		return err
	})
	return through, err
}

// streamState is JetStream's, as far as a restore reads it.
type streamState struct {
	First uint64 `json:"first_seq"`
	Last  uint64 `json:"last_seq"`
}

func stateOf(stream *backupv1.Stream) streamState {
	if stream.GetLastSequence() == 0 {
		return streamState{}
	}
	return streamState{First: cmp.Or(stream.GetFirstSequence(), stream.GetLastSequence()+1), Last: stream.GetLastSequence()}
}

// load creates a stream through JetStream's restore, which alone keeps sequences and times.
func (a *Archive) load(ctx context.Context, conn *bus.Conn, stream *backupv1.Stream) error {
	request, err := restoreRequest(stream, conn.Clustered())
	if err != nil {
		return err
	}
	to := &upload{ctx: ctx, conn: conn, subject: "$JS.API.STREAM.RESTORE." + stream.GetName()}
	err = patiently(ctx, conn, "create it", func(context.Context) error { // a cluster refuses until it knows all its servers
		_, err := to.Write(request)
		return err
	})
	if err != nil {
		return err
	}
	chunks := bufio.NewWriterSize(to, chunkBytes)
	if err := cmp.Or(a.writeSnapshot(chunks, stream), chunks.Flush()); err != nil {
		return err
	}
	if _, err := to.Write(nil); err != nil {
		return err
	}
	return createConsumers(ctx, conn, stream)
}

func restoreRequest(stream *backupv1.Stream, clustered bool) ([]byte, error) {
	cfg, err := configOf(stream)
	if err != nil {
		return nil, err
	}
	if cfg.Replicas = 1; clustered {
		cfg.Replicas = bus.Replicas
	}
	if cfg.Metadata == nil {
		return nil, errors.New("it has no metadata")
	}
	cfg.Metadata[restoredKey] = strconv.FormatUint(stream.GetLastSequence(), 10)
	return json.Marshal(struct {
		Config jetstream.StreamConfig `json:"config"`
		State  streamState            `json:"state"`
	}{cfg, stateOf(stream)})
}

// writeSnapshot writes the stream's state, its messages and an empty entry, as NATS would have.
func (a *Archive) writeSnapshot(w io.Writer, stream *backupv1.Stream) error {
	packed := s2.NewWriter(w, s2.WriterConcurrency(1), s2.WriterBlockSize(chunkBytes))
	entries := archive.NewWriter(packed)
	add := func(h archive.Header, header, data []byte) error {
		h.HeaderSize, h.PayloadSize = int64(len(header)), int64(len(data))
		err := entries.WriteHeader(&h)
		if err == nil {
			_, err = entries.Write(append(header, data...))
		}
		return err
	}
	state, err := json.Marshal(stateOf(stream))
	if err == nil {
		err = add(archive.Header{Name: "state.json"}, nil, state)
	}
	if err == nil {
		err = a.eachMessage(stream, func(m *backupv1.Message) error {
			return add(archive.Header{Name: m.GetSubject(), Timestamp: m.GetUnixNanos(), Sequence: m.GetSequence()}, headerOf(m), m.GetData())
		})
	}
	if err != nil {
		return err
	}
	return cmp.Or(add(archive.Header{}, nil, nil), entries.Close(), packed.Close())
}

func headerOf(m *backupv1.Message) []byte {
	if len(m.GetHeaders()) == 0 {
		return nil
	}
	header := []byte("NATS/1.0\r\n")
	for _, h := range m.GetHeaders() {
		header = fmt.Appendf(header, "%s: %s\r\n", h.GetName(), h.GetValue())
	}
	return append(header, "\r\n"...)
}

func createConsumers(ctx context.Context, conn *bus.Conn, stream *backupv1.Stream) error {
	for _, config := range stream.GetConsumers() {
		var cfg jetstream.ConsumerConfig
		if err := json.Unmarshal([]byte(config), &cfg); err != nil {
			return err
		}
		err := patiently(ctx, conn, "create the consumer "+cfg.Durable, func(ctx context.Context) error {
			_, err := conn.JS.CreateConsumer(ctx, stream.GetName(), cfg)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// upload makes a request of each write. The first answer says where the rest go.
type upload struct {
	ctx     context.Context
	conn    *bus.Conn
	subject string
}

func (u *upload) Write(data []byte) (int, error) {
	reply, err := u.request(data)
	if err != nil {
		return 0, err
	}
	var answer struct {
		Error   *jetstream.APIError `json:"error"`
		Subject string              `json:"deliver_subject"`
	}
	if len(reply.Data) > 0 {
		err = json.Unmarshal(reply.Data, &answer)
	}
	if u.subject = cmp.Or(answer.Subject, u.subject); answer.Error != nil {
		return 0, answer.Error
	}
	return len(data), err
}

// request repeats only what nobody received. In a cluster, the answer that names
// a subject can arrive before word of who listens there.
func (u *upload) request(data []byte) (reply *nats.Msg, err error) {
	ctx, cancel := context.WithTimeout(u.ctx, answerWithin)
	defer cancel()
	unheard := patiently(ctx, u.conn, "send it", func(context.Context) error {
		if reply, err = u.conn.NATS.RequestWithContext(ctx, u.subject, data); errors.Is(err, nats.ErrNoResponders) {
			return err
		}
		return nil
	})
	return reply, cmp.Or(unheard, err)
}
