package door

import (
	"net/http"

	"github.com/go-json-experiment/json"
)

// ServeMetadata answers with the RFC 9728 description of the resource at path.
func (p *Porch) ServeMetadata(w http.ResponseWriter, r *http.Request, path string, scopes ...string) {
	if !p.Public(w, r) {
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.MarshalWrite(w, struct { // it fails only if the caller has gone
		Resource string   `json:"resource"`
		Name     string   `json:"resource_name"`
		Methods  []string `json:"bearer_methods_supported"`
		Scopes   []string `json:"scopes_supported"`
	}{p.PublicURL() + path, "Parley", []string{"header"}, scopes})
}
