package consent

import (
	"net/http"
	"net/url"

	"github.com/a-h/templ"

	"github.com/parley-agents/parley/pkg/caller"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/services/dashboard/web"
)

const (
	shownRequests = 20
	shownClients  = 25
	pageParameter = "clients"
)

// Parts draws what other areas' pages show of OAuth. A part that cannot be
// read says so, and the page around it stands.
type Parts struct{ oauth authv1.OAuthServiceClient }

// NewParts does no I/O.
func NewParts(deps service.Deps) Parts {
	return Parts{authv1.NewOAuthServiceClient(deps.RPC.Conn(rpc.Auth))}
}

// Waiting is the requests that wait for an administrator, as a Live region of its own.
func (p Parts) Waiting(r *http.Request) templ.Component {
	if !caller.IsAdmin(web.Caller(r)) {
		return templ.NopComponent
	}
	resp, err := p.oauth.ListConsents(r.Context(), &authv1.ListConsentsRequest{Caller: web.Caller(r)})
	return waitingList(resp.GetConsents(), err)
}

// Clients is the applications, each with Forget. It is for an administrator's page.
func (p Parts) Clients(r *http.Request) templ.Component {
	page := r.FormValue(pageParameter)
	resp, err := p.oauth.ListClients(r.Context(), &authv1.ListClientsRequest{Caller: web.Caller(r), PageSize: shownClients, PageToken: page})
	var first, next string
	if page != "" {
		first = r.URL.Path + "#clients"
	}
	if token := resp.GetNextPageToken(); token != "" {
		next = r.URL.Path + "?" + url.Values{pageParameter: {token}}.Encode() + "#clients"
	}
	return clientList(resp.GetClients(), first, next, err)
}
