package config

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/configfile"
	"github.com/parley-agents/parley/pkg/document"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
)

// serverDraft is an mcp.json that is being edited. Faulty entries do not keep it from that.
type serverDraft struct {
	*draft
	configfile.ServerFile
	project   string
	workspace configfile.Workspace
}

func (s *Service) openServers(project string) (*serverDraft, error) {
	path, workspace := s.deps.Home.Path(serversName), configfile.GlobalWorkspace(s.deps.Home)
	if project != "" {
		if err := s.checkProject(project); err != nil {
			return nil, err
		}
		path, workspace = configfile.ProjectFile(project), configfile.Workspace{Folder: project}
	}
	d, err := openDraft(path, document.JSONC)
	if err != nil {
		return nil, err
	}
	read, problems := configfile.Servers(d.original.data, workspace)
	if read.Unreadable {
		return nil, brokenFile(path, problems)
	}
	return &serverDraft{d, read, project, workspace}, nil
}

// section is the key under which the file keeps the entry at path, or "".
func (d *serverDraft) section(path ...string) string {
	for _, section := range configfile.ServerSections() {
		if d.doc.Root.Get(section).Get(path...) != nil {
			return section
		}
	}
	return ""
}

// add leaves the draft unchanged if it has this very server.
func (d *serverDraft) add(name string, entry []byte) error {
	doc, err := document.Parse(document.JSONC, entry)
	if err != nil {
		return invalid(fmt.Errorf("the server's entry: %w", err))
	}
	doc.Root.Key = name
	if _, problems := configfile.Server(doc.Root, configfile.Workspace{}); problems.Broken() {
		return invalid(problems.Errors()[0])
	}
	old, taken := d.Servers[name]
	if !taken && !slices.Contains(d.Faulty, name) {
		d.set(doc.Root, cmp.Or(d.section(), configfile.ServerSections()[0]), name)
		return d.err
	}
	if server, _ := configfile.Server(doc.Root, d.workspace); !taken || !config.Equal(old, server) {
		return status.Errorf(codes.AlreadyExists, "%s has a different server called %q; remove that one, or choose another name", d.path, name)
	}
	return nil
}

func (s *Service) AddServer(ctx context.Context, req *configv1.AddServerRequest) (*configv1.AddServerResponse, error) {
	resp := &configv1.AddServerResponse{}
	_, err := s.edit(ctx, func() error {
		d, err := s.openServers(req.GetProject())
		if err != nil {
			return err
		}
		err = d.add(req.GetName(), req.GetJson())
		if resp.File, resp.Unchanged = d.path, !d.changed; err != nil || req.GetDryRun() {
			return err
		}
		return s.saveServers(ctx, req.GetCaller(), "add the server "+req.GetName(), d, !req.GetUnseen())
	})
	return resp, err
}

func (s *Service) RemoveServer(ctx context.Context, req *configv1.RemoveServerRequest) (*configv1.RemoveServerResponse, error) {
	resp, name := &configv1.RemoveServerResponse{}, req.GetName()
	_, err := s.edit(ctx, func() error {
		d, err := s.openServers(req.GetProject())
		if err != nil {
			return err
		}
		if resp.File = d.path; d.section(name) == "" {
			return notFound("server", name, slices.Concat(slices.Sorted(maps.Keys(d.Servers)), d.Faulty), "it is not in "+d.path)
		}
		for d.err == nil && d.section(name) != "" {
			d.remove(d.section(name), name)
		}
		return s.saveServers(ctx, req.GetCaller(), "remove the server "+name, d, true)
	})
	return resp, err
}

// saveServers carries a project's trust over an edit that the person has seen.
func (s *Service) saveServers(ctx context.Context, by *callerv1.Caller, what string, d *serverDraft, seen bool) error {
	if err := s.save(ctx, by, what, d.draft); err != nil {
		return err
	}
	if seen && d.changed && d.project != "" && (d.original.missing || d.original.trustedAs(s.trusted[d.project])) {
		return s.trust(ctx, by, d.project, digest(d.data()))
	}
	return nil
}
