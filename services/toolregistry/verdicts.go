package toolregistry

import (
	"context"
	"encoding/hex"

	"go.etcd.io/bbolt"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/caller"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
)

// withVerdict notes on a record that is about to be stored how its wait ended.
func withVerdict(next *registryv1.Record, verdict *registryv1.Verdict) *registryv1.Record {
	verdict.Time = timestamppb.Now()
	next.Verdicts = append(next.Verdicts, verdict)
	return next
}

// openTo is the agent whose members may see and decide a call, or "" if only
// administrators may. A re-published call has no agent.
func openTo(call *registryv1.Record) string {
	if call.GetEffect() == toolv1.Effect_EFFECT_ADMIN {
		return ""
	}
	return call.GetOrigin().GetAgent()
}

// get reads a call that waits or has waited, if who may see it.
func (in *inbox) get(ctx context.Context, who *callerv1.Caller, id string) (recordRow, error) {
	row, err := in.gate.records.table.Get(ctx, id)
	if err == nil && (!row.Value.GetAwaited() || !caller.MayUse(who, openTo(row.Value))) {
		err = status.Errorf(codes.NotFound, "nothing has the id %.50q; `parley approvals list` shows what waits", id)
	}
	return row, err
}

func (in *inbox) GetApproval(ctx context.Context, req *registryv1.GetApprovalRequest) (*registryv1.GetApprovalResponse, error) {
	row, err := in.get(ctx, req.GetCaller(), req.GetId())
	if err != nil {
		return nil, err
	}
	row.Value.Result = nil
	return &registryv1.GetApprovalResponse{Record: row.Value}, nil
}

func (in *inbox) ListVerdicts(ctx context.Context, req *registryv1.ListVerdictsRequest) (*registryv1.ListVerdictsResponse, error) {
	places, more, err := in.verdictPlaces(ctx, req)
	if err != nil {
		return nil, err
	}
	resp, size := &registryv1.ListVerdictsResponse{}, 0
	for i, place := range places {
		row, err := in.gate.records.table.Get(ctx, string(place[timeBytes:]))
		if err != nil {
			return nil, err
		}
		if call := listedFor(row.Value, place); call != nil {
			resp.Records, size = append(resp.Records, call), size+len(call.GetArguments())
		}
		if last := i == len(places)-1; last && more || !last && size > maxPageBytes {
			resp.NextPageToken = hex.EncodeToString(place)
			break
		}
	}
	return resp, nil
}

// verdictPlaces reads one page of keys from the history, and whether more follow.
func (in *inbox) verdictPlaces(ctx context.Context, req *registryv1.ListVerdictsRequest) (places [][]byte, more bool, err error) {
	after, err := hex.DecodeString(req.GetPageToken())
	if err != nil {
		return nil, false, errPageToken
	} else if len(after) == 0 {
		after = []byte{0xff}
	}
	limit := int(min(req.GetLimit()-1, maxPage-1)) + 1
	err = in.view(ctx, func(tx *bbolt.Tx) error {
		cursor := tx.Bucket(historyBucket).Cursor()
		cursor.Seek(after)
		for place, agent := cursor.Prev(); place != nil && len(places) <= limit; place, agent = cursor.Prev() {
			if caller.MayUse(req.GetCaller(), string(agent)) {
				places = append(places, append([]byte(nil), place...))
			}
		}
		return nil
	})
	return places[:min(len(places), limit)], len(places) > limit, err
}

// listedFor leaves on a record only the verdict at a place. It is nil for a record that is gone.
func listedFor(call *registryv1.Record, place []byte) *registryv1.Record {
	for _, verdict := range call.GetVerdicts() {
		if string(placeOf(verdict.GetTime(), call.GetId())) == string(place) {
			call.Result, call.Verdicts = nil, []*registryv1.Verdict{verdict}
			return call
		}
	}
	return nil
}
