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
)

const (
	maxLimit = 100_000
	// A response holds at most this many records, of a few KiB at most.
	responseRecords = 256
)

func (s *Service) List(req *auditv1.ListRequest, out grpc.ServerStreamingServer[auditv1.ListResponse]) error {
	send := func(records [][]byte) error { return out.Send(&auditv1.ListResponse{Records: records}) }
	_, err := s.sendNewest(out.Context(), newFilter(req.GetFilter()), int(req.GetLimit()), send)
	return err
}

func (s *Service) Export(req *auditv1.ExportRequest, out grpc.ServerStreamingServer[auditv1.ExportResponse]) error {
	send := func(records [][]byte) error { return out.Send(&auditv1.ExportResponse{Records: records}) }
	_, err := s.sendAfter(out.Context(), newFilter(req.GetFilter()), 0, send)
	return err
}

func (s *Service) Tail(req *auditv1.TailRequest, out grpc.ServerStreamingServer[auditv1.TailResponse]) error {
	send := func(records [][]byte) error { return out.Send(&auditv1.TailResponse{Records: records}) }
	ctx, cancel := context.WithCancel(out.Context())
	defer context.AfterFunc(s.running, cancel)()
	match := newFilter(req.GetFilter())
	last, err := s.sendNewest(ctx, match, int(req.GetLimit()), send)
	changes := watch(ctx, s.deps.Bus, 5*time.Second)
	for changes.next() {
		if err == nil {
			last, err = s.sendAfter(ctx, match, last, send)
		}
		if err != nil {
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
func (s *Service) sendAfter(ctx context.Context, match filter, last uint64, send func([][]byte) error) (uint64, error) {
	end, err := lastSequence(ctx, s.deps.Bus)
	if err != nil {
		return last, err
	}
	var records [][]byte
	for msg, err := range s.deps.Bus.Read(ctx, bus.AuditStream, ">", last+1) {
		if err != nil {
			return last, err
		}
		if records = append(records, match.records(msg.Data)...); len(records) >= responseRecords {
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
func (s *Service) sendNewest(ctx context.Context, match filter, limit int, send func([][]byte) error) (uint64, error) {
	if limit > maxLimit {
		return 0, status.Errorf(codes.InvalidArgument, "the limit is at most %d; `parley audit export` has none", maxLimit)
	}
	last, err := s.finder.catchUp(ctx)
	if err != nil {
		return 0, err
	}
	records, err := s.newest(ctx, match, limit, last+1)
	if err != nil {
		return 0, err
	}
	records = records[:min(len(records), limit)]
	slices.Reverse(records)
	return last, sendAll(records, send)
}

// newest returns, newest first, at least limit records if there are so many.
func (s *Service) newest(ctx context.Context, match filter, limit int, before uint64) (records [][]byte, err error) {
	var page []uint64
	for len(records) < limit {
		if len(page) == 0 {
			if page, err = s.finder.candidates(match, before); len(page) == 0 {
				return records, err
			}
		}
		before, page = page[0], page[1:]
		msg, err := message(ctx, s.deps.Bus, before)
		if err != nil {
			return nil, err
		}
		for _, line := range slices.Backward(match.records(msg.Data)) {
			records = append(records, slices.Clone(line)) // the rest of the message is not kept
		}
	}
	return records, nil
}

func sendAll(records [][]byte, send func([][]byte) error) error {
	for chunk := range slices.Chunk(records, responseRecords) {
		if err := send(chunk); err != nil {
			return err
		}
	}
	return nil
}
