package agents

import (
	"net/http"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/configedit"
	"github.com/parley-agents/parley/pkg/configfile"
	"github.com/parley-agents/parley/pkg/document"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
	remotev1 "github.com/parley-agents/parley/pkg/gen/parley/remote/v1"
	"github.com/parley-agents/parley/services/dashboard/web"
)

const remotesKey = "remote_agents"

func egressForm() *form {
	return &form{fields: []field{{"egress_allow", list, "Allowed domains"}, {"egress_deny", list, "Denied domains"}}}
}

func remoteForm(name string) *form {
	return &form{under: []string{remotesKey, name}, fields: []field{
		{"url", address, "Address"},
		{"description", prose, "Description"},
		{"auth", choice, "Sign-in"},
		{"credential", credential, "Credential"},
		{"api_key_header", word, "Header of the key"},
		{"client_id", word, "Client id"},
		{"token_url", address, "Token address"},
		{"scopes", list, "Scopes"},
		{"timeout_seconds", number, "Seconds to wait for a reply"},
		{"same_origin_endpoint", flag, "Stay at this origin"},
		{"allow_insecure_http", flag, "Allow a loopback address"},
	}}
}

func showAdvanced(w http.ResponseWriter, r *http.Request, a agent) error {
	return web.Render(w, r, advancedPage(a, egressForm().load(a.state())))
}

func (p *pages) saveEgress(w http.ResponseWriter, r *http.Request, a agent) error {
	f := egressForm()
	f.values = r.PostForm
	return p.save(w, r, f, a.path("/advanced"))
}

func (a agent) remote(r *http.Request) (config.RemoteAgent, error) {
	remote, ok := a.Remote(r.PathValue("remote"))
	if !ok {
		return remote, status.Errorf(codes.NotFound, "%s has no remote agent %.80q; someone may have removed it.", a.name, r.PathValue("remote"))
	}
	return remote, nil
}

func (p *pages) showNewRemote(w http.ResponseWriter, r *http.Request, a agent) error {
	f := remoteForm("").load(configedit.StateOf(&config.Agent{RemoteAgents: []config.RemoteAgent{config.NewRemoteAgent()}}))
	return web.Render(w, r, remotePage(a, "", f, p.credentials(r, "")))
}

func (p *pages) showRemote(w http.ResponseWriter, r *http.Request, a agent) error {
	remote, err := a.remote(r)
	if err != nil {
		return err
	}
	f := remoteForm(remote.Name).load(a.state())
	return web.Render(w, r, remotePage(a, remote.Name, f, p.credentials(r, f.text("credential"))))
}

// addRemote writes the name, and the fields that differ from their defaults.
func (p *pages) addRemote(w http.ResponseWriter, r *http.Request, a agent) error {
	name := web.Text(r, "name")
	if err := configfile.CheckAgentName(name); err != nil {
		return web.Refuse("Name: %v", err)
	}
	if _, taken := a.Remote(name); taken {
		return web.Refuse("Name: %s has a remote agent %s already", a.name, name)
	}
	f, entry := remoteForm(name), &document.Node{Kind: document.Object}
	f.values = r.PostForm
	entry.Put("name", document.Text(name))
	err := p.withCredential(r, f, func() error {
		edits := f.edits()
		for _, edit := range edits {
			edit.Was = ""
		}
		first := configedit.Set(a.state().Mark(f.under...), entry, f.under...)
		return p.editor.UpdateAgent(r.Context(), web.Caller(r), a.name, slices.Concat([]*configv1.Edit{first}, edits)...)
	})
	if err != nil {
		return f.explain(err)
	}
	return web.Done(w, r, a.path("/advanced"), "Added "+name+". Check shows whether it can be reached.")
}

func (p *pages) saveRemote(w http.ResponseWriter, r *http.Request, a agent) error {
	remote, err := a.remote(r)
	if err != nil {
		return err
	}
	f := remoteForm(remote.Name)
	f.values = r.PostForm
	restoreQuery(f, "url", remote.URL)
	restoreQuery(f, "token_url", remote.TokenURL)
	return p.answer(w, r, f, a.path("/advanced"), p.withCredential(r, f, func() error {
		return p.editor.UpdateAgent(r.Context(), web.Caller(r), a.name, f.edits()...)
	}))
}

func (p *pages) removeRemote(w http.ResponseWriter, r *http.Request, a agent) error {
	name := r.PathValue("remote")
	if err := p.editor.UpdateAgent(r.Context(), web.Caller(r), a.name, configedit.Set(r.FormValue("was"), nil, remotesKey, name)); err != nil {
		return err
	}
	return web.Done(w, r, a.path("/advanced"), "Removed "+name+".")
}

func (p *pages) checkRemote(w http.ResponseWriter, r *http.Request, a agent) error {
	remote, err := a.remote(r)
	if err != nil {
		return err
	}
	checked, err := p.remotes.Check(r.Context(), &remotev1.CheckRequest{Caller: web.Caller(r), Agent: a.name, Name: remote.Name})
	if err != nil {
		return err
	}
	w.Header().Set("HX-Retarget", "#check-"+remote.Name)
	return web.Render(w, r, steps(remote, checked.GetSteps()))
}
