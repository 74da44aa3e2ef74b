package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
)

func modelsCommand() *cobra.Command {
	return group("models", "See and choose the language model", modelsListCommand(), modelsLoginCommand(), modelsUseCommand())
}

type providerRow struct {
	Name         string `json:"name"`
	API          string `json:"api"`
	DefaultModel string `json:"default_model"`
	KeyName      string `json:"key_name"`
	KeySource    string `json:"key_source"`
	InUse        bool   `json:"in_use"`
	// Model, Reason and Error are those of the provider in use.
	Model  string `json:"model,omitempty"`
	Reason string `json:"reason,omitempty"`
	Error  string `json:"error,omitempty"`
}

func modelsListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the providers, and say which model is in use", Args: exactly(0)}
	asJSON := jsonFlag(cmd)
	agent := cmd.Flags().String("agent", "", "report this agent's model")
	cmd.RunE = withStack(func(ctx context.Context, s *stack, _ []string) error {
		models, err := s.models(ctx, *agent)
		if err != nil {
			return err
		}
		err = listing[providerRow]{
			columns: []string{"PROVIDER", "API", "KEY", "DEFAULT MODEL", "IN USE"},
			cells: func(r providerRow) []string {
				key := r.KeySource
				if r.KeyName != "" {
					key += " (" + r.KeyName + ")"
				}
				return []string{r.Name, r.API, key, cmp.Or(r.DefaultModel, "-"), r.Model}
			},
		}.print(providerRows(models), *asJSON)
		sayModel(models)
		nameShellKeys(shellKeys(models))
		return err
	})
	return cmd
}

func providerRows(models *runtimev1.ListModelsResponse) []providerRow {
	var rows []providerRow
	for _, p := range models.GetProviders() {
		row := providerRow{Name: p.GetName(), API: p.GetApi(), DefaultModel: p.GetDefaultModel(), KeyName: p.GetKeyName(), KeySource: p.GetKeySource()}
		if row.InUse = row.Name == providerOf(models.GetModel()); row.InUse {
			row.Model, row.Reason, row.Error = models.GetModel(), models.GetReason(), models.GetError()
		}
		rows = append(rows, row)
	}
	return rows
}

func modelsUseCommand() *cobra.Command {
	return &cobra.Command{
		Use: "use MODEL", Short: "Set the default model, as provider:model or a provider alone", Args: exactly(1),
		RunE: withStack(func(ctx context.Context, s *stack, args []string) error {
			name, id, _ := strings.Cut(strings.TrimSpace(args[0]), ":")
			p, err := s.provider(ctx, name)
			if err != nil {
				return fmt.Errorf("%w. A model is written provider:model", err)
			}
			if id != "" {
				id = ":" + id
			}
			if _, err := configv1.NewConfigServiceClient(s).SetDefaultModel(ctx, &configv1.SetDefaultModelRequest{Model: p.GetName() + id}); err != nil {
				return err
			}
			_, err = s.reportModel(ctx, "")
			return err
		}),
	}
}

func (s *stack) models(ctx context.Context, agent string) (*runtimev1.ListModelsResponse, error) {
	return runtimev1.NewRuntimeServiceClient(s).ListModels(ctx, &runtimev1.ListModelsRequest{Agent: agent})
}

// provider finds one by name, in any case.
func (s *stack) provider(ctx context.Context, name string) (*runtimev1.Provider, error) {
	models, err := s.models(ctx, "")
	if err != nil {
		return nil, err
	}
	var names []string
	for _, p := range models.GetProviders() {
		names = append(names, p.GetName())
	}
	i := slices.Index(names, name)
	if i < 0 {
		i = slices.Index(names, strings.ToLower(name))
	}
	if i < 0 {
		// The name is not repeated: it may be a key, typed in the wrong place.
		return nil, errors.New("there is no such provider; pick one of " + strings.Join(names, ", ") + ", or add it to models.providers in config.yaml")
	}
	return models.GetProviders()[i], nil
}

// reportModel says which model is in use after a change.
func (s *stack) reportModel(ctx context.Context, agent string) (*runtimev1.ListModelsResponse, error) {
	if err := s.refresh(ctx); err != nil {
		return nil, err
	}
	models, err := s.models(ctx, agent)
	if err == nil {
		sayModel(models)
	}
	return models, err
}

func sayModel(models *runtimev1.ListModelsResponse) {
	switch name := models.GetModel(); name {
	case "":
	case "offline":
		note("Using offline, which is not a language model, because %s. `parley models login PROVIDER` adds a key.", models.GetReason())
	default:
		note("Using %s, because %s.", name, models.GetReason())
	}
	if models.GetError() != "" {
		note("warning: %s", models.GetError())
	}
}

func providerOf(model string) string {
	name, _, _ := strings.Cut(model, ":")
	return name
}
