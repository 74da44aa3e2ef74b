package audit

import (
	"context"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/bus"
	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
	"github.com/parley-agents/parley/services/audit/search"
)

const (
	maxLimit = 100_000
	// A response holds at most this many records, of a few KiB at most.
	responseRecords = 256
)

func (s *Service) List(req *auditv1.ListRequest, out grpc.ServerStreamingServer[auditv1.ListResponse]) error {
	send := func(records [][]byte) error { return out.Send(&auditv1.ListResponse{Records: records}) }
	_, err := s.sendNewest(out.Context(), search.NewFilter(req.GetFilter()), int(req.GetLimit()), send)
	return err
}

func (s *Service) Export(req *auditv1.ExportRequest, out grpc.ServerStreamingServer[auditv1.ExportResponse]) error {
	send := func(records [][]byte) error { return out.Send(&auditv1.ExportResponse{Records: records}) }
	_, err := s.sendAfter(out.Context(), search.NewFilter(req.GetFilter()), 0, send)
	return err
}

func (s *Service) Tail(req *auditv1.TailRequest, out grpc.ServerStreamingServer[auditv1.TailResponse]) error {
	send := func(records [][]byte) error { return out.Send(&auditv1.TailResponse{Records: records}) }
	match := search.NewFilter(req.GetFilter())
	last, err := s.sendNewest(out.Context(), match, int(req.GetLimit()), send)
	if err != nil {
		return err
	}
	return s.follow(out.Context(), func(ctx context.Context) (err error) {
		last, err = s.sendAfter(ctx, match, last, send)
		return err
	})
}

// follow takes a step at once, and another whenever the stream may have grown,
// until one fails or the service stops.
func (s *Service) follow(ctx context.Context, step func(context.Context) error) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.running, cancel)()
	for changes := watch(ctx, s.deps.Bus, 5*time.Second); changes.next(); {
		if err = step(ctx); err != nil {
			cancel()
		}
	}
	if err == nil || s.running.Err() != nil {
		return errStopping
	}
	return err
}

// sendAfter sends what matches after a sequence, up to where the stream ended
// when it began. It returns the last sequence that it read.
func (s *Service) sendAfter(ctx context.Context, match search.Filter, last uint64, send func([][]byte) error) (uint64, error) {
	end, err := lastSequence(ctx, s.deps.Bus)
	if err != nil {
		return last, err
	}
	var records [][]byte
	for msg, err := range s.deps.Bus.Read(ctx, bus.AuditStream, ">", last+1) {
		if err != nil {
			return last, err
		}
		for entry := range match.In(msg) {
			records = append(records, entry.GetRecord())
		}
		if len(records) >= responseRecords {
			if err := sendAll(records, send); err != nil {
				return last, err
			}
			records = nil
		}
		if last = msg.Sequence; last >= end {
			break
		}
	}
	return last, sendAll(records, send)
}

// sendNewest sends the last records that match, and returns how far it looked.
func (s *Service) sendNewest(ctx context.Context, match search.Filter, limit int, send func([][]byte) error) (uint64, error) {
	if limit > maxLimit {
		return 0, status.Errorf(codes.InvalidArgument, "the limit is at most %d; `parley audit export` has none", maxLimit)
	}
	entries, last, err := s.finder.Find(ctx, search.Query{Filter: match, Limit: limit})
	if err != nil {
		return 0, err
	}
	var records [][]byte
	for _, entry := range slices.Backward(entries) {
		records = append(records, entry.GetRecord())
	}
	return last, sendAll(records, send)
}

func sendAll(records [][]byte, send func([][]byte) error) error {
	for chunk := range slices.Chunk(records, responseRecords) {
		if err := send(chunk); err != nil {
			return err
		}
	}
	return nil
}
