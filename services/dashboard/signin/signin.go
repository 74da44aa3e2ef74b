// Package signin has the pages by which a person signs in and out, and the one
// for their own password and sign-ins. No GET changes anything, so a link
// preview cannot spend a login link.
package signin

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/a-h/templ"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/pkg/webrelay"
	"github.com/parley-agents/parley/services/dashboard/web"
)

type pages struct {
	people authv1.PeopleServiceClient
}

// Mount registers the pages.
func Mount(routes *web.Routes, deps service.Deps) {
	p := pages{people: authv1.NewPeopleServiceClient(deps.RPC.Conn(rpc.Auth))}
	routes.Anybody("GET /signin", p.showSignIn)
	routes.Anybody("POST /signin", p.signIn)
	routes.Anybody("POST /signout", p.signOut)
	routes.Anybody("GET /welcome/{secret}", p.showWelcome)
	routes.Anybody("POST /welcome/{secret}", p.redeem)
	routes.Person("GET /account", p.showAccount)
	routes.Person("POST /account/password", p.changePassword)
	routes.Person("POST /account/sessions/{id}/revoke", p.revoke)
}

// form is a form as it was typed, less the password, and why it was refused.
type form struct{ action, name, problem string }

func signInForm(r *http.Request) form {
	f := form{action: "/signin", name: r.PostFormValue("name")}
	if next := web.Next(r); next != "/" {
		f.action += "?next=" + url.QueryEscape(next)
	}
	return f
}

func (pages) showSignIn(w http.ResponseWriter, r *http.Request) error {
	if web.Caller(r) != nil {
		return web.Redirect(w, r, web.Next(r))
	}
	return web.Render(w, r, signInPage(signInForm(r)))
}

func (p pages) signIn(w http.ResponseWriter, r *http.Request) error {
	f := signInForm(r)
	resp, err := p.people.SignIn(r.Context(), &authv1.SignInRequest{Name: f.name, Password: r.PostFormValue("password"), Browser: browser(r)})
	if err != nil {
		return refuse(w, r, err, f, signInPage)
	}
	return enter(w, r, resp.GetCookie())
}

func (p pages) signOut(w http.ResponseWriter, r *http.Request) error {
	if _, err := p.people.SignOut(r.Context(), &authv1.SignOutRequest{Cookie: web.Session(r)}); err != nil {
		return err
	}
	web.ClearSession(w, r)
	return web.Redirect(w, r, "/signin")
}

func (p pages) showWelcome(w http.ResponseWriter, r *http.Request) error {
	link, err := p.people.ReadLoginLink(r.Context(), &authv1.ReadLoginLinkRequest{Secret: r.PathValue("secret")})
	if err != nil {
		return spent(w, r, err)
	}
	return web.Render(w, r, welcomePage(link, form{action: r.URL.EscapedPath()}))
}

func (p pages) redeem(w http.ResponseWriter, r *http.Request) error {
	f := form{action: r.URL.EscapedPath(), name: r.PostFormValue("name")}
	link, err := p.people.ReadLoginLink(r.Context(), &authv1.ReadLoginLinkRequest{Secret: r.PathValue("secret")})
	if err != nil {
		return spent(w, r, err)
	}
	resp, err := p.people.RedeemLoginLink(r.Context(), &authv1.RedeemLoginLinkRequest{
		Secret: r.PathValue("secret"), Name: f.name, Password: r.PostFormValue("password"), Browser: browser(r),
	})
	if err != nil {
		return refuse(w, r, err, f, func(f form) templ.Component { return welcomePage(link, f) })
	}
	return enter(w, r, resp.GetCookie())
}

func browser(r *http.Request) *authv1.Browser {
	return &authv1.Browser{Address: webrelay.From(r).GetClientIp(), UserAgent: strings.ToValidUTF8(r.UserAgent(), "")}
}

func enter(w http.ResponseWriter, r *http.Request, cookie *authv1.Cookie) error {
	web.SetSession(w, r, cookie.GetValue(), cookie.GetExpires().AsTime())
	return web.Redirect(w, r, web.Next(r))
}

// refuse shows the form again, with the reason.
func refuse(w http.ResponseWriter, r *http.Request, err error, f form, page func(form) templ.Component) error {
	code, refused := map[codes.Code]int{
		codes.InvalidArgument: http.StatusBadRequest, codes.AlreadyExists: http.StatusConflict,
		codes.Unauthenticated: http.StatusUnauthorized, codes.ResourceExhausted: http.StatusTooManyRequests,
	}[status.Code(err)]
	if !refused {
		return spent(w, r, err)
	}
	reason := rpc.Message(err)
	f.problem = strings.ToUpper(reason[:1]) + reason[1:] + "."
	return web.RenderStatus(w, r, code, page(f))
}

// spent explains a login link that opens nothing, and passes any other error on.
func spent(w http.ResponseWriter, r *http.Request, err error) error {
	if status.Code(err) != codes.NotFound {
		return err
	}
	return web.RenderStatus(w, r, http.StatusNotFound, spentPage())
}
