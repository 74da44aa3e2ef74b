package agentruntime

import (
	"bytes"
	"context"
	"encoding/hex"
	"slices"
	"strings"

	"go.etcd.io/bbolt"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/caller"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	"github.com/parley-agents/parley/services/agentruntime/journal"
)

// timeBytes is the length of the time in a key of the recent bucket.
const timeBytes = 8

var errPageToken = status.Error(codes.InvalidArgument, "the page token is not one that a listing returned")

// maySee reports whether who has the right to a thread of principal's with agent.
func maySee(who *callerv1.Caller, principal, agent string) bool {
	return caller.IsAdmin(who) || principal == who.GetPrincipal() && caller.MayUse(who, agent)
}

func (a *api) ListThreads(ctx context.Context, req *runtimev1.ListThreadsRequest) (*runtimev1.ListThreadsResponse, error) {
	after, err := hex.DecodeString(req.GetPageToken())
	if err != nil {
		return nil, errPageToken
	}
	l := &threadListing{req: req, search: []byte(strings.ToLower(strings.TrimSpace(req.GetSearch()))), page: &runtimev1.ListThreadsResponse{}}
	return l.page, a.threads.view(ctx, func(tx *bbolt.Tx) error {
		if journal.Key(l.search).Valid() && tx.Bucket(threadsBucket).Get(l.search) != nil {
			return l.add(tx, l.search)
		}
		return l.walk(tx, after)
	})
}

// threadListing fills one page of threads.
type threadListing struct {
	req    *runtimev1.ListThreadsRequest
	search []byte
	page   *runtimev1.ListThreadsResponse
}

// walk goes back in time from a place in the order, and decodes only the threads that match.
func (l *threadListing) walk(tx *bbolt.Tx, after []byte) error {
	scope, cursor := scopeOf(l.req.GetPrincipal()), tx.Bucket(recentBucket).Cursor()
	if who := l.req.GetCaller(); !caller.IsAdmin(who) {
		scope = scopeOf(who.GetPrincipal())
	}
	if len(after) == 0 {
		after = []byte{0xff}
	}
	cursor.Seek(slices.Concat(scope, after))
	for key, row := cursor.Prev(); bytes.HasPrefix(key, scope); key, row = cursor.Prev() {
		if !l.matches(row) {
			continue
		}
		if limit := int(l.req.GetLimit()); limit > 0 && len(l.page.GetThreads()) == limit {
			l.page.NextPageToken = hex.EncodeToString(after)
			break
		}
		after = key[len(scope):]
		if err := l.add(tx, after[timeBytes:]); err != nil {
			return err
		}
	}
	return nil
}

func (l *threadListing) matches(row []byte) bool {
	agent, text, _ := bytes.Cut(row, []byte{0})
	return (l.req.GetAgent() == "" || l.req.GetAgent() == string(agent)) && bytes.Contains(text, l.search)
}

func (l *threadListing) add(tx *bbolt.Tx, key []byte) error {
	t, err := threadAt(tx, key)
	asked := func(want, have string) bool { return want == "" || want == have }
	if asked(l.req.GetAgent(), t.GetAgent()) && asked(l.req.GetPrincipal(), t.GetPrincipal()) && maySee(l.req.GetCaller(), t.GetPrincipal(), t.GetAgent()) {
		l.page.Threads = append(l.page.Threads, t)
	}
	return err
}
