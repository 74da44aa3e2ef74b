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
func projectServers(project string, data []byte) (map[string]config.Server, configfile.Problems) {
	read, problems := configfile.Servers(data, project)
	for _, name := range read.Faulty {
		off := config.NewServer()
		off.Disabled = true
		read.Servers[name] = off
	}
	return read.Servers, problems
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

func (s *Service) readProject(project string) (file, error) {
	if err := s.checkProject(project); err != nil {
		return file{}, err
	}
	path := configfile.ProjectFile(project)
	switch f := look(path, file{}); {
	case f.missing:
		return f, status.Errorf(codes.NotFound, "%s does not exist", path)
	case f.err != nil:
		return f, brokenFile(path, configfile.ProblemsOf(f.err))
	default:
		return f, nil
	}
}

func (s *Service) ReviewProject(_ context.Context, req *configv1.ReviewProjectRequest) (*configv1.ReviewProjectResponse, error) {
	project := req.GetProject()
	f, err := s.readProject(project)
	if err != nil {
		return nil, err
	}
	servers, problems := projectServers(project, f.data)
	if servers == nil {
		return nil, brokenFile(configfile.ProjectFile(project), problems)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	accepted, known := s.trusted[project]
	review := &configv1.ReviewProjectResponse{
		Digest: digest(f.data), Trusted: f.trustedAs(accepted), Changed: known && !f.trustedAs(accepted),
		Problems: problems.Describe(configfile.ProjectFile(project)),
	}
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		if _, global := s.current.Servers[name]; global {
			review.Replaces = append(review.Replaces, name)
		}
	}
	if review.ServersJson, err = json.Marshal(servers, json.Deterministic(true)); err != nil {
		return nil, err
	}
	review.Secrets, review.Variables, err = configfile.References(review.GetServersJson())
	return review, err
}

func (s *Service) TrustProject(ctx context.Context, req *configv1.TrustProjectRequest) (*configv1.TrustProjectResponse, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f, err := s.readProject(req.GetProject())
	if err != nil {
		return nil, err
	}
	path := configfile.ProjectFile(req.GetProject())
	if !f.trustedAs(req.GetDigest()) {
		return nil, status.Errorf(codes.Aborted, "%s changed while it was shown; run `parley mcp trust` again", path)
	}
	if servers, problems := projectServers(req.GetProject(), f.data); servers == nil {
		return nil, brokenFile(path, problems)
	}
	if err := s.trust(ctx, req.GetCaller(), req.GetProject(), req.GetDigest()); err != nil {
		return nil, err
	}
	return &configv1.TrustProjectResponse{}, s.sync(ctx)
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
