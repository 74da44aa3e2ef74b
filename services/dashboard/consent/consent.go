// Package consent is where people meet OAuth: the page on which an
// administrator lets an application in, the page on which anybody else waits
// for that, and the lists of requests and of applications.
//
// It never sees a code. auth hands that to the browser that began the request.
package consent

import (
	"embed"
	"net"
	"net/http"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/caller"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	"github.com/parley-agents/parley/pkg/oauthwire"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/pkg/webrelay"
	"github.com/parley-agents/parley/services/dashboard/ui"
	"github.com/parley-agents/parley/services/dashboard/web"
)

//go:embed consent.css consent.js
var assets embed.FS

const (
	statePath  = oauthwire.ConsentPath + "/state"
	forgetPath = "/clients/forget"

	requestsChanged ui.Topic = "consents"
)

type pages struct{ oauth authv1.OAuthServiceClient }

// Mount adds the pages, and the handlers that Parts posts to.
func Mount(routes *web.Routes, deps service.Deps) {
	p := pages{authv1.NewOAuthServiceClient(deps.RPC.Conn(rpc.Auth))}
	routes.Assets(assets)
	routes.Topic(requestsChanged, bus.ConsentChanged)
	routes.Anybody("GET "+oauthwire.ConsentPath, p.show)
	routes.Anybody("GET "+statePath, p.state)
	routes.Admin("POST "+oauthwire.ConsentPath, p.decide)
	routes.Admin("POST "+forgetPath, p.forget)
}

func (p pages) read(r *http.Request) (*authv1.GetConsentResponse, error) {
	req := &authv1.GetConsentRequest{Id: r.FormValue(oauthwire.RequestParameter)}
	if cookie, err := r.Cookie(oauthwire.Cookie(req.GetId())); err == nil && !isApart(r) {
		req.Browser = cookie.Value
	}
	if who := web.Caller(r); caller.IsAdmin(who) {
		req.Caller = who
	}
	return p.oauth.GetConsent(r.Context(), req)
}

// isApart reports whether r came to dashboard.listen. A browser sends a cookie to
// every port of a host, but a request can be resumed only at the public address.
func isApart(r *http.Request) bool {
	site := webrelay.From(r)
	_, port, err := net.SplitHostPort(r.Host)
	return err == nil && strings.HasSuffix(site.GetDashboardUrl(), ":"+port) && !strings.HasSuffix(site.GetPublicUrl(), ":"+port)
}

func waits(request *authv1.GetConsentResponse) bool {
	return request.GetConsent().GetState() == authv1.ConsentState_CONSENT_STATE_WAITING
}

func (p pages) show(w http.ResponseWriter, r *http.Request) error {
	request, err := p.read(r)
	switch {
	case err != nil:
		return err
	case !waits(request) && request.GetSameBrowser():
		return web.Redirect(w, r, oauthwire.ResumeURL(request.GetConsent().GetId()))
	case !waits(request):
		return web.Render(w, r, decidedPage(request.GetConsent()))
	case !caller.IsAdmin(web.Caller(r)):
		return web.Render(w, r, waitingPage(request.GetConsent(), web.Caller(r) == nil))
	}
	web.AllowFormsToLeave(w)
	return web.Render(w, r, consentPage(request, suggested(request), ""))
}

// suggested is what was asked for, as it is published now. Agents that are
// published later take a tick of their own.
func suggested(request *authv1.GetConsentResponse) *callerv1.Reach {
	reach := oauthwire.Common(request.GetConsent().GetAsked(), request.GetOffered())
	reach.AllAgents = false
	reach.Agents = slices.DeleteFunc(reach.Agents, func(name string) bool { return !slices.Contains(request.GetOffered().GetAgents(), name) })
	return reach
}

// state answers 204 for as long as a request waits.
func (p pages) state(w http.ResponseWriter, r *http.Request) error {
	request, err := p.read(r)
	if waits(request) {
		w.WriteHeader(http.StatusNoContent)
	}
	if status.Code(err) == codes.NotFound {
		return nil
	}
	return err
}

func (p pages) decide(w http.ResponseWriter, r *http.Request) error {
	request, err := p.read(r)
	if err != nil {
		return err
	}
	id, allow := request.GetConsent().GetId(), r.PostFormValue("decision") == "allow"
	reach := &callerv1.Reach{Agents: r.PostForm["agent"], AllAgents: r.PostForm.Has("all_agents"), Servers: r.PostForm["server"]}
	_, err = p.oauth.DecideConsent(r.Context(), &authv1.DecideConsentRequest{Caller: web.Caller(r), Id: id, Allow: allow, Reach: reach})
	switch {
	case status.Code(err) == codes.InvalidArgument:
		web.AllowFormsToLeave(w)
		return web.RenderStatus(w, r, http.StatusUnprocessableEntity, consentPage(request, reach, rpc.Message(err)))
	case status.Code(err) == codes.FailedPrecondition && allow && request.GetSameBrowser(): // a second click, or decided elsewhere
		return web.Redirect(w, r, oauthwire.ResumeURL(id))
	case err != nil:
		return err
	case web.IsHTMX(r):
		return web.Done(w, r, web.Here(r, "/approvals"), "Decided.")
	case request.GetSameBrowser():
		return web.Redirect(w, r, oauthwire.ResumeURL(id))
	}
	return web.Redirect(w, r, oauthwire.ConsentURL(id))
}

func (p pages) forget(w http.ResponseWriter, r *http.Request) error {
	resp, err := p.oauth.ForgetClient(r.Context(), &authv1.ForgetClientRequest{Caller: web.Caller(r), Id: r.PostFormValue("id")})
	if err != nil {
		return err
	}
	return web.Done(w, r, web.Here(r, "/config/external"), "Forgotten, and "+ui.Count(int(resp.GetRevoked()), "sign-in")+" revoked.")
}
