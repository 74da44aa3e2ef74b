package config

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/configfile"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
)

// removedName is the folder for the files of removed agents. A scan skips it,
// and no later agent of the same name has it within reach of its tools.
const removedName = ".removed"

// removedSuffix is the layout of the time that follows the agent's name there.
const removedSuffix = "-20060102T150405.000"

func (s *Service) RemoveAgent(ctx context.Context, req *configv1.RemoveAgentRequest) (*configv1.RemoveAgentResponse, error) {
	name := req.GetName()
	if err := configfile.CheckAgentName(name); err != nil {
		return nil, invalid(err)
	}
	if name == config.DefaultAgent {
		return nil, status.Errorf(codes.FailedPrecondition, "%s is the default agent, and cannot be removed; you can unpublish it and take its tools away", name)
	}
	path := agentPath(s.deps.Home, name)
	aside := s.deps.Home.Path(agentsName, removedName, name+time.Now().UTC().Format(removedSuffix)+filepath.Ext(path))
	_, err := s.edit(ctx, func() error {
		if look(path, file{}).missing {
			return notFound("agent", name, slices.Sorted(maps.Keys(s.current.Agents)), "`parley agents list` shows them")
		}
		return s.putAside(ctx, req.GetCaller(), path, aside)
	})
	return &configv1.RemoveAgentResponse{File: aside}, err
}

// wasRemoved reports whether the file of an agent with this name has been put aside.
func (s *Service) wasRemoved(name string) bool {
	files, _ := os.ReadDir(s.deps.Home.Path(agentsName, removedName)) // there is none before the first removal
	return slices.ContainsFunc(files, func(f os.DirEntry) bool {
		suffix, named := strings.CutPrefix(strings.TrimSuffix(f.Name(), filepath.Ext(agentName)), name)
		_, err := time.Parse(removedSuffix, suffix)
		return named && err == nil
	})
}

// putAside records the move of an agent's file, and then makes it. The caller holds mu.
func (s *Service) putAside(ctx context.Context, by *callerv1.Caller, path, aside string) error {
	if err := os.MkdirAll(filepath.Dir(aside), 0o700); err != nil {
		return unwritable(filepath.Dir(aside), err)
	}
	record := auditlog.By(by, "config.edit", path)
	record.Detail = "remove the agent"
	if err := s.deps.Audit.Write(ctx, record); err != nil {
		return err
	}
	if err := os.Rename(path, aside); err != nil {
		record.Outcome = "failed"
		s.deps.Audit.Note(record)
		return unwritable(path, err)
	}
	// The next scan need not wait to see whether an editor puts the file back.
	delete(s.scanned.files, path)
	s.stale = true
	return nil
}
