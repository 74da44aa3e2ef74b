package settings

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/configedit"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/model"
	"github.com/parley-agents/parley/pkg/secretuse"
	"github.com/parley-agents/parley/services/dashboard/web"
)

type credentials struct {
	files *configedit.Client
	vault vaultv1.VaultServiceClient
}

// credential is a secret that is stored or, with no time, only referred to.
type credential struct {
	name    string
	updated time.Time
	usedBy  []string
}

func (c credentials) mount(routes *web.Routes) {
	routes.Admin("GET /config", c.show)
	routes.Admin("POST /config/credentials/add", c.add)
	routes.Admin("POST /config/credentials/set", c.set)
	routes.Admin("POST /config/credentials/remove", c.remove)
}

func (c credentials) show(w http.ResponseWriter, r *http.Request) error {
	stored, err := c.vault.List(r.Context(), &vaultv1.ListRequest{Caller: web.Caller(r)})
	if err != nil {
		return err
	}
	all := listCredentials(stored.GetSecrets(), c.files.Fresh(r.Context(), web.Caller(r)))
	var chosen credential
	if i := slices.IndexFunc(all, func(c credential) bool { return c.name == r.FormValue("set") }); i >= 0 {
		chosen = all[i]
	}
	return web.Render(w, r, credentialsPage(web.PageOf(r, all), chosen))
}

// listCredentials leaves out the built-in providers' missing keys, since nobody needs them all.
func listCredentials(stored []*vaultv1.Secret, cfg *config.Config) (all []credential) {
	usedBy := map[string][]string{}
	for _, use := range secretuse.Of(cfg) {
		if !slices.Contains(usedBy[use.Name], use.By) {
			usedBy[use.Name] = append(usedBy[use.Name], use.By)
		}
	}
	for _, s := range stored {
		all = append(all, credential{s.GetName(), s.GetUpdated().AsTime(), usedBy[s.GetName()]})
		delete(usedBy, s.GetName())
	}
	for _, name := range model.KeyNames(config.Models{}) {
		delete(usedBy, name)
	}
	for name, by := range usedBy {
		all = append(all, credential{name: name, usedBy: by})
	}
	slices.SortFunc(all, func(a, b credential) int { return cmp.Compare(a.name, b.name) })
	return all
}

// add refuses a name that is taken, because the value that it would replace cannot be read back.
func (c credentials) add(w http.ResponseWriter, r *http.Request) error {
	stored, err := c.vault.List(r.Context(), &vaultv1.ListRequest{Caller: web.Caller(r)})
	if err != nil {
		return err
	}
	name := web.Text(r, "name")
	if slices.ContainsFunc(stored.GetSecrets(), func(s *vaultv1.Secret) bool { return s.GetName() == name }) {
		return web.Refuse("There is already a credential named %s. Choose another name, or use Replace in its row.", name)
	}
	return c.set(w, r)
}

func (c credentials) set(w http.ResponseWriter, r *http.Request) error {
	name, value := web.Text(r, "name"), strings.TrimSuffix(strings.ReplaceAll(r.PostFormValue("value"), "\r\n", "\n"), "\n")
	if value == "" {
		return web.Refuse("The value is empty. Paste the secret into it.")
	}
	if _, err := c.vault.Set(r.Context(), &vaultv1.SetRequest{Caller: web.Caller(r), Name: name, Value: []byte(value)}); err != nil {
		return err
	}
	return web.Done(w, r, credentialsPath, "Saved "+name+".")
}

func (c credentials) remove(w http.ResponseWriter, r *http.Request) error {
	name := r.FormValue("name")
	if _, err := c.vault.Remove(r.Context(), &vaultv1.RemoveRequest{Caller: web.Caller(r), Name: name}); err != nil {
		return err
	}
	return web.Done(w, r, credentialsPath, "Removed "+name+".")
}

func (c credential) removal() string {
	question := "Remove " + c.name + "? Its value cannot be brought back."
	if len(c.usedBy) > 0 {
		question += " It is used by " + strings.Join(c.usedBy, ", ") + "."
	}
	return question
}
