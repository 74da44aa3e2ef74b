package settings

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/configedit"
	"github.com/parley-agents/parley/pkg/document"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
	"github.com/parley-agents/parley/pkg/webrelay"
	"github.com/parley-agents/parley/services/dashboard/consent"
	"github.com/parley-agents/parley/services/dashboard/tokens"
	"github.com/parley-agents/parley/services/dashboard/web"
)

// The keys of config.yaml that this page edits. Each is its field's name too.
const (
	publicURLKey = "public_url"
	serversKey   = "external_access.servers"
	issuerKey    = "external_access.jwt.issuer"
	jwksKey      = "external_access.jwt.jwks_url"
	audienceKey  = "external_access.jwt.audience"
)

type external struct {
	files  *configedit.Client
	doors  configv1.ConfigServiceClient
	tokens *tokens.Tokens
	oauth  consent.Parts
}

type externalView struct {
	*config.Config
	state     configedit.State
	publicURL string
}

func (e external) mount(routes *web.Routes) {
	routes.Admin("GET /config/external", e.show)
	routes.Admin("POST /config/external/doors/{door}", e.setDoor)
	routes.Admin("POST /config/external/address", e.setTexts("Saved the public address.", publicURLKey))
	routes.Admin("POST /config/external/identity", e.setTexts("Saved the identity provider.", issuerKey, jwksKey, audienceKey))
	routes.Admin("POST /config/external/servers", e.setServers)
}

func (e external) show(w http.ResponseWriter, r *http.Request) error {
	cfg := e.files.Fresh(r.Context(), web.Caller(r))
	view := externalView{cfg, configedit.StateOf(&cfg.Deployment), webrelay.From(r).GetPublicUrl()}
	return web.Render(w, r, externalPage(view, e.tokens.Section(r, ""), e.oauth.Clients(r)))
}

func (e external) setDoor(w http.ResponseWriter, r *http.Request) error {
	door, open := r.PathValue("door"), r.Form.Has("open")
	_, err := e.doors.SetDoor(r.Context(), &configv1.SetDoorRequest{Caller: web.Caller(r), Door: door, Open: open})
	if err = e.files.Settle(r.Context(), web.Caller(r), err); err != nil {
		return err
	}
	state := "off"
	if open {
		state = "on"
	}
	return web.Done(w, r, externalPath, strings.ToUpper(door)+" access is "+state+".")
}

// setTexts saves each key's field, and removes the key of an empty one.
func (e external) setTexts(notice string, keys ...string) web.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		edits := make([]*configv1.Edit, len(keys))
		for i, key := range keys {
			var value *document.Node
			if text := web.Text(r, key); text != "" {
				value = document.Text(text)
			}
			edits[i] = edit(r, key, value)
		}
		return e.save(w, r, notice, edits...)
	}
}

func (e external) setServers(w http.ResponseWriter, r *http.Request) error {
	return e.save(w, r, "Saved the re-published servers.", edit(r, serversKey, document.Texts(r.Form[serversKey])))
}

func (e external) save(w http.ResponseWriter, r *http.Request, notice string, edits ...*configv1.Edit) error {
	if err := e.files.UpdateDeployment(r.Context(), web.Caller(r), edits...); err != nil {
		return err
	}
	return web.Done(w, r, externalPath, notice)
}

func edit(r *http.Request, key string, value *document.Node) *configv1.Edit {
	return configedit.Set(r.FormValue("was."+key), value, strings.Split(key, ".")...)
}

func (v externalView) published(door string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(v.Agents)), func(name string) bool { return v.Published(door, name) == nil })
}

// union keeps a chosen name on offer after it has ceased to exist, so that saving does not drop it unseen.
func union[V any](existing map[string]V, chosen []string) []string {
	names := slices.AppendSeq(slices.Clone(chosen), maps.Keys(existing))
	slices.Sort(names)
	return slices.Compact(names)
}
