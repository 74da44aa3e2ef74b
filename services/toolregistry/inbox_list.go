package toolregistry

import (
	"bytes"
	"context"
	"encoding/hex"
	"math"
	"time"

	"github.com/nats-io/nats.go"
	"go.etcd.io/bbolt"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/parley-agents/parley/pkg/approval"
	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/caller"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
)

const (
	maxPage = 100
	// A page ends early once its records take this many bytes.
	maxPageBytes = 8 << 20
	// A watch looks no more often than watchEvery, and this often if it hears nothing.
	lookAgainAfter = 2 * time.Second
)

var errPageToken = status.Error(codes.InvalidArgument, "the page token is not one that a listing returned")

// page reads a part of the inbox, without the calls whose credentials have ended.
func (in *inbox) page(ctx context.Context, req *registryv1.WatchApprovalsRequest) (*registryv1.WatchApprovalsResponse, error) {
	for {
		page, err := in.storedPage(ctx, req)
		ids := in.revoked(ctx, page.GetRecords())
		if len(ids) == 0 {
			return page, err
		}
		if err := in.dropRevoked(ctx, ids); err != nil {
			return nil, err
		}
	}
}

func (in *inbox) storedPage(ctx context.Context, req *registryv1.WatchApprovalsRequest) (*registryv1.WatchApprovalsResponse, error) {
	from, err := hex.DecodeString(req.GetPageToken())
	if err != nil {
		return nil, errPageToken
	}
	p := &inboxPage{req: req, from: from, resp: &registryv1.WatchApprovalsResponse{}, now: time.Now()}
	if err := in.view(ctx, p.read); err != nil {
		return nil, err
	}
	return p.resp, nil
}

// inboxPage fills one page, and counts the rest.
type inboxPage struct {
	req  *registryv1.WatchApprovalsRequest
	from []byte
	now  time.Time
	resp *registryv1.WatchApprovalsResponse
	size int
}

func (p *inboxPage) read(tx *bbolt.Tx) error {
	return tx.Bucket(queueBucket).ForEach(func(place, value []byte) error {
		data := func() []byte { return tx.Bucket(inboxBucket).Get(place[timeBytes:]) }
		if ok, err := p.admits(queued(value), data); !ok {
			return err
		}
		p.resp.Total++
		switch limit := int(min(p.req.GetLimit(), maxPage)); {
		case limit == 0 || p.resp.GetNextPageToken() != "" || bytes.Compare(place, p.from) < 0:
			return nil
		case len(p.resp.GetRecords()) == limit || p.size > maxPageBytes:
			p.resp.NextPageToken = hex.EncodeToString(place)
			return nil
		}
		call := &registryv1.Record{}
		p.resp.Records, p.size = append(p.resp.Records, call), p.size+len(data())
		return proto.Unmarshal(data(), call)
	})
}

func (p *inboxPage) admits(q queued, data func() []byte) (bool, error) {
	agent, thread := q.names()
	switch who := p.req.GetCaller(); {
	case q.expiredBy(p.now) || !caller.IsAdmin(who) && !caller.MayUse(who, string(agent)):
		return false, nil
	case p.req.GetThreadKey() == "" || len(thread) > 0:
		return p.req.GetThreadKey() == "" || p.req.GetThreadKey() == string(thread), nil
	}
	call := &registryv1.Record{}
	err := proto.Unmarshal(data(), call)
	return err == nil && approval.HoldsUp(call, p.req.GetThreadKey()), err
}

func (in *inbox) ListApprovals(req *registryv1.ListApprovalsRequest, stream registryv1.ApprovalService_ListApprovalsServer) error {
	for next := (&registryv1.WatchApprovalsRequest{Caller: req.GetCaller(), Limit: math.MaxUint32}); ; {
		page, err := in.page(stream.Context(), next)
		if err != nil {
			return err
		}
		for _, call := range page.GetRecords() {
			if err := stream.Send(&registryv1.ListApprovalsResponse{Record: call}); err != nil {
				return err
			}
		}
		if next.PageToken = page.GetNextPageToken(); next.PageToken == "" {
			return nil
		}
	}
}

func (in *inbox) CountApprovals(ctx context.Context, req *registryv1.CountApprovalsRequest) (*registryv1.CountApprovalsResponse, error) {
	page, err := in.page(ctx, &registryv1.WatchApprovalsRequest{Caller: req.GetCaller()})
	return &registryv1.CountApprovalsResponse{Total: page.GetTotal()}, err
}

func (in *inbox) WatchApprovals(req *registryv1.WatchApprovalsRequest, stream registryv1.ApprovalService_WatchApprovalsServer) error {
	ctx := stream.Context()
	changed, err := in.changes(ctx)
	for last := (*registryv1.WatchApprovalsResponse)(nil); err == nil; err = awaitChange(ctx, changed) {
		page, err := in.page(ctx, req)
		if err == nil && !proto.Equal(page, last) {
			last, err = page, stream.Send(page)
		}
		if err != nil {
			return err
		}
	}
	return err
}

// changes signals when a call may have entered or left the inbox, until ctx ends.
func (in *inbox) changes(ctx context.Context) (<-chan struct{}, error) {
	changed := make(chan struct{}, 1)
	for _, subject := range []string{bus.ApprovalRequested, bus.ApprovalDecided} {
		err := in.deps.Bus.Subscribe(ctx, subject, func(*nats.Msg) {
			select {
			case changed <- struct{}{}:
			default:
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return changed, nil
}

func awaitChange(ctx context.Context, changed <-chan struct{}) error {
	select {
	case <-ctx.Done():
	case <-time.After(watchEvery):
	}
	select {
	case <-ctx.Done():
	case <-changed:
	case <-time.After(lookAgainAfter):
	}
	return ctx.Err()
}
