package backup

import (
	"cmp"
	"context"
	"encoding/json" // JetStream's types are written for it
	"maps"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/bus"
	backupv1 "github.com/parley-agents/parley/pkg/gen/parley/backup/v1"
	"github.com/parley-agents/parley/pkg/home"
)

const chunkBytes = 256 << 10

// Sink takes the answers to one request.
type Sink func(*backupv1.ExportResponse) error

// Source answers a request for any service of a deployment.
type Source func(context.Context, *backupv1.ExportRequest, Sink) error

// Store is where one service keeps its data.
type Store struct {
	Service string
	Bus     *bus.Conn
	Home    home.Dir
}

// Export answers a request from the store.
func (s Store) Export(ctx context.Context, req *backupv1.ExportRequest, send Sink) error {
	if req.GetFiles() {
		return s.exportFiles(send)
	}
	owned, err := s.streams(ctx)
	if err != nil {
		return err
	}
	if len(req.GetStreams()) == 0 {
		return send(&backupv1.ExportResponse{Streams: owned})
	}
	for _, name := range req.GetStreams() {
		if named(owned, name) == nil {
			return status.Errorf(codes.NotFound, "%s has no stream %.50q", s.Service, name)
		}
		if err := s.exportMessages(ctx, name, req.GetAfter(), send); err != nil {
			return err
		}
	}
	return nil
}

func named(streams []*backupv1.Stream, name string) *backupv1.Stream {
	if i := slices.IndexFunc(streams, func(s *backupv1.Stream) bool { return s.GetName() == name }); i >= 0 {
		return streams[i]
	}
	return nil
}

func (s Store) streams(ctx context.Context) ([]*backupv1.Stream, error) {
	owned, err := s.Bus.Streams(ctx)
	described := make([]*backupv1.Stream, len(owned))
	for i := 0; i < len(owned) && err == nil; i++ {
		described[i], err = s.describe(ctx, owned[i])
	}
	return described, err
}

func (s Store) describe(ctx context.Context, stream jetstream.Stream) (*backupv1.Stream, error) {
	info := stream.CachedInfo()
	maps.DeleteFunc(info.Config.Metadata, func(key, _ string) bool { return strings.HasPrefix(key, "_nats.") })
	if info.Config.Name == bus.AuditStream { // its limit is a sweep's, and its consumers are its readers'
		info.Config.MaxAge, info.Config.Duplicates, info.State.Consumers = 0, 0, 0
	}
	config, err := json.Marshal(info.Config)
	described := &backupv1.Stream{Name: info.Config.Name, Owner: s.Service, Config: string(config), LastSequence: info.State.LastSeq}
	if err == nil && info.State.Consumers > 0 {
		described.Consumers, err = consumers(ctx, stream)
	}
	return described, err
}

func consumers(ctx context.Context, stream jetstream.Stream) (configs []string, err error) {
	list := stream.ListConsumers(ctx)
	var failed error
	for info := range list.Info() {
		cfg := info.Config
		cfg.DeliverPolicy, cfg.OptStartSeq = jetstream.DeliverByStartSequencePolicy, max(cfg.OptStartSeq, info.AckFloor.Stream+1)
		cfg.OptStartTime, cfg.Metadata, cfg.Replicas = nil, nil, 0
		config, err := json.Marshal(cfg)
		if failed = cmp.Or(failed, err); cfg.Durable != "" {
			configs = append(configs, string(config))
		}
	}
	return configs, cmp.Or(failed, list.Err())
}

// exportMessages reads on to the stream's end. A snapshot by NATS stops where
// the stream ended at its start, and so loses each key that is written meanwhile.
func (s Store) exportMessages(ctx context.Context, stream string, after uint64, send Sink) error {
	chunk, size := &backupv1.ExportResponse{Stream: stream}, 0
	for msg, err := range s.Bus.Read(ctx, stream, ">", after+1) {
		if err != nil {
			return err
		}
		chunk.Messages = append(chunk.Messages, messageOf(msg))
		if size += len(msg.Subject) + len(msg.Data); size >= chunkBytes {
			if err := send(chunk); err != nil {
				return err
			}
			chunk, size = &backupv1.ExportResponse{Stream: stream}, 0
		}
	}
	return send(chunk)
}

// messageOf leaves out NATS's own headers, which describe one write or one read.
func messageOf(msg *jetstream.RawStreamMsg) *backupv1.Message {
	m := &backupv1.Message{Sequence: msg.Sequence, UnixNanos: msg.Time.UnixNano(), Subject: msg.Subject, Data: msg.Data}
	for _, name := range slices.Sorted(maps.Keys(msg.Header)) {
		for _, value := range msg.Header[name] {
			if !strings.HasPrefix(name, "Nats-") {
				m.Headers = append(m.Headers, &backupv1.Header{Name: name, Value: value})
			}
		}
	}
	return m
}
