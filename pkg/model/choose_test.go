package model_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/config"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/model"
	"github.com/parley-agents/parley/pkg/secret"
)

type values = map[string]string

type vault struct {
	vaultv1.VaultServiceClient
	values values
	err    error
}

func (v vault) Read(_ context.Context, req *vaultv1.ReadRequest, _ ...grpc.CallOption) (*vaultv1.ReadResponse, error) {
	if value, ok := v.values[req.GetName()]; ok || v.err != nil {
		return &vaultv1.ReadResponse{Value: []byte(value)}, v.err
	}
	return nil, status.Error(codes.NotFound, "no such secret")
}

func secrets(t *testing.T, inVault, environment values) *secret.Resolver {
	for _, name := range append(model.KeyNames(config.Models{}), "ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "GOOGLE_GEMINI_BASE_URL") {
		t.Setenv(name, environment[name])
	}
	return secret.NewResolver(vault{values: inVault}, &secret.Mask{})
}

func providers(name string, p config.Provider) config.Models {
	return config.Models{Providers: map[string]config.Provider{name: p}}
}

func TestChoose(t *testing.T) {
	for _, test := range []struct {
		models      config.Models
		agent       string
		vault, env  values
		want, cause string
	}{
		{want: "offline true", cause: "no provider's key"},
		{env: values{"OPENAI_API_KEY": " \n"}, want: "offline true"},
		{env: values{"GEMINI_API_KEY": "k"}, want: "gemini:gemini-flash-latest true", cause: "GEMINI_API_KEY is in the environment"},
		{vault: values{"OPENAI_API_KEY": "k"}, env: values{"GEMINI_API_KEY": "k"}, want: "openai:gpt-6.2-sol true", cause: "in the vault"},
		{models: providers("anthropic", config.Provider{APIKey: "k"}), want: "anthropic:claude-sonnet-5-5 true", cause: "config.yaml"},
		{models: config.Models{Default: "anthropic"}, env: values{"OPENAI_API_KEY": "k"}, want: "anthropic:claude-sonnet-5-5 false", cause: "models.default"},
		{models: config.Models{Default: "anthropic"}, agent: "ollama:qwen3:8b", want: "ollama:qwen3:8b false", cause: "agent"},
	} {
		choice, err := model.Choose(t.Context(), test.models, test.agent, secrets(t, test.vault, test.env))
		equal(t, "error", err, nil)
		equal(t, "choice", fmt.Sprint(choice.Name, " ", choice.Automatic), test.want)
		contains(t, choice.Reason, test.cause)
	}
}

func TestResolve(t *testing.T) {
	keys := values{"ANTHROPIC_API_KEY": "env-a\n", "OPENAI_API_KEY": "env-o"}
	for _, test := range []struct {
		name       string
		set        config.Provider
		vault, env values
		want       string
	}{
		{name: "anthropic", env: keys, want: "anthropic https://api.anthropic.com env-a"},
		{name: "openai", env: keys, vault: values{"OPENAI_API_KEY": "vault-o"}, want: "openai-responses https://api.openai.com/v1 vault-o"},
		{name: "openai", env: values{"OPENAI_API_KEY": "k", "OPENAI_BASE_URL": "localhost:8080/v1"}, want: "openai-chat http://localhost:8080/v1 k"},
		{name: "gemini", env: values{"GEMINI_API_KEY": "k", "GOOGLE_GEMINI_BASE_URL": "proxy.example"}, want: "gemini https://proxy.example k"},
		{name: "openai", set: config.Provider{API: "openai-responses", BaseURL: "http://b"}, env: keys, want: "openai-responses http://b env-o"},
		{name: "mine", set: config.Provider{API: "anthropic", BaseURL: "http://b"}, env: keys, want: "anthropic http://b "},
		{name: "mine", set: config.Provider{BaseURL: "http://b", APIKey: "${vault:K}"}, vault: values{"K": "k"}, want: "openai-chat http://b k"},
		{name: "mine", set: config.Provider{BaseURL: "http://b", APIKey: "${vault:K}"}, env: keys, want: "K is not set; add it with `parley models login mine`"},
		{name: "mine", set: config.Provider{API: "anthropic"}, env: keys, want: "set its base_url"},
		{name: "gemini", env: keys, want: "GEMINI_API_KEY is not set; add it with `parley models login gemini`"},
		{name: "gemini", vault: values{"GEMINI_API_KEY": "a\nb"}, want: "line break"},
	} {
		e, err := model.Resolve(t.Context(), providers(test.name, test.set), test.name+":m", secrets(t, test.vault, test.env))
		if err != nil {
			contains(t, modelError(t, err).Error(), test.want)
		} else {
			equal(t, test.name, strings.Join([]string{e.API, e.BaseURL, e.Key}, " "), test.want)
		}
	}
	_, err := model.Resolve(t.Context(), config.Models{}, "gpt-6", secrets(t, nil, keys))
	contains(t, modelError(t, err).Error(), "provider:model", "anthropic, openai, gemini, ollama, offline")
}

func TestOllamaHostAsPeopleWriteIt(t *testing.T) {
	for host, want := range (values{
		"": "http://127.0.0.1:11434", "0.0.0.0": "http://127.0.0.1:11434", ":8080": "http://127.0.0.1:8080", "[::]:11434": "http://127.0.0.1:11434",
		"::1": "http://[::1]:11434", "gpu-box": "http://gpu-box:11434", `"gpu-box:80"`: "http://gpu-box:80", "https://gpu.example/": "https://gpu.example",
		"https://gpu.example/ollama": "https://gpu.example/ollama", "http://gpu-box:11434/v1/": "http://gpu-box:11434",
	}) {
		e, err := model.Resolve(t.Context(), config.Models{}, "ollama:m", secrets(t, nil, values{"OLLAMA_HOST": host}))
		equal(t, host, fmt.Sprint(e.BaseURL, e.Key, err), want+"/v1<nil>")
	}
}

func TestOllamaIsAskedWhatIsInstalled(t *testing.T) {
	for installed, want := range (values{
		`{"name":"nomic-embed-text"},{"name":"a:1b"},{"name":"b"}`:  "ollama:a:1b <nil>",
		`{"name":"a"},{"name":"b","capabilities":["chat","tools"]}`: "ollama:b <nil>",
		``: "`ollama pull",
	}) {
		s := secrets(t, nil, values{"OLLAMA_HOST": strings.TrimPrefix(canned(t, 200, `{"models":[`+installed+`]}`), "http://")})
		choice, err := model.Choose(t.Context(), config.Models{}, "", s)
		contains(t, fmt.Sprint(choice.Name, " ", err), want)
	}
}

func TestKeysFromTheEnvironmentAreMasked(t *testing.T) {
	s := secrets(t, nil, values{"OPENAI_API_KEY": "sk-from-env"})
	_, err := model.Resolve(t.Context(), config.Models{}, "openai", s)
	equal(t, "error", err, nil)
	equal(t, "text", s.Mask.Text("sk-from-env"), secret.Masked)
}

func TestAVaultThatIsDownIsNoReasonToGoOffline(t *testing.T) {
	s := secret.NewResolver(vault{err: status.Error(codes.Unavailable, "down")}, &secret.Mask{})
	_, err := model.Choose(t.Context(), config.Models{}, "", s)
	equal(t, "code", status.Code(err), codes.Unavailable)
}

func TestProvidersAndTheirKeys(t *testing.T) {
	models := providers("mine", config.Provider{BaseURL: "${vault:URL}", APIKey: "${vault:K}"})
	list, err := model.Providers(t.Context(), models, secrets(t, values{"OPENAI_API_KEY": "k"}, values{"GEMINI_API_KEY": "k"}))
	equal(t, "error", err, nil)
	var got string
	for _, p := range list {
		got += fmt.Sprintf("%s:%s:%s ", p.GetName(), p.GetKeyName(), p.GetKeySource())
	}
	equal(t, "providers", got, "anthropic:ANTHROPIC_API_KEY:missing openai:OPENAI_API_KEY:vault gemini:GEMINI_API_KEY:environment "+
		"ollama:OLLAMA_HOST:missing offline::none needed mine:K:missing ")
	equal(t, "names", fmt.Sprint(model.KeyNames(models)), "[ANTHROPIC_API_KEY GEMINI_API_KEY K OLLAMA_HOST OPENAI_API_KEY URL]")
}
