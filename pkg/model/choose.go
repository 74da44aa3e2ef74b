package model

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/parley-agents/parley/pkg/config"
)

// Choice is the model that a turn uses.
type Choice struct {
	// Name is provider:model, or "offline".
	Name string
	// Reason is a clause that can follow "because".
	Reason string
	// Automatic means that no model is configured, so the keys at hand decided.
	Automatic bool
}

// Choose picks the agent's model, else the deployment's, else that of the first
// built-in provider with a key, else offline. A configured model is chosen
// whether or not it has a key, which Resolve finds out. With an error, the
// Choice still holds what was settled.
func Choose(ctx context.Context, models config.Models, agentModel string, s Secrets) (choice Choice, err error) {
	switch {
	case agentModel != "":
		choice = Choice{Name: agentModel, Reason: "the agent's file names it"}
	case models.Default != "":
		choice = Choice{Name: models.Default, Reason: "models.default in config.yaml names it"}
	default:
		if choice, err = chooseByKeys(ctx, models, s); err != nil {
			return choice, err
		}
	}
	p, id, err := identify(ctx, models, choice.Name, s)
	if err == nil {
		choice.Name = p.qualify(id)
	}
	return choice, err
}

func chooseByKeys(ctx context.Context, models config.Models, s Secrets) (Choice, error) {
	for _, p := range known(models) {
		if p.keyName == "" {
			continue
		}
		c, err := p.credential(ctx, s)
		switch {
		case err != nil:
			return Choice{}, err
		case c.source == KeyInConfig:
			return Choice{p.name, "config.yaml sets up " + p.name, true}, nil
		case c.source != KeyMissing:
			return Choice{p.name, fmt.Sprintf("%s is in the %s", c.name, c.source), true}, nil
		}
	}
	return Choice{Offline, "no model is configured and no provider's key was found", true}, nil
}

// identify splits provider:model, and fills in the model of a bare provider.
func identify(ctx context.Context, models config.Models, name string, s Secrets) (p provider, id string, err error) {
	name, id, _ = strings.Cut(name, ":")
	if p, err = find(models, strings.TrimSpace(name)); err != nil {
		return p, "", err
	}
	switch id = cmp.Or(strings.TrimSpace(id), p.model); {
	case id != "" || p.name == Offline:
	case p.name == Ollama:
		id, err = installedModel(ctx, p, s)
	default:
		err = errorf("the provider %s has no default model; name one, as in `parley models use %[1]s:MODEL`", p.name)
	}
	return p, id, err
}

func (p provider) qualify(id string) string {
	if p.name == Offline {
		return Offline
	}
	return p.name + ":" + id
}
