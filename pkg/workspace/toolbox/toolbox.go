// Package toolbox gathers the workspace tools, and says what they are kept from,
// so that mcp-host and `parley mcp serve` offer the same.
package toolbox

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parley-agents/parley/pkg/builtin"
	"github.com/parley-agents/parley/pkg/codeintel"
	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/egress"
	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/model"
	"github.com/parley-agents/parley/pkg/webfetch"
	"github.com/parley-agents/parley/pkg/workspace"
	"github.com/parley-agents/parley/pkg/workspace/files"
	"github.com/parley-agents/parley/pkg/workspace/search"
	"github.com/parley-agents/parley/pkg/workspace/shell"
)

// Box is the tools and what they hold between calls.
type Box struct {
	Tools []builtin.Tool
	guard *egress.Guard
	code  *codeintel.Servers
}

// New does no I/O. The tools ask for the configuration at each call. Language
// servers log to logDir, unless it is empty.
func New(current func() *config.Config, logDir string) *Box {
	languages := func() map[string]config.LanguageServer { return current().Deployment.LanguageServers }
	b := &Box{guard: egress.New(egress.Network{}), code: codeintel.New(codeintel.Options{Configured: languages, LogDir: logDir})}
	fetch := webfetch.Tool(b.guard, func(_ context.Context, ws *workspace.Workspace) egress.Policy { return current().Egress(ws.Agent) })
	b.Tools = slices.Concat([]builtin.Tool{shell.Tool()}, files.Tools(), search.Tools(), []builtin.Tool{fetch}, b.code.Tools())
	return b
}

// Close ends all that the tools keep running.
func (b *Box) Close() {
	b.code.Close()
	b.guard.Close()
}

// Private lists what no tool and no child may reach. It names the parts of the
// home too, which may be links to elsewhere.
func Private(dir home.Dir, more ...string) []string {
	paths := append([]string{string(dir)}, more...)
	for _, part := range []string{"data", "logs", "agents", "config.yaml", "mcp.json"} {
		paths = append(paths, dir.Path(part))
	}
	if key := os.Getenv("PARLEY_MASTER_KEY_FILE"); key != "" {
		paths = append(paths, key)
	}
	for i, path := range paths {
		paths[i], _ = filepath.Abs(path) // with no current directory, a relative path names nothing
	}
	return paths
}

// Environment turns a shell's NAME=value list into a workspace's Env. It leaves
// out Parley's own settings and secrets, the model keys, and what changes with
// every command.
func Environment(environ []string, d config.Deployment) map[string]string {
	dropped := slices.Concat([]string{"", "_", "PWD", "OLDPWD", "SHLVL"}, model.KeyNames(d.Models), variables(d.Approvals.Webhook.Secret))
	for _, provider := range d.Models.Providers {
		dropped = append(dropped, variables(provider.APIKey)...)
	}
	env := make(map[string]string, len(environ))
	for _, entry := range environ {
		if name, value, _ := strings.Cut(entry, "="); !strings.HasPrefix(name, "PARLEY_") && !slices.Contains(dropped, name) {
			env[name] = value
		}
	}
	return env
}

// variables lists the names in a setting's ${NAME}, ${NAME:-default} and ${vault:NAME}.
func variables(setting string) (names []string) {
	os.Expand(setting, func(reference string) string {
		name, _, _ := strings.Cut(strings.TrimPrefix(reference, "vault:"), ":")
		names = append(names, name)
		return ""
	})
	return names
}
