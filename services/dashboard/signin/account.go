package signin

import (
	"net/http"

	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	"github.com/parley-agents/parley/services/dashboard/web"
)

// thisSession returns the id of the sign-in that made the request.
func (p pages) thisSession(r *http.Request) (string, error) {
	resp, err := p.people.VerifySession(r.Context(), &authv1.VerifySessionRequest{Cookie: web.Session(r)})
	return resp.GetSessionId(), err
}

func (p pages) showAccount(w http.ResponseWriter, r *http.Request) error {
	this, err := p.thisSession(r)
	if err != nil {
		return err
	}
	resp, err := p.people.ListSessions(r.Context(), &authv1.ListSessionsRequest{Caller: web.Caller(r)})
	if err != nil {
		return err
	}
	return web.Render(w, r, accountPage(web.Caller(r), resp.GetSessions(), this))
}

func (p pages) changePassword(w http.ResponseWriter, r *http.Request) error {
	this, err := p.thisSession(r)
	if err != nil {
		return err
	}
	_, err = p.people.ChangePassword(r.Context(), &authv1.ChangePasswordRequest{
		Caller: web.Caller(r), Current: r.PostFormValue("current"), Password: r.PostFormValue("password"), KeepSession: this,
	})
	if err != nil {
		return err
	}
	return web.Done(w, r, "/account", "The password is changed, and your other sign-ins have ended.")
}

func (p pages) revoke(w http.ResponseWriter, r *http.Request) error {
	if _, err := p.people.RevokeSession(r.Context(), &authv1.RevokeSessionRequest{Caller: web.Caller(r), Id: r.PathValue("id")}); err != nil {
		return err
	}
	return web.Done(w, r, "/account", "That sign-in has ended.")
}
