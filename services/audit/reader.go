package audit

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/parley-agents/parley/pkg/bus"
	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
	"github.com/parley-agents/parley/pkg/rpc"
)

const (
	// NATS removes a reader's consumer that has been idle for this long.
	consumerIdle = time.Hour
	// The NATS CLI checks an answer's type.
	consumerCreated = "io.nats.jetstream.api.v1.consumer_create_response"
)

func (s *Service) GetReader(context.Context, *auditv1.GetReaderRequest) (*auditv1.GetReaderResponse, error) {
	conn := s.deps.Bus
	return &auditv1.GetReaderResponse{Url: cmp.Or(conn.Reader.URL, conn.NATS.ConnectedUrlRedacted()), Password: conn.Reader.Password}, nil
}

// serveReader answers the read-only user's requests for a consumer, in NATS's place.
func (s *Service) serveReader(ctx context.Context) (*nats.Subscription, error) {
	return s.deps.Bus.NATS.QueueSubscribe(bus.ReaderConsumers+">", rpc.Audit, func(msg *nats.Msg) {
		answer := struct {
			Type string `json:"type"`
			*jetstream.ConsumerInfo
			Error *jetstream.APIError `json:"error,omitempty"`
		}{Type: consumerCreated}
		if consumer, err := s.createConsumer(ctx, msg); err == nil {
			answer.ConsumerInfo = consumer.CachedInfo()
		} else if !errors.As(err, &answer.Error) {
			answer.Error = &jetstream.APIError{Code: http.StatusBadRequest, ErrorCode: jetstream.JSErrCodeBadRequest, Description: err.Error()}
		}
		data, _ := json.Marshal(answer, jsonv1.DefaultOptionsV1()) // it was decoded from JSON
		_ = msg.Respond(data)                                      // the reader asks again
	})
}

// createConsumer passes on only what a pull consumer needs to choose its messages.
func (s *Service) createConsumer(ctx context.Context, msg *nats.Msg) (jetstream.Consumer, error) {
	var request struct {
		Config jetstream.ConsumerConfig `json:"config"`
	}
	if err := json.Unmarshal(msg.Data, &request, jsonv1.DefaultOptionsV1()); err != nil {
		return nil, err
	}
	asked := request.Config
	if asked.DeliverSubject != "" {
		return nil, errors.New("this user may have pull consumers only")
	}
	name, _, _ := strings.Cut(strings.TrimPrefix(msg.Subject, bus.ReaderConsumers), ".")
	return s.deps.Bus.JS.CreateConsumer(ctx, bus.AuditStream, jetstream.ConsumerConfig{
		Name: name, Durable: asked.Durable, AckPolicy: asked.AckPolicy, HeadersOnly: asked.HeadersOnly,
		DeliverPolicy: asked.DeliverPolicy, OptStartSeq: asked.OptStartSeq, OptStartTime: asked.OptStartTime,
		FilterSubject: asked.FilterSubject, FilterSubjects: asked.FilterSubjects,
		MemoryStorage: true, Replicas: 1, InactiveThreshold: min(cmp.Or(asked.InactiveThreshold, consumerIdle), consumerIdle),
	})
}
