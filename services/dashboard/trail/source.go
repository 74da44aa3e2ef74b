package trail

import (
	"context"
	"net/http"
	"strconv"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/services/dashboard/ui"
	"github.com/parley-agents/parley/services/dashboard/web"
)

// Grown is the topic that Follow announces.
const Grown ui.Topic = "trail"

// Source reads the audit trail for the person who asks for a page.
type Source struct {
	routes *web.Routes
	audit  auditv1.AuditServiceClient
}

// NewSource does no I/O.
func NewSource(routes *web.Routes, deps service.Deps) Source {
	return Source{routes, auditv1.NewAuditServiceClient(deps.RPC.Conn(rpc.Audit))}
}

// Search returns the page of req that the parameter "before" names.
func (s Source) Search(r *http.Request, req *auditv1.SearchRequest) (page *auditv1.SearchResponse, err error) {
	if before := r.FormValue("before"); before != "" {
		if req.Before, err = strconv.ParseUint(before, 10, 64); err != nil {
			return nil, web.Refuse("%q names no page. Go back to the first one.", before)
		}
	}
	req.Caller = web.Caller(r)
	return s.audit.Search(r.Context(), req)
}

// Record returns the record that the path's {id} names.
func (s Source) Record(r *http.Request) (*auditv1.Entry, error) {
	id, err := strconv.ParseUint(r.PathValue("id"), 10, 64)
	if err != nil {
		return nil, status.Error(codes.NotFound, "There is no such record.")
	}
	resp, err := s.audit.GetRecord(r.Context(), &auditv1.GetRecordRequest{Caller: web.Caller(r), Id: id})
	return resp.GetEntry(), err
}

// Follow is the stream of a page that is drawn again when a new record matches.
// No record travels on it, so a flood costs a page at most two drawings a second.
func (s Source) Follow(w http.ResponseWriter, r *http.Request, filter *auditv1.Filter) error {
	return s.routes.Stream(w, r, func(ctx context.Context, page *web.Stream) error {
		news, err := s.audit.Watch(ctx, &auditv1.WatchRequest{Caller: web.Caller(r), Filter: filter})
		for err == nil {
			if _, err = news.Recv(); err == nil {
				err = page.Changed(Grown)
			}
		}
		return err
	})
}
