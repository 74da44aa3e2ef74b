// Package tokenstore is the table of tokens, minted and OAuth alike: what a
// token looks like, the lists that it stands in, and how it is shown.
package tokenstore

import (
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/digest"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/services/auth/indexed"
)

// The lists of the table. All start with the newest, but ByEnd.
const (
	// Listed has the tokens that people see.
	Listed = "listed"
	// OfAllAgents has those of them that reach every agent.
	OfAllAgents = "all"
	// ByEnd has the sign-ins, the first to expire first.
	ByEnd = "end"
)

// OfAgent is the list of the tokens that name an agent.
func OfAgent(name string) string { return "agent:" + digest.Of(name) }

// OfClient is the list of a client's sign-ins.
func OfClient(id string) string { return "client:" + digest.Of(id) }

// ErrUnknown refuses a token without saying whether it ever existed.
var ErrUnknown = status.Error(codes.Unauthenticated, "the token is unknown or was revoked")

// Table is the table "tokens".
type Table = indexed.Table[authv1.StoredToken, *authv1.StoredToken]

// New does no I/O.
func New(deps service.Deps) *Table { return indexed.New(deps, "tokens", places) }

func places(row *authv1.StoredToken) (places []indexed.Place) {
	token := row.GetToken()
	stand := func(list string) {
		places = append(places, indexed.Place{List: list, Position: indexed.Latest(token.GetCreated().AsTime())})
	}
	if row.GetGrant() != nil {
		stand(OfClient(token.GetClientId()))
		places = append(places, indexed.Place{List: ByEnd, Position: indexed.Earliest(token.GetExpires().AsTime())})
	}
	if row.GetOwner() || row.GetGrant() != nil && row.GetGrant().GetFamily() == nil {
		return places
	}
	stand(Listed)
	if token.GetReach().GetAllAgents() {
		stand(OfAllAgents)
	}
	for _, agent := range token.GetReach().GetAgents() {
		stand(OfAgent(agent))
	}
	return places
}

const accessSuffix = "-access"

// Shown is a row as people see it: a sign-in's refresh token, and its latest access token.
func Shown(row *authv1.StoredToken) []*authv1.Token {
	issued := row.GetGrant().GetAccessTokens()
	if len(issued) == 0 {
		return []*authv1.Token{row.GetToken()}
	}
	latest, access := issued[len(issued)-1], proto.CloneOf(row.GetToken())
	access.Id, access.Kind = access.GetId()+accessSuffix, authv1.TokenKind_TOKEN_KIND_OAUTH_ACCESS
	access.Reach, access.Resource, access.Created, access.Expires = latest.GetReach(), latest.GetResource(), latest.GetCreated(), latest.GetExpires()
	return []*authv1.Token{access, row.GetToken()}
}

// RowOf is the key of the row behind an id that Shown gave.
func RowOf(id string) string { return strings.TrimSuffix(id, accessSuffix) }

// Caller is who holds token, with all of its reach.
func Caller(token *authv1.Token) *callerv1.Caller {
	return &callerv1.Caller{Kind: callerv1.Kind_KIND_OUTSIDE, Principal: Principal(token), Label: token.GetLabel(), Reach: token.GetReach()}
}

// Principal owns a token's threads. A sign-in keeps its own through every refresh.
func Principal(token *authv1.Token) string {
	if token.GetClientId() != "" {
		return "oauth:" + token.GetId()
	}
	return "token:" + token.GetId()
}

// CheckLive refuses what has ended by now, and what has no end.
func CheckLive(token interface{ GetExpires() *timestamppb.Timestamp }, now time.Time) error {
	if token.GetExpires() == nil {
		return ErrUnknown
	}
	if end := token.GetExpires().AsTime(); !now.Before(end) {
		return status.Errorf(codes.Unauthenticated, "the token expired at %s", end.Format(time.RFC3339))
	}
	return nil
}

// Terms is what the audit trail keeps of a token.
func Terms(token *authv1.Token) auditlog.Value {
	reach := token.GetReach()
	terms, _ := json.Marshal(struct { // what is stored is valid text
		Label     string    `json:"label"`
		Agents    []string  `json:"agents,omitempty"`
		AllAgents bool      `json:"all_agents,omitzero"`
		Servers   []string  `json:"servers,omitempty"`
		Client    string    `json:"client,omitempty"`
		Resource  string    `json:"resource,omitempty"`
		Expires   time.Time `json:"expires"`
	}{token.GetLabel(), reach.GetAgents(), reach.GetAllAgents(), reach.GetServers(), token.GetClientId(), token.GetResource(), token.GetExpires().AsTime()})
	return terms
}
