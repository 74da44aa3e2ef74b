package oauth

import (
	"context"
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/bus"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	"github.com/parley-agents/parley/services/auth/tokenstore"
)

func (s *Server) ListClients(ctx context.Context, req *authv1.ListClientsRequest) (*authv1.ListClientsResponse, error) {
	rows, next, err := s.clients.table.Page(ctx, req.GetPageSize(), req.GetPageToken(), clientsListed)
	if err != nil {
		return nil, err
	}
	resp, lists := &authv1.ListClientsResponse{NextPageToken: next}, make([]string, len(rows))
	for i, row := range rows {
		resp.Clients, lists[i] = append(resp.Clients, row.Value.GetClient()), tokenstore.OfClient(row.Value.GetClient().GetId())
	}
	counts, err := s.tokens.Count(ctx, lists...)
	for i, count := range counts {
		resp.Clients[i].SignIns = count
	}
	return resp, err
}

func (s *Server) ForgetClient(ctx context.Context, req *authv1.ForgetClientRequest) (*authv1.ForgetClientResponse, error) {
	client, err := s.clients.get(ctx, req.GetId())
	if err != nil {
		return nil, err
	}
	if client == nil {
		return nil, status.Error(codes.NotFound, "no client has this id; `parley clients list` shows the ids")
	}
	record := auditlog.By(req.GetCaller(), "client.forget", req.GetId())
	record.Detail = client.GetClient().GetName()
	if err := s.deps.Audit.Write(ctx, record); err != nil {
		return nil, err
	}
	// The client goes in the middle: until then a failure leaves it to be forgotten
	// again, and from then on it gets no more tokens.
	resp := &authv1.ForgetClientResponse{}
	err = errors.Join(s.withdrawRequests(ctx, req.GetId()), s.revokeAll(ctx, req.GetId(), resp))
	if err == nil {
		err = s.clients.remove(ctx, req.GetId())
	}
	if err == nil {
		err = s.revokeAll(context.WithoutCancel(ctx), req.GetId(), resp)
	}
	return resp, err
}

func (s *Server) revokeAll(ctx context.Context, client string, tally *authv1.ForgetClientResponse) error {
	for row, err := range s.tokens.List(ctx, tokenstore.OfClient(client)) {
		if err != nil {
			return err
		}
		token, err := s.drop(ctx, row.Key, func(*authv1.Token) bool { return true })
		if err != nil {
			return err
		}
		if token != nil {
			tally.Revoked++
		}
	}
	return nil
}

// withdrawRequests declines a client's requests, even those that were allowed and not yet taken up.
func (s *Server) withdrawRequests(ctx context.Context, client string) error {
	for row, err := range s.consents.table.All(ctx, ">") {
		if c := row.Value.GetConsent(); err == nil && c.GetClient().GetId() == client && c.GetState() != declined {
			c.State = declined
			if err = s.consents.store(ctx, row); errors.Is(err, bus.ErrConflict) {
				return s.withdrawRequests(ctx, client)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
