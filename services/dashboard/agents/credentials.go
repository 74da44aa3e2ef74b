package agents

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/configfile"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/secret"
	"github.com/parley-agents/parley/services/dashboard/ui"
	"github.com/parley-agents/parley/services/dashboard/web"
)

// These stand on a page for what only the file may hold.
const (
	hiddenCredential = "As written in the agent's file"
	hiddenQuery      = "?…"
)

func reference(name string) string { return "${vault:" + name + "}" }

// secretIn returns the name that a value consists of a reference to, or "".
func secretIn(value string) string {
	if names := secret.VaultNames(value); len(names) == 1 && value == reference(names[0]) {
		return names[0]
	}
	return ""
}

func hideCredential(value string) string {
	if value == "" || secretIn(value) != "" {
		return value
	}
	return hiddenCredential
}

// hideQuery takes the query of an address out of a text.
func hideQuery(text, address string) string {
	if _, query, _ := strings.Cut(address, "?"); query != "" {
		return strings.ReplaceAll(text, "?"+query, hiddenQuery)
	}
	return text
}

// restoreQuery puts the query back into an address whose other parts were changed.
func restoreQuery(f *form, key, before string) {
	if _, query, _ := strings.Cut(before, "?"); query != "" && f.edit(f.field(key)) != nil {
		f.values.Set(key, strings.Replace(f.text(key), hiddenQuery, "?"+query, 1))
	}
}

func (p *pages) secrets(r *http.Request) (names []string, err error) {
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	listed, err := p.vault.List(ctx, &vaultv1.ListRequest{Caller: web.Caller(r)})
	for _, s := range listed.GetSecrets() {
		names = append(names, s.GetName())
	}
	return names, err
}

// credentials offers the vault's secrets, and the present choice whatever it is.
func (p *pages) credentials(r *http.Request, present string) []ui.Option {
	options := []ui.Option{{Label: "None"}}
	names, _ := p.secrets(r) // the other fields can be edited while the vault is down
	if present != "" && !slices.Contains(names, secretIn(present)) {
		options = append(options, ui.Option{Value: present})
	}
	for _, name := range names {
		options = append(options, ui.Option{Value: reference(name), Label: name})
	}
	return options
}

// withCredential puts a credential that was typed into the vault, has the form
// refer to it, and edits. If the edit is refused, the secret is removed again.
func (p *pages) withCredential(r *http.Request, f *form, edit func() error) error {
	value, chosen := web.Text(r, "secret"), f.text("credential")
	switch {
	case f.text("auth") == config.AuthNone && value+chosen != "":
		return web.Refuse("Sign-in: choose how the credential is sent, or choose no credential")
	case value == "" && hideCredential(chosen) == hiddenCredential && f.edit(f.field("credential")) != nil:
		return web.Refuse("Credential: choose a secret from the vault, or give a new one")
	case value == "":
		return edit()
	}
	name, err := p.store(r, configfile.SecretName(r.PathValue("name"), f.under[1]), value)
	if err != nil {
		return err
	}
	f.values.Set("credential", reference(name))
	err = edit()
	if slices.Contains([]codes.Code{codes.InvalidArgument, codes.FailedPrecondition, codes.Aborted, codes.NotFound}, status.Code(err)) {
		_, _ = p.vault.Remove(r.Context(), &vaultv1.RemoveRequest{Caller: web.Caller(r), Name: name}) // at worst it stays, unused
	}
	return err
}

// store takes a name that is free, since others may use the secret that has it now.
func (p *pages) store(r *http.Request, stem, value string) (string, error) {
	taken, err := p.secrets(r)
	if err != nil {
		return "", err
	}
	name := "REMOTE_" + stem
	for n := 2; slices.Contains(taken, name); n++ {
		name = "REMOTE_" + stem + "_" + strconv.Itoa(n)
	}
	_, err = p.vault.Set(r.Context(), &vaultv1.SetRequest{Caller: web.Caller(r), Name: name, Value: []byte(value)})
	return name, err
}
