package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/parley-agents/parley/pkg/config"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/model"
)

func modelsLoginCommand() *cobra.Command {
	return &cobra.Command{
		Use: "login PROVIDER", Short: "Put a provider's key in the vault", Args: exactly(1),
		Long: "Put a provider's key in the vault; for ollama, its address.\n\n" +
			"The key comes from standard input or a hidden prompt. One that is exported in this shell is offered,\n" +
			"and is taken when standard input is empty.",
		RunE: withStack(func(ctx context.Context, s *stack, args []string) error { return s.login(ctx, args[0]) }),
	}
}

func (s *stack) login(ctx context.Context, name string) error {
	p, err := s.provider(ctx, name)
	if err != nil {
		return err
	}
	if p.GetName() == model.Offline {
		return errors.New("offline needs no key; choose it with `parley models use offline`")
	}
	if p.GetKeyName() == "" {
		return fmt.Errorf("%s takes no key from the vault; in config.yaml, give it api_key: \"${vault:NAME}\" and log in again", p.GetName())
	}
	key, err := readKey(ctx, p)
	if err != nil {
		return err
	}
	if err := s.storeKey(ctx, p, key); err != nil {
		return err
	}
	models, err := s.reportModel(ctx, "")
	if err == nil && providerOf(models.GetModel()) != p.GetName() {
		if name = p.GetName(); p.GetDefaultModel() == "" && name != model.Ollama {
			name += ":MODEL"
		}
		note("To switch, run `parley models use %s`.", name)
	}
	return err
}

func readKey(ctx context.Context, p *runtimev1.Provider) (string, error) {
	exported := exportedKey(p)
	if exported != "" && canAsk() && agrees(ctx, p.GetKeyName()+" is exported in this shell. Put it in the vault?", true) {
		return exported, nil
	}
	if err := ctx.Err(); err != nil {
		return "", err
	}
	prompt, usual := fmt.Sprintf("Key for %s: ", p.GetName()), ""
	if p.GetKeyName() == "OLLAMA_HOST" {
		usual = "127.0.0.1:11434"
		prompt = "Ollama's address (Enter for " + usual + "): "
	}
	typed, err := readSecret(prompt)
	switch key := string(bytes.TrimSpace(bytes.TrimPrefix(typed, []byte("\uFEFF")))); {
	case err != nil:
		return "", err
	case strings.ContainsFunc(key, unicode.IsSpace):
		return "", fmt.Errorf("that has spaces or several lines, so it is not a key; give `parley models login %s` the key alone", p.GetName())
	case key != "":
		return key, nil
	case exported != "" && !canAsk():
		note("Standard input is empty, so %s is taken from this shell.", p.GetKeyName())
		return exported, nil
	case usual != "":
		return usual, nil
	}
	return "", fmt.Errorf("no key was given; paste it at the prompt, or pipe it into `parley models login %s`", p.GetName())
}

func (s *stack) storeKey(ctx context.Context, p *runtimev1.Provider, key string) error {
	_, err := vaultv1.NewVaultServiceClient(s).Set(ctx, &vaultv1.SetRequest{Name: p.GetKeyName(), Value: []byte(key)})
	if err == nil {
		note("Saved %s in the vault.", p.GetKeyName())
	}
	return err
}

// explainModel says which model was chosen when none is configured, and offers
// a key that this shell has and the stack lacks.
func (s *stack) explainModel(ctx context.Context, agent string) error {
	models, err := s.models(ctx, agent)
	if err != nil {
		return err
	}
	keys := slices.DeleteFunc(shellKeys(models), func(p *runtimev1.Provider) bool {
		return !models.GetAutomatic() && p.GetName() != providerOf(models.GetModel())
	})
	// A key is worth a question only if there is no working model without it.
	stuck := !models.GetAutomatic() || models.GetModel() == model.Offline
	if len(keys) > 0 && stuck && canAsk() &&
		agrees(ctx, keys[0].GetKeyName()+" is exported in this shell, but Parley was started without it. Put it in the vault?", true) {
		if err = s.storeKey(ctx, keys[0], exportedKey(keys[0])); err == nil {
			_, err = s.reportModel(ctx, agent)
		}
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if models.GetAutomatic() {
		sayModel(models)
	}
	nameShellKeys(keys)
	return nil
}

// exportedKey is this shell's value for a provider's key. The stack names the
// variable, so only the built-in providers' are ever read.
func exportedKey(p *runtimev1.Provider) string {
	if !slices.Contains(model.KeyNames(config.Models{}), p.GetKeyName()) {
		return ""
	}
	return strings.TrimSpace(os.Getenv(p.GetKeyName()))
}

// shellKeys lists the providers whose key this shell has and the stack lacks.
func shellKeys(models *runtimev1.ListModelsResponse) []*runtimev1.Provider {
	return slices.DeleteFunc(slices.Clone(models.GetProviders()), func(p *runtimev1.Provider) bool {
		return p.GetKeySource() != model.KeyMissing || exportedKey(p) == ""
	})
}

func nameShellKeys(providers []*runtimev1.Provider) {
	for _, p := range providers {
		note("%s is exported in this shell, but Parley was started without it. `parley models login %s` adds it.", p.GetKeyName(), p.GetName())
	}
}

// canAsk reports whether a person sees standard error and can answer: standard
// input is a terminal, and this command is not a background job.
func canAsk() bool {
	foreground, err := unix.IoctlGetInt(int(os.Stdin.Fd()), unix.TIOCGPGRP)
	return err == nil && foreground == unix.Getpgrp() && term.IsTerminal(int(os.Stderr.Fd()))
}
