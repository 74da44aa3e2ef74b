package config

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/configfile"
	"github.com/parley-agents/parley/pkg/home"
)

// saveTakes is how long an editor may leave a file empty or away while it saves.
const saveTakes = 200 * time.Millisecond

// sync publishes the files if they changed. The caller holds mu.
func (s *Service) sync(ctx context.Context) error {
	now := newScan(s.deps.Home, s.trusted, s.scanned)
	for deadline := time.Now().Add(saveTakes); now.emptiedSince(s.scanned) && time.Now().Before(deadline); {
		time.Sleep(saveTakes / 10)
		now = newScan(s.deps.Home, s.trusted, s.scanned)
	}
	if s.stale = s.stale || !now.same(s.scanned); s.stale {
		if err := s.publish(ctx, build(s.deps.Home, now, s.trusted, s.current)); err != nil {
			return fmt.Errorf("publish the configuration: %w", err)
		}
	}
	s.scanned, s.stale = now, false
	return nil
}

func (s *Service) publish(ctx context.Context, next *config.Config) error {
	last := s.current
	if last.Revision > 0 && !s.inDoubt && config.Equal(last, next) {
		return nil
	}
	// A caller that gives up must not leave it unknown which snapshot is stored.
	revision, err := s.store(context.WithoutCancel(ctx), next)
	if s.inDoubt = err != nil; err != nil {
		return err
	}
	next.Revision, s.current = revision, next
	for _, path := range changedFiles(s.deps.Home, last, next) {
		s.deps.Audit.Note(auditlog.Record{Action: "config.change", Target: path})
	}
	for _, problem := range next.Problems {
		if !slices.Contains(last.Problems, problem) {
			s.deps.Log.Warn(problem)
		}
	}
	return nil
}

// changedFiles names the files whose part of the configuration differs.
func changedFiles(dir home.Dir, last, next *config.Config) (paths []string) {
	if !config.Equal(last.Deployment, next.Deployment) {
		paths = append(paths, dir.Path(deploymentName))
	}
	if !config.Equal(last.Servers, next.Servers) {
		paths = append(paths, dir.Path(serversName))
	}
	for _, name := range changedKeys(last.Agents, next.Agents) {
		paths = append(paths, agentPath(dir, name))
	}
	for _, project := range changedKeys(last.Projects, next.Projects) {
		paths = append(paths, configfile.ProjectFile(project))
	}
	return paths
}

func changedKeys[V any](last, next map[string]V) []string {
	all := maps.Clone(last)
	maps.Copy(all, next)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(key string) bool {
		before, was := last[key]
		after, is := next[key]
		return was && is && config.Equal(before, after)
	})
}
