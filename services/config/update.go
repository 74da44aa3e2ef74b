package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/configedit"
	"github.com/parley-agents/parley/pkg/configfile"
	"github.com/parley-agents/parley/pkg/document"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
)

// Each edit reads the whole file again.
const maxEdits = 64

func (s *Service) UpdateAgent(ctx context.Context, req *configv1.UpdateAgentRequest) (*configv1.UpdateAgentResponse, error) {
	cfg, err := s.updateAgent(ctx, req.GetCaller(), req.GetName(), req.GetEdits())
	if err != nil {
		return nil, err
	}
	return &configv1.UpdateAgentResponse{Revision: cfg.Revision}, nil
}

func (s *Service) updateAgent(ctx context.Context, by *callerv1.Caller, name string, edits []*configv1.Edit) (*config.Config, error) {
	return s.editAgent(ctx, by, describe(edits), name, func(d *draft) error {
		before, problems := configfile.Agent(name, d.original.data)
		if err := cmp.Or(s.requireAgent(name, d), d.update(configedit.StateOf(before), problems, edits)); err != nil {
			return err
		}
		if after, _ := configfile.Agent(name, d.data()); undescribed(after) && !undescribed(before) {
			return invalid(errors.New("external_access.description: is missing; outside callers choose a published agent by it"))
		}
		return nil
	})
}

func undescribed(a *config.Agent) bool {
	return (a.ExternalAccess.MCP || a.ExternalAccess.A2A) && strings.TrimSpace(a.ExternalAccess.Description) == ""
}

func (s *Service) UpdateDeployment(ctx context.Context, req *configv1.UpdateDeploymentRequest) (*configv1.UpdateDeploymentResponse, error) {
	cfg, err := s.editDeployment(ctx, req.GetCaller(), describe(req.GetEdits()), func(d *draft) error {
		before, problems := configfile.Deployment(d.original.data)
		return d.update(configedit.StateOf(&before), problems, req.GetEdits())
	})
	if err != nil {
		return nil, err
	}
	return &configv1.UpdateDeploymentResponse{Revision: cfg.Revision}, nil
}

// describe names the keys for the audit trail, and none of their values.
func describe(edits []*configv1.Edit) string {
	var parts []string
	for _, edit := range edits {
		verb := "set "
		if len(edit.GetJson()) == 0 {
			verb = "remove "
		}
		parts = append(parts, verb+keyOf(edit))
	}
	return strings.Join(parts, ", ")
}

func keyOf(edit *configv1.Edit) string {
	return fmt.Sprintf("%.200s", strings.Join(edit.GetPath(), "."))
}

// update makes the edits in a draft of the file that was read as before, with these problems.
func (d *draft) update(before configedit.State, problems configfile.Problems, edits []*configv1.Edit) error {
	if problems.Broken() {
		return brokenFile(d.path, problems)
	}
	if len(edits) > maxEdits {
		return invalid(fmt.Errorf("change at most %d keys at once", maxEdits))
	}
	for _, edit := range edits {
		value, err := valueOf(edit)
		if err != nil {
			return invalid(fmt.Errorf("%s: %w", cmp.Or(keyOf(edit), "an edit"), err))
		}
		last := d.doc
		d.setThroughList(before, edit.GetPath(), value)
		if d.doc != last && edit.GetWas() != "" && edit.GetWas() != before.Mark(edit.GetPath()...) {
			return status.Errorf(codes.Aborted, "%s: someone else has changed it in the meantime, so nothing was saved", keyOf(edit))
		}
	}
	return d.err
}

func valueOf(edit *configv1.Edit) (*document.Node, error) {
	const maxPath = 8
	switch path := edit.GetPath(); {
	case len(path) == 0 || len(path) > maxPath || slices.Contains(path, ""):
		return nil, fmt.Errorf("needs a path of 1 to %d keys", maxPath)
	case len(edit.GetJson()) > configfile.MaxSize:
		return nil, fmt.Errorf("is larger than the %d MiB that a file may hold", configfile.MaxSize>>20)
	case len(edit.GetJson()) == 0:
		return nil, nil
	}
	doc, err := document.Parse(document.JSONC, edit.GetJson())
	if err != nil {
		return nil, err
	}
	return doc.Root, nil
}

// setThroughList is set for a path that may go on inside a list. The state knows
// which keys hold lists, even those that the file leaves out.
func (d *draft) setThroughList(state configedit.State, path []string, value *document.Node) {
	for i := 1; i < len(path); i++ {
		if !state.Value(path[:i]...).Is(document.List) {
			continue
		}
		list := &document.Node{Kind: document.List, Children: d.doc.Root.Get(path[:i]...).Items()}
		if changed := configedit.With(list, path[i:], value); !changed.Equal(list) {
			d.set(changed, path[:i]...)
		}
		return
	}
	d.set(value, path...)
}
