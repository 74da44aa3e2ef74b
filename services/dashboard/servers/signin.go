package servers

import (
	"cmp"
	"net/http"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	"github.com/parley-agents/parley/pkg/webrelay"
	"github.com/parley-agents/parley/services/dashboard/web"
)

// callbackOf is where a provider sends the browser back to: the address at which
// that browser has its cookie. Each server has its own, so that one provider's
// answer is never taken for another's.
func callbackOf(r *http.Request) string {
	return cmp.Or(r.Header.Get("Origin"), webrelay.From(r).GetDashboardUrl()) + pathOf(r.PathValue("name")) + "/callback"
}

func (p *pages) beginSignIn(w http.ResponseWriter, r *http.Request) error {
	begun, err := p.host.BeginLogin(r.Context(), &mcphostv1.BeginLoginRequest{Caller: web.Caller(r), Name: r.PathValue("name"), RedirectUrl: callbackOf(r)})
	if err != nil {
		return err
	}
	if address := begun.GetUrl(); !strings.HasPrefix(address, "https://") && !strings.HasPrefix(address, "http://") {
		return status.Error(codes.FailedPrecondition, "The server's sign-in page is not a web address.")
	}
	return web.Redirect(w, r, begun.GetUrl())
}

// finishSignIn changes something on a GET, as OAuth has it. mcp-host takes the
// answer only with the sign-in's state, and only from the person who began it.
func (p *pages) finishSignIn(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("name")
	_, err := p.host.FinishLogin(r.Context(), &mcphostv1.FinishLoginRequest{Caller: web.Caller(r), Name: name, RedirectedTo: "?" + r.URL.Query().Encode()})
	if status.Code(err) == codes.InvalidArgument {
		return web.Refuse("This is not the answer to a sign-in that you began, or it has been used. Open %s under MCP servers, and sign in again.", name)
	} else if err != nil {
		return err
	}
	return web.Redirect(w, r, pathOf(name))
}

func (p *pages) signOut(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("name")
	if _, err := p.host.Logout(r.Context(), &mcphostv1.LogoutRequest{Caller: web.Caller(r), Name: name}); err != nil {
		return err
	}
	return web.Done(w, r, web.Here(r, pathOf(name)), "Signed out of "+name+".")
}
