// Package magic has the pages behind magic links. They are for administrators,
// say plainly what an agent asks for, and do it only when that is confirmed.
package magic

import (
	"net/http"
	"slices"

	"github.com/a-h/templ"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/configedit"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/secretuse"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/services/dashboard/web"
)

type pages struct {
	links  authv1.MagicLinkServiceClient
	vault  vaultv1.VaultServiceClient
	config *configedit.Client
}

// Mount registers the pages.
func Mount(routes *web.Routes, deps service.Deps) {
	p := pages{
		links: authv1.NewMagicLinkServiceClient(deps.RPC.Conn(rpc.Auth)),
		vault: vaultv1.NewVaultServiceClient(deps.RPC.Conn(rpc.Vault)), config: configedit.NewClient(deps),
	}
	routes.Admin("GET /link/{secret}", p.show)
	routes.Admin("POST /link/{secret}", p.confirm)
}

func (p pages) read(r *http.Request) (*authv1.MagicLink, error) {
	resp, err := p.links.ReadMagicLink(r.Context(), &authv1.ReadMagicLinkRequest{Caller: web.Caller(r), Secret: r.PathValue("secret")})
	return resp.GetLink(), err
}

func (p pages) show(w http.ResponseWriter, r *http.Request) error {
	link, err := p.read(r)
	switch {
	case status.Code(err) == codes.NotFound:
		return web.RenderStatus(w, r, http.StatusNotFound, spentPage())
	case err != nil:
		return err
	case link.GetToken() != nil:
		return web.Render(w, r, tokenPage(link, r.URL.EscapedPath()))
	}
	at, err := p.stakesOf(r, link.GetCredential().GetName())
	if err != nil {
		return err
	}
	return web.Render(w, r, credentialPage(link, at, r.URL.EscapedPath()))
}

// stakes is what storing a secret would change.
type stakes struct {
	// replaces is nil if the name is new.
	replaces *vaultv1.Secret
	usedBy   []string
}

func (p pages) stakesOf(r *http.Request, name string) (stakes, error) {
	at := stakes{usedBy: secretuse.Users(p.config.Fresh(r.Context(), web.Caller(r)), name)}
	resp, err := p.vault.List(r.Context(), &vaultv1.ListRequest{Caller: web.Caller(r)})
	if i := slices.IndexFunc(resp.GetSecrets(), func(s *vaultv1.Secret) bool { return s.GetName() == name }); i >= 0 {
		at.replaces = resp.GetSecrets()[i]
	}
	return at, err
}

func (p pages) confirm(w http.ResponseWriter, r *http.Request) error {
	link, err := p.read(r)
	if err != nil {
		return err
	}
	act := p.supply
	if link.GetToken() != nil {
		act = p.reveal
	}
	outcome, err := act(r, link)
	if err != nil {
		return err
	}
	if !web.IsHTMX(r) {
		outcome = donePage(link, outcome)
	}
	return web.Render(w, r, outcome)
}

func (p pages) supply(r *http.Request, link *authv1.MagicLink) (templ.Component, error) {
	value := web.Text(r, "value")
	if value == "" {
		return nil, web.Refuse("Enter the value. Nothing was stored, and the link still works.")
	}
	_, err := p.links.SupplyCredential(r.Context(), &authv1.SupplyCredentialRequest{Caller: web.Caller(r), Secret: r.PathValue("secret"), Value: []byte(value)})
	return stored(link.GetCredential().GetName()), err
}

func (p pages) reveal(r *http.Request, link *authv1.MagicLink) (templ.Component, error) {
	resp, err := p.links.RevealToken(r.Context(), &authv1.RevealTokenRequest{Caller: web.Caller(r), Secret: r.PathValue("secret")})
	return revealed(link.GetToken().GetLabel(), resp), err
}
