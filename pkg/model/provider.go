// Package model chooses a language model and talks to it, in any of four
// streaming APIs.
//
// A reply is whole or it is an error, and every reply can be sent back as
// history to the model that wrote it or to any other. Nothing here retries: an
// Error says whether that is worth it.
package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/parley-agents/parley/pkg/config"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	"github.com/parley-agents/parley/pkg/secret"
)

// The values of Endpoint.API. Offline is also a provider's name and a model's.
const (
	OpenAIChat      = "openai-chat"
	OpenAIResponses = "openai-responses"
	Anthropic       = "anthropic"
	Gemini          = "gemini"
	Offline         = "offline"
)

// Ollama is the built-in provider that has an address where the others have a key.
const Ollama = "ollama"

// Where a provider's key is, as Providers reports it.
const (
	KeyInVault       = "vault"
	KeyInEnvironment = "environment"
	KeyInConfig      = "config"
	KeyMissing       = "missing"
	KeyNotNeeded     = "none needed"
)

// Secrets reads the vault and the environment, as a *secret.Resolver does.
type Secrets interface {
	Lookup(ctx context.Context, name string) (string, bool, error)
	Expand(ctx context.Context, value string) (string, error)
}

// provider is what is built in under a name, with what config.yaml says of it.
type provider struct {
	name, api, model string
	// keyName is looked for in the vault and then in the environment.
	keyName          string
	url, urlVariable string
	contextTokens    int
	set              config.Provider
}

// builtIn lists the providers in the order that Choose prefers them.
func builtIn() []provider {
	return []provider{
		{name: "anthropic", api: Anthropic, model: "claude-sonnet-5-5", keyName: "ANTHROPIC_API_KEY",
			url: "https://api.anthropic.com", urlVariable: "ANTHROPIC_BASE_URL", contextTokens: 200_000},
		{name: "openai", api: OpenAIResponses, model: "gpt-6.2-sol", keyName: "OPENAI_API_KEY",
			url: "https://api.openai.com/v1", urlVariable: "OPENAI_BASE_URL", contextTokens: 200_000},
		{name: "gemini", api: Gemini, model: "gemini-flash-latest", keyName: "GEMINI_API_KEY",
			url: "https://generativelanguage.googleapis.com", urlVariable: "GOOGLE_GEMINI_BASE_URL", contextTokens: 1_000_000},
		{name: Ollama, api: OpenAIChat, keyName: "OLLAMA_HOST", url: "127.0.0.1", contextTokens: 32_000},
		{name: Offline, api: Offline, contextTokens: 1_000_000},
	}
}

// known lists the built-in providers, then the others by name.
func known(models config.Models) []provider {
	all := builtIn()
	for _, name := range slices.Sorted(maps.Keys(models.Providers)) {
		i := slices.IndexFunc(all, func(p provider) bool { return p.name == name })
		if i < 0 {
			i, all = len(all), append(all, provider{name: name, api: OpenAIChat, contextTokens: 128_000})
		}
		all[i].set = models.Providers[name]
	}
	return all
}

func find(models config.Models, name string) (provider, error) {
	var names []string
	for _, p := range known(models) {
		if p.name == name {
			return p, nil
		}
		names = append(names, p.name)
	}
	return provider{}, errorf("there is no model provider %q; write provider:model with one of %s, or add it to models.providers in config.yaml",
		name, strings.Join(names, ", "))
}

// KeyNames lists every secret that Choose, Resolve and Providers may read.
func KeyNames(models config.Models) []string {
	var names []string
	for _, p := range known(models) {
		names = slices.Concat(names, []string{p.keyName}, secret.VaultNames(p.set.APIKey), secret.VaultNames(p.set.BaseURL))
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// Providers describes every provider, and says where its key is.
func Providers(ctx context.Context, models config.Models, s Secrets) ([]*runtimev1.Provider, error) {
	var list []*runtimev1.Provider
	for _, p := range known(models) {
		c, err := p.credential(ctx, s)
		if err != nil {
			return nil, err
		}
		api := cmp.Or(p.set.API, p.api)
		if base, err := p.address(ctx, s); err == nil {
			api = p.apiAt(base)
		}
		list = append(list, &runtimev1.Provider{Name: p.name, Api: api, DefaultModel: p.model, KeyName: c.name, KeySource: c.source})
	}
	return list, nil
}

// credential is what makes a provider usable: its key, or Ollama's address.
type credential struct{ name, source, value string }

func (p provider) credential(ctx context.Context, s Secrets) (credential, error) {
	switch {
	case p.set.APIKey != "":
		return configured(ctx, s, p.set.APIKey)
	case p.name == Ollama && p.set.BaseURL != "":
		return configured(ctx, s, p.set.BaseURL)
	case p.keyName != "":
		return named(ctx, s, p.keyName)
	}
	return credential{source: KeyNotNeeded}, nil
}

// configured expands a value from config.yaml.
func configured(ctx context.Context, s Secrets, value string) (credential, error) {
	c := credential{source: KeyInConfig}
	if names := secret.VaultNames(value); len(names) > 0 {
		c = credential{name: names[0], source: KeyInVault}
	}
	expanded, err := s.Expand(ctx, value)
	if err != nil && !errors.Is(err, secret.ErrMissing) {
		return c, fmt.Errorf("read a model provider's key: %w", err)
	}
	if c.value = strings.TrimSpace(expanded); err != nil || c.value == "" {
		c.source = KeyMissing
	}
	return c, nil
}

// named looks in the vault, then in the environment.
func named(ctx context.Context, s Secrets, name string) (credential, error) {
	value, _, err := s.Lookup(ctx, name)
	if err != nil {
		return credential{}, fmt.Errorf("look for a model provider's key: %w", err)
	}
	if value = strings.TrimSpace(value); value != "" {
		return credential{name, KeyInVault, value}, nil
	}
	if value, err = variable(ctx, s, name); value != "" {
		return credential{name, KeyInEnvironment, value}, err
	}
	return credential{name: name, source: KeyMissing}, err
}

// variable reads the environment through s, which masks a key from then on.
func variable(ctx context.Context, s Secrets, name string) (string, error) {
	value, err := s.Expand(ctx, "${"+name+":-}")
	if err != nil {
		return "", fmt.Errorf("read %s: %w", name, err)
	}
	return strings.TrimSpace(value), nil
}
