// Package peer is an A2A client: versions 1.0 and 0.3, over JSON-RPC and HTTP+JSON.
//
// It makes requests only through the HTTP client that it is given, sends a
// message at most once, and keeps a data part's digits as they came.
package peer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Card is what an agent says of itself, in the shape of either version.
type Card struct {
	// Address is where it was found.
	Address      *url.URL `json:"-"`
	Name         string   `json:"name"`
	Description  string   `json:"description"`
	Capabilities struct {
		Streaming bool `json:"streaming"`
	} `json:"capabilities"`
	DefaultInputModes []string                  `json:"defaultInputModes"`
	Skills            []jsontext.Value          `json:"skills"`
	SecuritySchemes   map[string]jsontext.Value `json:"securitySchemes"`

	SupportedInterfaces []cardInterface `json:"supportedInterfaces"`
	// Version 0.3 has these in its place.
	URL                  string          `json:"url"`
	PreferredTransport   string          `json:"preferredTransport"`
	AdditionalInterfaces []cardInterface `json:"additionalInterfaces"`
}

type cardInterface struct {
	URL             string `json:"url"`
	ProtocolBinding string `json:"protocolBinding"`
	Transport       string `json:"transport"`
	ProtocolVersion string `json:"protocolVersion"`
	Tenant          string `json:"tenant"`
}

// FetchCard reads the card of the agent at base, which may be the card's own address.
func FetchCard(ctx context.Context, client *http.Client, base *url.URL, header http.Header) (*Card, error) {
	if strings.HasSuffix(base.Path, ".json") {
		return fetchCard(ctx, client, base, header)
	}
	card, err := fetchCard(ctx, client, base.JoinPath(".well-known", "agent-card.json"), header)
	if _, answered := errors.AsType[*RemoteError](err); answered || errors.Is(err, errNoCard) {
		if older, err := fetchCard(ctx, client, base.JoinPath(".well-known", "agent.json"), header); err == nil || IsUnauthorized(err) {
			return older, err
		}
	}
	return card, err
}

var errNoCard = errors.New("it is not an agent card; check the entry's url")

func fetchCard(ctx context.Context, client *http.Client, address *url.URL, header http.Header) (*Card, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	maps.Copy(req.Header, header)
	setHeaders(req, current)
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := readBody(resp)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", address, err)
	}
	card := &Card{Address: resp.Request.URL}
	if err := unmarshal(body, card); err != nil {
		return nil, fmt.Errorf("read %s: %w (%w)", address, errNoCard, err)
	}
	if card.URL == "" && len(card.SupportedInterfaces) == 0 {
		return nil, fmt.Errorf("read %s: %w", address, errNoCard)
	}
	return card, nil
}

// Endpoints lists the interfaces that this package speaks: those of 1.0 first,
// and otherwise in the card's order.
func (c *Card) Endpoints() (endpoints []Endpoint) {
	add := func(i cardInterface, version string) {
		binding := strings.ToUpper(cmp.Or(i.ProtocolBinding, i.Transport, jsonRPC))
		if u, err := c.Address.Parse(i.URL); err == nil && i.URL != "" && version != "" && (binding == jsonRPC || binding == httpJSON) {
			u.User = nil
			endpoints = append(endpoints, Endpoint{
				URL: u, Version: version, Binding: binding, Tenant: i.Tenant, Streaming: c.Capabilities.Streaming, WantsData: c.WantsData(),
			})
		}
	}
	for _, i := range c.SupportedInterfaces {
		major, _, _ := strings.Cut(i.ProtocolVersion, ".")
		add(i, map[string]string{"": current, "1": current, "0": legacy}[major])
	}
	if len(endpoints) == 0 {
		for _, i := range append([]cardInterface{{URL: c.URL, Transport: c.PreferredTransport}}, c.AdditionalInterfaces...) {
			add(i, legacy)
		}
	}
	slices.SortStableFunc(endpoints, func(a, b Endpoint) int { return strings.Compare(b.Version, a.Version) })
	return endpoints
}

// WantsData reports whether the agent takes JSON, and no text.
func (c *Card) WantsData() bool {
	takes := func(word string) bool {
		return slices.ContainsFunc(c.DefaultInputModes, func(mode string) bool { return strings.Contains(strings.ToLower(mode), word) })
	}
	return takes("json") && !takes("text") && !takes("*/*")
}

// TokenURL is where the card says that client credentials are exchanged, or "".
func (c *Card) TokenURL() string {
	type flows struct {
		ClientCredentials struct {
			TokenURL string `json:"tokenUrl"`
		} `json:"clientCredentials"`
	}
	for _, name := range slices.Sorted(maps.Keys(c.SecuritySchemes)) {
		var scheme struct {
			Flows   flows `json:"flows"`
			Wrapped struct {
				Flows flows `json:"flows"`
			} `json:"oauth2SecurityScheme"`
		}
		_ = unmarshal(c.SecuritySchemes[name], &scheme) // a scheme of another shape names none
		if found := cmp.Or(scheme.Wrapped.Flows.ClientCredentials.TokenURL, scheme.Flows.ClientCredentials.TokenURL); found != "" {
			return found
		}
	}
	return ""
}
