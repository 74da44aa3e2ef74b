// Package tokens is the part of a page that mints, lists and revokes the tokens
// of outside callers, for the whole deployment or for one agent.
package tokens

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/a-h/templ"

	"github.com/parley-agents/parley/pkg/config"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/services/dashboard/ui"
	"github.com/parley-agents/parley/services/dashboard/web"
)

const (
	pageSize = 25
	// pageParameter, in the address of the page that has the section, is the list's place.
	pageParameter = "tokens"
)

// Tokens draws the section.
type Tokens struct {
	auth   authv1.AuthServiceClient
	config *config.Live
}

// New returns what a page needs to place the section.
func New(deps service.Deps) *Tokens {
	return &Tokens{auth: authv1.NewAuthServiceClient(deps.RPC.Conn(rpc.Auth)), config: deps.Config}
}

// Mount registers what the section's forms post to.
func Mount(routes *web.Routes, deps service.Deps) {
	t := New(deps)
	routes.Admin("POST /tokens", t.mint)
	routes.Admin("GET "+mintedPath, showMinted)
	routes.Admin("POST /tokens/revoke", t.revoke)
}

// Section is a card with the tokens that reach an agent, or with all tokens for
// "". It has forms and Live regions of its own, so it goes outside any others.
func (t *Tokens) Section(r *http.Request, agent string) templ.Component {
	return section(termsFor(t.config.Current(), agent), t.list(r, agent, r.URL), nil)
}

// listing is one page of tokens.
type listing struct {
	agent       string
	tokens      []*authv1.Token
	first, next string
	// problem is why there is no list. The page around it is still of use.
	problem string
}

// list reads the tokens for the page at an address.
func (t *Tokens) list(r *http.Request, agent string, page *url.URL) listing {
	l, place := listing{agent: agent}, page.Query().Get(pageParameter)
	if place != "" {
		l.first = page.Path + "#tokens"
	}
	resp, err := t.auth.ListTokens(r.Context(), &authv1.ListTokensRequest{
		Caller: web.Caller(r), Agent: agent, PageSize: pageSize, PageToken: strings.ToValidUTF8(place, "?"),
	})
	if err != nil {
		l.problem = rpc.Message(err)
	}
	if l.tokens = resp.GetTokens(); resp.GetNextPageToken() != "" {
		l.next = page.Path + "?" + url.Values{pageParameter: {resp.GetNextPageToken()}}.Encode() + "#tokens"
	}
	return l
}

// origin is the page from which a form of the section was sent.
func origin(r *http.Request) *url.URL {
	page := &url.URL{Path: "/config"}
	if agent := r.FormValue("for"); agent != "" {
		page.Path = "/agents/" + agent + "/external"
	}
	here, _ := url.Parse(web.Here(r, page.String()))
	return cmp.Or(here, page)
}

func (t *Tokens) revoke(w http.ResponseWriter, r *http.Request) error {
	if _, err := t.auth.RevokeToken(r.Context(), &authv1.RevokeTokenRequest{Caller: web.Caller(r), Id: r.FormValue("token")}); err != nil {
		return err
	}
	if !web.IsHTMX(r) {
		return web.Redirect(w, r, origin(r).String())
	}
	// The list alone is drawn again, so that a new token that is on show stays.
	w.Header().Set("HX-Retarget", "#token-list")
	return web.Render(w, r, list(t.list(r, r.FormValue("for"), origin(r))))
}

func describeReach(reach *callerv1.Reach) string {
	const named = 5
	var parts []string
	if reach.GetAllAgents() {
		parts = append(parts, "every published agent")
	}
	parts = append(parts, reach.GetAgents()...)
	for _, server := range reach.GetServers() {
		parts = append(parts, "server "+server)
	}
	if len(parts) > named {
		return strings.Join(parts[:named], ", ") + " and " + ui.Number(len(parts)-named) + " more"
	}
	return strings.Join(parts, ", ")
}

func revocation(t *authv1.Token, agent string) ui.Act {
	question := "Revoke “" + t.GetLabel() + "”? It stops working at once, for all that it reaches: " + describeReach(t.GetReach()) + "."
	if t.GetKind() != authv1.TokenKind_TOKEN_KIND_UNSPECIFIED {
		question += " The client will have to sign in again."
	}
	return ui.Act{
		Label: "Revoke", URL: "/tokens/revoke", Look: ui.Danger + ui.Small, Confirm: question,
		Values: map[string]string{"token": t.GetId(), "for": agent},
	}
}
