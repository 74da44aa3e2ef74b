package model

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"net/url"
	"strings"
	"unicode"

	"github.com/parley-agents/parley/pkg/config"
)

// Endpoint is all that it takes to call one model.
type Endpoint struct {
	// Name is provider:model, or "offline".
	Name string
	API  string
	// BaseURL is what the vendor's own client would be given, or a bare host.
	BaseURL string
	Key     string
	Model   string
	// MaxOutputTokens is left to the provider when 0.
	ContextTokens, MaxOutputTokens int
}

// Resolve finds a model's address and key. Given the name in a Choice, it asks
// nothing of the network.
func Resolve(ctx context.Context, models config.Models, name string, s Secrets) (Endpoint, error) {
	p, id, err := identify(ctx, models, name, s)
	if err != nil {
		return Endpoint{}, err
	}
	return p.endpoint(ctx, id, s)
}

func (p provider) endpoint(ctx context.Context, id string, s Secrets) (e Endpoint, err error) {
	e = Endpoint{
		Name: p.qualify(id), API: Offline, Model: id,
		ContextTokens: cmp.Or(p.set.ContextTokens, p.contextTokens), MaxOutputTokens: p.set.MaxOutputTokens,
	}
	if p.name == Offline {
		return e, nil
	}
	base, err := p.address(ctx, s)
	if err != nil {
		return Endpoint{}, err
	}
	e.API, e.BaseURL = p.apiAt(base), base.String()
	if e.Key, err = p.key(ctx, s); err != nil {
		return Endpoint{}, err
	}
	return e, nil
}

func (p provider) key(ctx context.Context, s Secrets) (string, error) {
	if p.name == Ollama && p.set.APIKey == "" {
		return "", nil
	}
	c, err := p.credential(ctx, s)
	switch {
	case err != nil:
		return "", err
	case c.source == KeyMissing && c.name == "":
		return "", errorf("the provider %s has no key: the variable that its api_key names is not set in Parley's environment; "+
			"export it and restart Parley, or use ${vault:NAME} in config.yaml", p.name)
	case c.source == KeyMissing:
		return "", errorf("the provider %s has no key: %s is not set; add it with `parley models login %[1]s`", p.name, c.name)
	case strings.ContainsFunc(c.value, unicode.IsControl):
		return "", errorf("the key of the provider %s has a line break or control character in it; replace it with `parley models login %[1]s`", p.name)
	}
	return c.value, nil
}

// apiAt is the API that the provider speaks at base. Of the servers that stand
// in for OpenAI, all have chat completions and few have responses.
func (p provider) apiAt(base *url.URL) string {
	if p.set.API == "" && p.api == OpenAIResponses && !isOpenAI(base.Hostname()) {
		return OpenAIChat
	}
	return cmp.Or(p.set.API, p.api)
}

func isOpenAI(host string) bool {
	return strings.HasSuffix(host, ".openai.com") || strings.HasSuffix(host, ".openai.azure.com")
}

func (p provider) address(ctx context.Context, s Secrets) (*url.URL, error) {
	text, from, err := p.writtenAddress(ctx, s)
	if err != nil {
		return nil, err
	}
	u, err := parseAddress(cmp.Or(strings.Trim(text, " \t\r\n\"'"), p.url), p.name == Ollama)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errorf("the provider %s has no usable address; set %s to one such as http://127.0.0.1:8080", p.name, from)
	}
	if p.name == Ollama && p.apiAt(u) == OpenAIChat {
		u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/v1") + "/v1"
	}
	return u, nil
}

func (p provider) writtenAddress(ctx context.Context, s Secrets) (text, from string, err error) {
	switch {
	case p.set.BaseURL == "" && p.name == Ollama:
		c, err := named(ctx, s, p.keyName)
		return c.value, p.keyName, err
	case p.set.BaseURL == "" && p.urlVariable != "":
		text, err = variable(ctx, s, p.urlVariable)
		return text, p.urlVariable, err
	}
	if text, err = s.Expand(ctx, p.set.BaseURL); err != nil {
		err = fmt.Errorf("the base_url of the provider %s: %w", p.name, err)
	}
	return text, "its base_url in config.yaml", err
}

// parseAddress also takes an address with no scheme, and the one that a server
// listens on, which is what OLLAMA_HOST often holds.
func parseAddress(text string, ollama bool) (*url.URL, error) {
	bare := !strings.Contains(text, "://")
	if bare {
		if strings.Contains(text, ":") && net.ParseIP(text) != nil {
			text = "[" + text + "]"
		}
		text = "http://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Host == "" {
		return u, err
	}
	host, port := u.Hostname(), u.Port()
	if bare && ollama {
		port = cmp.Or(port, "11434")
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	if bare && !ollama && host != "localhost" && !net.ParseIP(host).IsLoopback() {
		u.Scheme = "https" // a key crosses a network in the clear only when someone wrote http://
	}
	u.Host = strings.TrimSuffix(net.JoinHostPort(host, port), ":")
	return u, nil
}

func (e Endpoint) provider() string {
	name, _, _ := strings.Cut(e.Name, ":")
	return name
}

// origin names whoever can read this endpoint's reasoning. Providers tie it to
// the account, so the key counts, by a digest too short to confirm a guess.
func (e Endpoint) origin() string {
	digest := sha256.Sum256([]byte(e.BaseURL + "\n" + e.Key))
	return fmt.Sprintf("%s %s %x", e.API, e.Name, digest[:2])
}
