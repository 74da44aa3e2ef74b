package config

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/configfile"
	"github.com/parley-agents/parley/pkg/home"
)

const (
	deploymentName = "config.yaml"
	serversName    = "mcp.json"
	agentsName     = "agents"
	agentName      = "agent.json5"
)

func agentPath(dir home.Dir, name string) string { return dir.Path(agentsName, name, agentName) }

// scan is every configuration file at one moment.
type scan struct {
	// files is by path. It has the agents' folder only if that cannot be listed.
	files  map[string]file
	agents []string
}

func newScan(dir home.Dir, trusted map[string]string, last scan) scan {
	s := scan{files: make(map[string]file, len(last.files))}
	var err error
	if s.agents, err = agentFolders(dir); err != nil {
		s.files[dir.Path(agentsName)], s.agents = file{err: err}, last.agents
	}
	paths := []string{dir.Path(deploymentName), dir.Path(serversName), agentPath(dir, config.DefaultAgent)}
	for _, name := range s.agents {
		paths = append(paths, agentPath(dir, name))
	}
	for project := range trusted {
		paths = append(paths, configfile.ProjectFile(project))
	}
	for _, path := range paths {
		s.files[path] = look(path, last.files[path])
	}
	return s
}

func agentFolders(dir home.Dir) (names []string, err error) {
	entries, err := os.ReadDir(dir.Path(agentsName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, errors.Unwrap(err)
	}
	for _, entry := range entries {
		if !entry.Type().IsRegular() && !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	return names, nil
}

func (s scan) same(other scan) bool { return maps.EqualFunc(s.files, other.files, file.same) }

// emptiedSince reports whether a file has lost all its content, as it does for
// an instant while an editor saves it.
func (s scan) emptiedSince(last scan) bool {
	for path, f := range last.files {
		if len(f.data) > 0 && len(s.files[path].data) == 0 && s.files[path].err == nil {
			return true
		}
	}
	return false
}

// folders lists where a change to one of the files would show.
func (s scan) folders(dir home.Dir) []string {
	folders := []string{dir.Path(agentsName)}
	for path, f := range s.files {
		if folders = append(folders, filepath.Dir(path)); f.target != "" {
			folders = append(folders, filepath.Dir(f.target))
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}
