package door

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/parley-agents/parley/pkg/oauthwire"
)

// ServeMetadata answers with the RFC 9728 description of the resource whose path follows MetadataPath.
func (p *Porch) ServeMetadata(w http.ResponseWriter, r *http.Request, scopes ...string) {
	if !p.Public(w, r) {
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.MarshalWrite(w, struct { // it fails only if the caller has gone
		Resource string   `json:"resource"`
		Name     string   `json:"resource_name"`
		Issuers  []string `json:"authorization_servers,omitempty"`
		Methods  []string `json:"bearer_methods_supported"`
		Scopes   []string `json:"scopes_supported"`
	}{
		p.typedURL(r) + strings.TrimPrefix(r.URL.Path, MetadataPath), "Parley",
		oauthwire.Issuers(p.Config.Current(), p.PublicURL()), []string{"header"}, scopes,
	})
}

// Challenge is the start of a WWW-Authenticate header, which says where to learn how to sign in.
func (v *Visit) Challenge() string {
	return fmt.Sprintf(`Bearer resource_metadata=%q`, v.porch.typedURL(v.r)+MetadataPath+v.path)
}

// typedURL is the public address, but with localhost if the caller said so for
// 127.0.0.1: a client refuses metadata about any address but the one it was given.
func (s *Site) typedURL(r *http.Request) string {
	public := s.PublicURL()
	scheme, _, _ := strings.Cut(public, ":")
	host, _ := s.Host(r)
	if typed := (&url.URL{Scheme: scheme, Host: host}); oauthwire.IsLoopback(typed.Hostname()) && oauthwire.SameSite(public, typed) {
		return typed.String()
	}
	return public
}

// share lets a page whose origin has passed the check read the answer. It
// reports whether the request was only the browser asking, which it has answered.
func share(w http.ResponseWriter, r *http.Request) bool {
	origin, h := r.Header.Get("Origin"), w.Header()
	if origin == "" {
		return false
	}
	h.Set("Access-Control-Allow-Origin", origin)
	h.Set("Access-Control-Expose-Headers", "WWW-Authenticate, Retry-After")
	h.Set("Vary", "Origin")
	if r.Method != http.MethodOptions {
		return false
	}
	h.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	h.Set("Access-Control-Allow-Headers", "Authorization, *")
	w.WriteHeader(http.StatusNoContent)
	return true
}
