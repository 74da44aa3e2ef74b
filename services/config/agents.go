package config

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/configfile"
	"github.com/parley-agents/parley/pkg/document"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
)

func (s *Service) ListAgents(ctx context.Context, _ *configv1.ListAgentsRequest) (*configv1.ListAgentsResponse, error) {
	cfg, err := s.fresh(ctx)
	if err != nil {
		return nil, err
	}
	resp := &configv1.ListAgentsResponse{}
	for _, name := range slices.Sorted(maps.Keys(cfg.Agents)) {
		resp.Agents = append(resp.Agents, outline(cfg, name))
	}
	return resp, nil
}

func outline(cfg *config.Config, name string) *configv1.Agent {
	a := cmp.Or(cfg.Agents[name], &config.Agent{}) // its file may have gone since the edit
	out := &configv1.Agent{
		Name: name, Description: cmp.Or(a.Description, a.ExternalAccess.Description), Model: a.Model,
		Profile: string(a.Security.Profile), OutsideTools: a.ExternalAccess.Tools,
	}
	if a.ExternalAccess.MCP {
		out.Doors = append(out.Doors, "mcp")
	}
	if a.ExternalAccess.A2A {
		out.Doors = append(out.Doors, "a2a")
	}
	out.ClosedDoors = slices.DeleteFunc(slices.Clone(out.GetDoors()), func(door string) bool { return cfg.Published(door, name) != nil })
	return out
}

func (s *Service) AddAgent(ctx context.Context, req *configv1.AddAgentRequest) (*configv1.AddAgentResponse, error) {
	_, err := s.editAgent(ctx, req.GetCaller(), "add the agent", req.GetName(), func(d *draft) error {
		if !d.original.missing {
			return status.Errorf(codes.AlreadyExists, "the agent %s exists already; its file is %s", req.GetName(), d.path)
		}
		if s.wasRemoved(req.GetName()) && !req.GetInherit() {
			return status.Errorf(codes.FailedPrecondition, "a removed agent was called %s, and a new one would have its threads, workspace, "+
				"saved rules, members and tokens; choose another name, or say that it is to inherit them (--inherit)", req.GetName())
		}
		d.set(document.Text(req.GetDescription()), "description")
		if req.GetModel() != "" {
			d.set(document.Text(req.GetModel()), "model")
		}
		d.set(document.Text(""), "system_prompt")
		return nil
	})
	return &configv1.AddAgentResponse{File: agentPath(s.deps.Home, req.GetName())}, err
}

func (s *Service) PublishAgent(ctx context.Context, req *configv1.PublishAgentRequest) (*configv1.PublishAgentResponse, error) {
	if len(req.GetDoors()) == 0 {
		return nil, invalid(errors.New("name a door: mcp or a2a"))
	}
	what := "publish at " + strings.Join(req.GetDoors(), " and ")
	cfg, err := s.editAgent(ctx, req.GetCaller(), what, req.GetName(), func(d *draft) error {
		return cmp.Or(s.requireAgent(req.GetName(), d), publishIn(d, req))
	})
	if err != nil {
		return nil, err
	}
	return &configv1.PublishAgentResponse{Agent: outline(cfg, req.GetName())}, nil
}

func publishIn(d *draft, req *configv1.PublishAgentRequest) error {
	for _, door := range req.GetDoors() {
		if err := configfile.CheckDoor(door); err != nil {
			return invalid(err)
		}
		d.set(document.Flag(true), "external_access", door)
	}
	if req.GetDescription() != "" {
		d.set(document.Text(req.GetDescription()), "external_access", "description")
	}
	if len(req.GetTools()) > 0 {
		d.set(document.Texts(req.GetTools()), "external_access", "tools")
	}
	if d.err == nil && strings.TrimSpace(d.doc.Root.Get("external_access", "description").Value()) == "" {
		return invalid(errors.New("outside callers choose an agent by its description; give one with --description"))
	}
	return nil
}

func (s *Service) UnpublishAgent(ctx context.Context, req *configv1.UnpublishAgentRequest) (*configv1.UnpublishAgentResponse, error) {
	_, err := s.editAgent(ctx, req.GetCaller(), "unpublish", req.GetName(), func(d *draft) error {
		for _, door := range []string{"mcp", "a2a"} {
			if d.doc.Root.Get("external_access", door) != nil {
				d.set(document.Flag(false), "external_access", door)
			}
		}
		return s.requireAgent(req.GetName(), d)
	})
	return &configv1.UnpublishAgentResponse{}, err
}

func (s *Service) requireAgent(name string, d *draft) error {
	if !d.original.missing || name == config.DefaultAgent {
		return nil
	}
	return notFound("agent", name, slices.Sorted(maps.Keys(s.current.Agents)), "`parley agents add "+name+"` makes one")
}

func (s *Service) editAgent(ctx context.Context, by *callerv1.Caller, what, name string, change func(*draft) error) (*config.Config, error) {
	if err := configfile.CheckAgentName(name); err != nil {
		return nil, invalid(err)
	}
	return s.edit(ctx, func() error {
		d, err := openDraft(agentPath(s.deps.Home, name), document.JSON5)
		if err != nil {
			return err
		}
		if err := change(d); err != nil {
			return err
		}
		if err := d.check(func(data []byte) configfile.Problems {
			_, problems := configfile.Agent(name, data)
			return problems
		}); err != nil {
			return err
		}
		return s.save(ctx, by, what, d)
	})
}
