package config

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/configfile"
	"github.com/parley-agents/parley/pkg/document"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
)

func (s *Service) SetDoor(ctx context.Context, req *configv1.SetDoorRequest) (*configv1.SetDoorResponse, error) {
	door := req.GetDoor()
	if err := configfile.CheckDoor(door); err != nil {
		return nil, invalid(err)
	}
	what := "close the door " + door
	if req.GetOpen() {
		what = "open the door " + door
	}
	cfg, err := s.setDeployment(ctx, req.GetCaller(), what, document.Flag(req.GetOpen()), "external_access", door, "enabled")
	if err != nil {
		return nil, err
	}
	published := slices.DeleteFunc(slices.Sorted(maps.Keys(cfg.Agents)), func(name string) bool { return cfg.Published(door, name) == nil })
	return &configv1.SetDoorResponse{Agents: published}, nil
}

func (s *Service) SetDefaultModel(ctx context.Context, req *configv1.SetDefaultModelRequest) (*configv1.SetDefaultModelResponse, error) {
	if req.GetModel() == "" {
		return nil, invalid(errors.New("name a model, as provider:model"))
	}
	_, err := s.setDeployment(ctx, req.GetCaller(), "set the default model", document.Text(req.GetModel()), "models", "default")
	return &configv1.SetDefaultModelResponse{}, err
}

func (s *Service) setDeployment(ctx context.Context, by *callerv1.Caller, what string, value *document.Node, path ...string) (*config.Config, error) {
	return s.editDeployment(ctx, by, what, func(d *draft) error {
		d.set(value, path...)
		return nil
	})
}

func (s *Service) editDeployment(ctx context.Context, by *callerv1.Caller, what string, change func(*draft) error) (*config.Config, error) {
	return s.edit(ctx, func() error {
		d, err := openDraft(s.deps.Home.Path(deploymentName), document.YAML)
		if err != nil {
			return err
		}
		if err := change(d); err != nil {
			return err
		}
		if err := d.check(func(data []byte) configfile.Problems {
			_, problems := configfile.Deployment(data)
			return problems
		}); err != nil {
			return err
		}
		return s.save(ctx, by, what, d)
	})
}
