package model

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

type ollamaModel struct {
	Name         string   `json:"name"`
	Capabilities []string `json:"capabilities"`
	Details      struct {
		Family string `json:"family"`
	} `json:"details"`
}

// installedModel is the newest model in Ollama that calls tools, or failing
// that the newest that chats. Older servers do not list capabilities.
func installedModel(ctx context.Context, p provider, s Secrets) (string, error) {
	e, err := p.endpoint(ctx, "", s)
	if err != nil {
		return "", err
	}
	e.Name = Ollama
	installed, err := listInstalled(ctx, e)
	if err != nil {
		return "", e.blame(err)
	}
	installed = slices.DeleteFunc(installed, func(m ollamaModel) bool {
		return slices.Contains(m.Capabilities, "embedding") || strings.Contains(m.Name, "embed") || strings.Contains(m.Details.Family, "bert")
	})
	if len(installed) == 0 {
		return "", errorf("Ollama has no chat model installed; get one that calls tools, as with `ollama pull qwen3`")
	}
	best := slices.IndexFunc(installed, func(m ollamaModel) bool { return slices.Contains(m.Capabilities, "tools") })
	return installed[max(best, 0)].Name, nil
}

func listInstalled(ctx context.Context, e Endpoint) ([]ollamaModel, error) {
	u, err := url.Parse(e.BaseURL)
	if err != nil {
		return nil, err
	}
	u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/v1") + "/api/tags"
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, err
	}
	bearer(req.Header, e.Key)
	resp, err := (&http.Client{Timeout: 5 * time.Second, CheckRedirect: noRedirect}).Do(req)
	if err != nil {
		return nil, e.unreachable(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, e.refused(resp)
	}
	var list struct {
		Models []ollamaModel `json:"models"`
	}
	if err := json.UnmarshalRead(io.LimitReader(resp.Body, maxReply), &list); err != nil {
		return nil, errorf("did not list its models (%v); check OLLAMA_HOST, or name a model with `parley models use ollama:MODEL`", err)
	}
	return list.Models, nil
}
