package chat

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	"github.com/parley-agents/parley/pkg/model"
)

func (s *session) startOver(ctx context.Context) {
	s.farewell()
	s.Thread, s.stored = newThread("chat"), false
	s.greet(ctx)
}

func (s *session) switchAgent(ctx context.Context, name string) error {
	resp, err := configv1.NewConfigServiceClient(s.Stack).ListAgents(ctx, &configv1.ListAgentsRequest{})
	var entries []entry
	for _, agent := range resp.GetAgents() {
		if agent.GetName() == name {
			s.Agent, s.model = name, ""
			s.startOver(ctx)
			_, err := s.tools(ctx)
			return err
		}
		entries = append(entries, entry{agent.GetName(), agent.GetDescription()})
	}
	if s.list(entries); err == nil && name != "" {
		return fmt.Errorf("there is no agent %q; choose one of these", name)
	}
	return err
}

func (s *session) switchModel(ctx context.Context, name string) error {
	models, err := s.runtime.ListModels(ctx, &runtimev1.ListModelsRequest{Agent: s.Agent})
	if err != nil {
		return err
	}
	switch name {
	case "":
		var entries []entry
		for _, p := range models.GetProviders() {
			entries = append(entries, entry{strings.TrimSuffix(p.GetName()+":"+p.GetDefaultModel(), ":"), "key: " + p.GetKeySource()})
		}
		s.list(entries)
	case "default":
		s.model = ""
	default:
		if name, err = usableModel(name, models.GetProviders()); err != nil {
			return err
		}
		s.model = name
	}
	s.relabel(models)
	s.note("This chat uses %s.", cmp.Or(s.model, models.GetModel()))
	return nil
}

func usableModel(name string, providers []*runtimev1.Provider) (string, error) {
	provider, chosen, _ := strings.Cut(name, ":")
	i := slices.IndexFunc(providers, func(p *runtimev1.Provider) bool { return p.GetName() == provider })
	switch {
	case i < 0:
		return "", fmt.Errorf("there is no provider %q; write provider:model, and see /model for the providers", provider)
	case providers[i].GetKeySource() == model.KeyMissing:
		return "", fmt.Errorf("%s has no key; `parley models login %[1]s` adds one", provider)
	case provider == model.Offline || chosen != "":
		return name, nil
	case providers[i].GetDefaultModel() == "":
		return "", fmt.Errorf("name the model too, as in %s:MODEL", provider)
	}
	return provider + ":" + providers[i].GetDefaultModel(), nil
}
