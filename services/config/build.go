package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/configfile"
	"github.com/parley-agents/parley/pkg/home"
)

const keptLastGood = "the last good version stays in force"

// builder makes the next configuration from the files. Where one is broken it
// takes from the last configuration, and failing that, grants nothing.
type builder struct {
	home       home.Dir
	scan       scan
	last, next *config.Config
}

func build(dir home.Dir, s scan, trusted map[string]string, last *config.Config) *config.Config {
	b := builder{home: dir, scan: s, last: last, next: config.Default()}
	b.deployment()
	b.servers()
	b.agents()
	for project, accepted := range trusted {
		if f := s.files[configfile.ProjectFile(project)]; f.trustedAs(accepted) {
			b.next.Projects[project], _ = projectServers(project, f.data) // a review shows the problems, to whoever works there
		}
	}
	return b.next
}

// report adds a file's problems, and to each error what is in force meanwhile.
func (b builder) report(path string, problems configfile.Problems, meanwhile string) {
	errs := len(problems.Errors())
	for i, line := range problems.Describe(path) {
		if i < errs {
			line += " (" + meanwhile + ")"
		}
		b.next.Problems = append(b.next.Problems, strings.ToValidUTF8(line, "\uFFFD"))
	}
}

func (b builder) deployment() {
	path := b.home.Path(deploymentName)
	dep, problems := configfile.Deployment(b.scan.files[path].data)
	if err := b.scan.files[path].err; err != nil {
		dep, problems = configfile.CautiousDeployment(), configfile.ProblemsOf(err)
	}
	meanwhile := "until it is fixed, the doors and egress are closed and the default model is " + dep.Models.Default
	if problems.Broken() && b.hadGood(path) {
		dep, meanwhile = b.last.Deployment, keptLastGood
	}
	b.next.Deployment = dep
	b.settle(path, problems, meanwhile)
}

// hadGood reports whether the last configuration holds a good version of a file.
func (b builder) hadGood(path string) bool { return slices.Contains(b.last.Loaded, b.name(path)) }

// settle reports on a file, and notes whether a good version of it is in force.
func (b builder) settle(path string, problems configfile.Problems, meanwhile string) {
	b.report(path, problems, meanwhile)
	if problems.Broken() && b.hadGood(path) || !problems.Broken() && len(b.scan.files[path].data) > 0 {
		b.next.Loaded = append(b.next.Loaded, b.name(path))
	}
}

// name outlasts a move of the home.
func (b builder) name(path string) string { return strings.TrimPrefix(path, string(b.home)+"/") }

func (b builder) servers() {
	path := b.home.Path(serversName)
	read, problems := configfile.Servers(b.scan.files[path].data, configfile.GlobalWorkspace(b.home))
	if err := b.scan.files[path].err; err != nil {
		read.Unreadable, problems = true, configfile.ProblemsOf(err)
	}
	if read.Unreadable {
		b.next.Servers, b.next.Faults = b.last.Servers, b.last.Faults
		b.report(path, problems, "the servers stay as they were")
		return
	}
	b.next.Servers, b.next.Faults = read.Servers, read.Faults
	for _, name := range read.Faulty {
		if server, ok := b.last.Servers[name]; ok {
			b.next.Servers[name] = server
		}
	}
	b.report(path, problems, "this server keeps its last good version, or stays off")
}

func (b builder) agents() {
	if folder := b.home.Path(agentsName); b.scan.files[folder].err != nil {
		b.next.Agents = maps.Clone(b.last.Agents)
		for _, name := range b.last.Loaded {
			if strings.HasPrefix(name, agentsName+"/") && name != b.name(agentPath(b.home, config.DefaultAgent)) {
				b.next.Loaded = append(b.next.Loaded, name)
			}
		}
		b.report(folder, configfile.ProblemsOf(fmt.Errorf("cannot be listed: %w", b.scan.files[folder].err)), "the agents stay as they were")
		b.agent(config.DefaultAgent)
		return
	}
	for _, name := range b.scan.agents {
		b.agent(name)
	}
}

func (b builder) agent(name string) {
	path := agentPath(b.home, name)
	f := b.scan.files[path]
	if f.missing {
		return
	}
	if err := configfile.CheckAgentName(name); err != nil {
		b.report(path, configfile.ProblemsOf(err), "it is off until its folder is renamed")
		return
	}
	agent, problems := configfile.Agent(name, f.data)
	if f.err != nil {
		agent, problems = configfile.CautiousAgent(name), configfile.ProblemsOf(f.err)
	}
	meanwhile := "until it is fixed, the agent has no tools"
	switch {
	case problems.Broken() && b.hadGood(path):
		agent, meanwhile = b.last.Agents[name], keptLastGood
	case problems.Broken() && name != config.DefaultAgent:
		agent, meanwhile = nil, "the agent is off until it is fixed"
	}
	if b.settle(path, problems, meanwhile); agent != nil {
		b.next.Agents[name] = agent
	}
}
