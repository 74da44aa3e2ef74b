package settings

import (
	"net/http"
	"strings"
	"unicode"

	"github.com/parley-agents/parley/pkg/configedit"
	"github.com/parley-agents/parley/pkg/document"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/model"
	"github.com/parley-agents/parley/services/dashboard/ui"
	"github.com/parley-agents/parley/services/dashboard/web"
)

type models struct {
	files   *configedit.Client
	vault   vaultv1.VaultServiceClient
	runtime runtimev1.RuntimeServiceClient
}

func (m models) mount(routes *web.Routes) {
	routes.Admin("GET /config/models", m.show)
	routes.Admin("POST /config/models/default", m.setDefault)
	routes.Admin("POST /config/models/key", m.setKey)
}

func (m models) list(r *http.Request) (*runtimev1.ListModelsResponse, error) {
	return m.runtime.ListModels(r.Context(), &runtimev1.ListModelsRequest{Caller: web.Caller(r)})
}

func (m models) show(w http.ResponseWriter, r *http.Request) error {
	cfg := m.files.Fresh(r.Context(), web.Caller(r))
	list, err := m.list(r)
	if err != nil {
		return err
	}
	return web.Render(w, r, modelsPage(list, cfg.Deployment.Models.Default))
}

// chosen returns the provider that the form names.
func (m models) chosen(r *http.Request) (*runtimev1.Provider, error) {
	list, err := m.list(r)
	if err != nil {
		return nil, err
	}
	for _, p := range list.GetProviders() {
		if p.GetName() == r.FormValue("provider") {
			return p, nil
		}
	}
	return nil, web.Refuse("There is no such provider. Choose one from the list, or add it to models.providers in config.yaml.")
}

func (m models) setDefault(w http.ResponseWriter, r *http.Request) error {
	name, err := m.defaultOf(r)
	if err == nil {
		err = m.files.UpdateDeployment(r.Context(), web.Caller(r), configedit.Set("", name, "models", "default"))
	}
	if err != nil {
		return err
	}
	return web.Done(w, r, modelsPath, "Saved the default model.")
}

// defaultOf returns nil to leave the choice to the keys at hand.
func (m models) defaultOf(r *http.Request) (*document.Node, error) {
	id := web.Text(r, "model")
	if r.FormValue("provider") == "" {
		if id != "" {
			return nil, web.Refuse("Choose the provider of that model, or leave the model empty.")
		}
		return nil, nil
	}
	switch p, err := m.chosen(r); {
	case err != nil:
		return nil, err
	case id != "":
		return document.Text(p.GetName() + ":" + id), nil
	case p.GetDefaultModel() == "" && p.GetName() != model.Ollama && p.GetName() != model.Offline:
		return nil, web.Refuse("%s has no usual model. Name one.", p.GetName())
	default:
		return document.Text(p.GetName()), nil
	}
}

func (m models) setKey(w http.ResponseWriter, r *http.Request) error {
	p, err := m.chosen(r)
	switch key := web.Text(r, "key"); {
	case err != nil:
	case p.GetKeyName() == "":
		err = web.Refuse(`%s takes no key from the vault. In config.yaml, give it api_key: "${vault:NAME}".`, p.GetName())
	case key == "" || strings.ContainsFunc(key, unicode.IsSpace):
		err = web.Refuse("Paste the key alone, with no spaces or other lines.")
	default:
		_, err = m.vault.Set(r.Context(), &vaultv1.SetRequest{Caller: web.Caller(r), Name: p.GetKeyName(), Value: []byte(key)})
	}
	if err != nil {
		return err
	}
	return web.Done(w, r, web.Here(r, modelsPath), "Saved "+p.GetKeyName()+" in the vault.")
}

func providerOptions(list *runtimev1.ListModelsResponse, needKey bool) (options []ui.Option) {
	for _, p := range list.GetProviders() {
		if !needKey || p.GetKeyName() != "" {
			options = append(options, ui.Option{Value: p.GetName()})
		}
	}
	return options
}

func keyStatus(p *runtimev1.Provider) (ui.Tone, string) {
	switch source := p.GetKeySource(); source {
	case model.KeyMissing:
		return ui.Neutral, "No key"
	case model.KeyNotNeeded:
		return ui.Good, "Needs no key"
	case model.KeyInConfig:
		return ui.Good, "In config.yaml"
	default:
		return ui.Good, "In the " + source
	}
}
