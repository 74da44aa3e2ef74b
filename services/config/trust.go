package config

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/configfile"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
)

func (f file) trustedAs(accepted string) bool {
	return !f.missing && f.err == nil && digest(f.data) == accepted
}

// projectServers reads a project's file. A faulty entry is in force as a
// disabled one, lest the global server that it meant to replace run instead.
func projectServers(project string, data []byte) (config.Project, configfile.Problems) {
	read, problems := configfile.Servers(data, configfile.Workspace{Folder: project})
	for _, name := range read.Faulty {
		off := config.NewServer()
		off.Disabled = true
		read.Servers[name] = off
	}
	return config.Project{Servers: read.Servers, Faults: read.Faults}, problems
}

func (s *Service) checkProject(project string) error {
	if info, err := os.Stat(project); err != nil || !info.IsDir() || !filepath.IsAbs(project) || project != filepath.Clean(project) {
		return status.Errorf(codes.InvalidArgument, "%q is not the absolute path of a folder on Parley's machine", project)
	}
	if configfile.HoldsHome(project, s.deps.Home) {
		return status.Errorf(codes.InvalidArgument, "%s is Parley's home, which is no project", s.deps.Home)
	}
	return nil
}

// readProject begins the review of a project's file, with its digest and problems.
func (s *Service) readProject(project string) (*configv1.ReviewProjectResponse, map[string]config.Server, error) {
	if err := s.checkProject(project); err != nil {
		return nil, nil, err
	}
	path := configfile.ProjectFile(project)
	f := look(path, file{})
	if f.missing {
		return nil, nil, status.Errorf(codes.NotFound, "%s does not exist", path)
	}
	if f.err != nil {
		return nil, nil, brokenFile(path, configfile.ProblemsOf(f.err))
	}
	read, problems := projectServers(project, f.data)
	if read.Servers == nil {
		return nil, nil, brokenFile(path, problems)
	}
	return &configv1.ReviewProjectResponse{Digest: digest(f.data), Problems: problems.Describe(path)}, read.Servers, nil
}

func (s *Service) ReviewProject(_ context.Context, req *configv1.ReviewProjectRequest) (*configv1.ReviewProjectResponse, error) {
	review, servers, err := s.readProject(req.GetProject())
	if err != nil {
		return nil, err
	}
	if review.ServersJson, err = json.Marshal(servers, json.Deterministic(true)); err != nil {
		return nil, err
	}
	if review.Secrets, review.Variables, err = configfile.References(review.GetServersJson()); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	accepted, known := s.trusted[req.GetProject()]
	review.Trusted = accepted == review.GetDigest()
	review.Changed = known && !review.GetTrusted()
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		if _, global := s.current.Servers[name]; global {
			review.Replaces = append(review.Replaces, name)
		}
	}
	return review, nil
}

func (s *Service) TrustProject(ctx context.Context, req *configv1.TrustProjectRequest) (*configv1.TrustProjectResponse, error) {
	_, err := s.edit(ctx, func() error {
		review, _, err := s.readProject(req.GetProject())
		if err != nil {
			return err
		}
		if review.GetDigest() != req.GetDigest() {
			return status.Errorf(codes.Aborted, "%s changed while it was shown; run `parley mcp trust` again", configfile.ProjectFile(req.GetProject()))
		}
		return s.trust(ctx, req.GetCaller(), req.GetProject(), req.GetDigest())
	})
	return &configv1.TrustProjectResponse{}, err
}

// trust accepts one content of a project's file. The caller holds mu.
func (s *Service) trust(ctx context.Context, by *callerv1.Caller, project, accepted string) error {
	record := auditlog.By(by, "config.trust", configfile.ProjectFile(project))
	record.Detail = "sha256 " + accepted
	if err := s.deps.Audit.Write(ctx, record); err != nil {
		return err
	}
	_, err := s.trusts.Update(context.WithoutCancel(ctx), digest([]byte(project)), func(*configv1.Trust) (*configv1.Trust, error) {
		return &configv1.Trust{Project: project, Digest: accepted}, nil
	})
	if err == nil {
		s.trusted[project], s.stale = accepted, true
	}
	return err
}
