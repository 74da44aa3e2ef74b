package agentruntime

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/a2awire"
	taskv1 "github.com/parley-agents/parley/pkg/gen/parley/task/v1"
	"github.com/parley-agents/parley/services/agentruntime/journal"
)

// A page ends early once its tasks take this many bytes.
const maxPageBytes = 16 << 20

func (a *taskAPI) ListTasks(ctx context.Context, req *taskv1.ListTasksRequest) (*taskv1.ListTasksResponse, error) {
	rows, err := a.matching(ctx, req)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(rows, newestFirst)
	resp := &taskv1.ListTasksResponse{Total: uint32(len(rows))}
	if rows, err = fromToken(rows, req.GetPageToken()); err != nil {
		return nil, err
	}
	for size := 0; len(rows) > 0 && len(resp.Tasks) < int(req.GetPageSize()) && size < maxPageBytes; rows = rows[1:] {
		t, err := a.reader.open(ctx, req.GetCaller(), req.GetAgent(), rows[0].GetId(), nil)
		if err != nil {
			return nil, err
		}
		view := t.view(req.GetWithMessage())
		resp.Tasks, size = append(resp.Tasks, view), size+proto.Size(view)
	}
	if len(rows) > 0 {
		resp.NextPageToken = fmt.Sprintf("%d.%s", rows[0].GetUpdated().AsTime().UnixNano(), rows[0].GetId())
	}
	return resp, nil
}

// matching returns the index's rows that pass the request's filters.
func (a *taskAPI) matching(ctx context.Context, req *taskv1.ListTasksRequest) ([]*taskv1.Task, error) {
	who, agent, want := req.GetCaller(), req.GetAgent(), req.GetState()
	if !a.reader.reaches(who, agent) {
		return nil, errNotReached
	}
	var thread journal.Key
	if req.GetContext() != "" {
		thread = journal.KeyOf(agent, who.GetPrincipal(), threadPrefix(who)+req.GetContext())
	}
	rows, err := a.index.rows(ctx, taskOwner(who.GetPrincipal(), agent), thread)
	filters := want != taskv1.State_STATE_UNSPECIFIED
	if err == nil && filters && !a2awire.Ended(want) {
		err = a.readOpenStates(ctx, rows)
	}
	return slices.DeleteFunc(rows, func(row *taskv1.Task) bool {
		return filters && row.GetState() != want || row.GetUpdated().AsTime().Before(req.GetUpdatedSince().AsTime())
	}), err
}

// readOpenStates fills in what the index cannot know: which unfinished tasks wait for a person.
func (a *taskAPI) readOpenStates(ctx context.Context, rows []*taskv1.Task) (err error) {
	for _, row := range rows {
		if err == nil && !a2awire.Ended(row.GetState()) {
			key, _, _ := parseTaskID(row.GetId())
			row.State, err = a.reader.threadState(ctx, key, nil)
		}
	}
	return err
}

func newestFirst(a, b *taskv1.Task) int {
	return cmp.Or(b.GetUpdated().AsTime().Compare(a.GetUpdated().AsTime()), cmp.Compare(a.GetId(), b.GetId()))
}

// fromToken drops the rows before a page. A token is a place in the order, so
// new tasks do not shift it.
func fromToken(rows []*taskv1.Task, token string) ([]*taskv1.Task, error) {
	if token == "" {
		return rows, nil
	}
	var nanos int64
	var id string
	if _, err := fmt.Sscanf(token, "%d.%s", &nanos, &id); err != nil {
		return nil, errPageToken
	}
	first, _ := slices.BinarySearchFunc(rows, &taskv1.Task{Id: id, Updated: timestamppb.New(time.Unix(0, nanos))}, newestFirst)
	return rows[first:], nil
}
