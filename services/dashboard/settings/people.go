package settings

import (
	"net/http"
	"net/url"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/configedit"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	"github.com/parley-agents/parley/pkg/webrelay"
	"github.com/parley-agents/parley/services/dashboard/web"
)

type people struct {
	files *configedit.Client
	auth  authv1.PeopleServiceClient
}

func (p people) mount(routes *web.Routes) {
	routes.Admin("GET /config/people", p.list)
	routes.Admin("POST /config/people", p.add)
	routes.Admin("GET /config/people/{name}", p.show)
	routes.Admin("POST /config/people/{name}", p.update)
	routes.Admin("POST /config/people/{name}/link", p.makeLink)
	routes.Admin("POST /config/people/{name}/signout", p.signOut)
	routes.Admin("POST /config/people/{name}/remove", p.remove)
}

func pathOf(name string) string { return peoplePath + "/" + url.PathEscape(name) }

func (p people) list(w http.ResponseWriter, r *http.Request) error {
	all, err := p.auth.ListUsers(r.Context(), &authv1.ListUsersRequest{Caller: web.Caller(r)})
	if err != nil {
		return err
	}
	return web.Render(w, r, peoplePage(web.PageOf(r, all.GetUsers()), union(p.files.Fresh(r.Context(), web.Caller(r)).Agents, nil)))
}

func (p people) show(w http.ResponseWriter, r *http.Request) error {
	who, name := web.Caller(r), r.PathValue("name")
	all, err := p.auth.ListUsers(r.Context(), &authv1.ListUsersRequest{Caller: who})
	if err != nil {
		return err
	}
	i := slices.IndexFunc(all.GetUsers(), func(u *authv1.User) bool { return u.GetName() == name })
	if i < 0 {
		return status.Error(codes.NotFound, "Nobody has that name. They may have been removed.")
	}
	sessions, err := p.auth.ListSessions(r.Context(), &authv1.ListSessionsRequest{Caller: who, Name: name})
	if err != nil {
		return err
	}
	user := all.GetUsers()[i]
	agents := union(p.files.Fresh(r.Context(), who).Agents, user.GetAgents())
	return web.Render(w, r, personPage(user, name == who.GetLabel(), agents, sessions.GetSessions()))
}

// rights reads the form. An administrator has every agent, so none is listed.
func rights(r *http.Request) (callerv1.Role, []string) {
	if r.FormValue("role") == "admin" {
		return callerv1.Role_ROLE_ADMIN, nil
	}
	return callerv1.Role_ROLE_MEMBER, r.Form["agents"]
}

func (p people) add(w http.ResponseWriter, r *http.Request) error {
	role, agents := rights(r)
	added, err := p.auth.AddUser(r.Context(), &authv1.AddUserRequest{Caller: web.Caller(r), Name: web.Text(r, "name"), Role: role, Agents: agents})
	if err != nil {
		return err
	}
	return web.Render(w, r, loginLink(webrelay.From(r).GetDashboardUrl(), added.GetLink()))
}

func (p people) makeLink(w http.ResponseWriter, r *http.Request) error {
	made, err := p.auth.MakeLoginLink(r.Context(), &authv1.MakeLoginLinkRequest{Caller: web.Caller(r), Name: r.PathValue("name")})
	if err != nil {
		return err
	}
	return web.Render(w, r, loginLink(webrelay.From(r).GetDashboardUrl(), made.GetLink()))
}

func (p people) update(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("name")
	role, agents := rights(r)
	if _, err := p.auth.UpdateUser(r.Context(), &authv1.UpdateUserRequest{Caller: web.Caller(r), Name: name, Role: role, Agents: agents, SetAgents: true}); err != nil {
		return err
	}
	return web.Done(w, r, pathOf(name), "Saved.")
}

func (p people) signOut(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("name")
	if _, err := p.auth.RevokeSession(r.Context(), &authv1.RevokeSessionRequest{Caller: web.Caller(r), Name: name, All: true}); err != nil {
		return err
	}
	return web.Done(w, r, pathOf(name), name+" is signed out everywhere.")
}

func (p people) remove(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("name")
	if _, err := p.auth.RemoveUser(r.Context(), &authv1.RemoveUserRequest{Caller: web.Caller(r), Name: name}); err != nil {
		return err
	}
	return web.Done(w, r, peoplePath, "Removed "+name+".")
}
