package audit

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/bus"
	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
	"github.com/parley-agents/parley/pkg/pause"
	"github.com/parley-agents/parley/services/audit/search"
)

const (
	maxPage    = 200
	watchPause = 500 * time.Millisecond
)

var errNoRecord = status.Error(codes.NotFound, "the audit trail has no such record; retention may have removed it")

func (s *Service) Search(ctx context.Context, req *auditv1.SearchRequest) (*auditv1.SearchResponse, error) {
	limit := int(req.GetLimit())
	if limit < 1 || limit > maxPage {
		return nil, status.Errorf(codes.InvalidArgument, "a page has from 1 to %d records", maxPage)
	}
	entries, _, err := s.finder.Find(ctx, search.Query{
		Filter: search.NewFilter(req.GetFilter()), Limit: limit + 1, Before: req.GetBefore(), ByConversation: req.GetByConversation(),
	})
	if err != nil {
		return nil, err
	}
	if len(entries) > limit {
		return &auditv1.SearchResponse{Entries: entries[:limit], Older: entries[limit-1].GetId()}, nil
	}
	return &auditv1.SearchResponse{Entries: entries}, nil
}

func (s *Service) Watch(req *auditv1.WatchRequest, out grpc.ServerStreamingServer[auditv1.WatchResponse]) error {
	var sent *auditv1.WatchResponse
	return s.follow(out.Context(), func(ctx context.Context) error {
		entries, _, err := s.finder.Find(ctx, search.Query{Filter: search.NewFilter(req.GetFilter()), Limit: 1})
		now := &auditv1.WatchResponse{}
		if len(entries) > 0 {
			now.Newest = entries[0].GetId()
		}
		if err == nil && (sent == nil || sent.GetNewest() != now.GetNewest()) {
			sent, err = now, out.Send(now)
		}
		_ = pause.For(ctx, watchPause)
		return err
	})
}

func (s *Service) GetRecord(ctx context.Context, req *auditv1.GetRecordRequest) (*auditv1.GetRecordResponse, error) {
	sequence := search.Sequence(req.GetId())
	if sequence == 0 {
		return nil, errNoRecord
	}
	msg, err := s.deps.Bus.Message(ctx, bus.AuditStream, sequence)
	if msg == nil {
		return nil, cmp.Or(err, errNoRecord)
	}
	all := search.NewFilter(nil)
	for entry := range all.In(msg) {
		if entry.GetId() == req.GetId() {
			return &auditv1.GetRecordResponse{Entry: entry}, nil
		}
	}
	return nil, errNoRecord
}
