package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"github.com/parley-agents/parley/pkg/builtin"
	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/configfile"
	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/mcpserve"
	"github.com/parley-agents/parley/pkg/mcpstdio"
	"github.com/parley-agents/parley/pkg/workspace"
	"github.com/parley-agents/parley/pkg/workspace/toolbox"
)

func mcpServeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "serve", Short: "Offer the workspace tools for this directory as an MCP server on stdio", Args: exactly(0),
		Long: "Offer the workspace tools for this directory as an MCP server on stdio. " +
			"It needs no running Parley, and asks nobody before a call: that is left to its client.",
	}
	readOnly := cmd.Flags().Bool("read-only", false, "offer only the tools that change nothing")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ws, cfg, err := workspaceHere()
		if err != nil {
			return err
		}
		debug.SetGCPercent(400) // the heap is so small that every few reads would start a collection
		box := toolbox.New(func() *config.Config { return cfg }, "")
		defer box.Close()
		server := &mcpserve.Server{Workspace: ws, Version: cmp.Or(cmd.Root().Version, "unknown")}
		server.Tools = slices.DeleteFunc(slices.Clone(box.Tools), func(t builtin.Tool) bool { return *readOnly && !t.Annotations().ReadOnly })
		if onTerminal(os.Stdin) {
			note("This is a server for an MCP client to start, as in `claude mcp add parley -- parley mcp serve`. Ctrl-D ends it.")
		}
		mcpstdio.Widen(os.Stdout)
		return server.Serve(cmd.Context(), os.Stdin, os.Stdout)
	}
	return cmd
}

// workspaceHere creates nothing. Of Parley's home it reads only config.yaml.
func workspaceHere() (*workspace.Workspace, *config.Config, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, nil, fmt.Errorf("find the current directory: %w", err)
	}
	ws, cfg := &workspace.Workspace{Dir: dir}, config.Default()
	if parley, err := home.Find(); err == nil { // a client may pass on no HOME
		ws.Private, ws.Own = toolbox.Private(parley), parley.Path("agents", config.DefaultAgent, "workspace")
		cfg.Deployment = readDeployment(parley.Path("config.yaml"))
	}
	ws.Env = toolbox.Environment(os.Environ(), cfg.Deployment)
	return ws, cfg, nil
}

func readDeployment(path string) config.Deployment {
	data, err := configfile.Read(path, configfile.MaxSize)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return config.DefaultDeployment()
	case err != nil:
		note("warning: %s %v", path, err)
		return configfile.CautiousDeployment()
	}
	d, problems := configfile.Deployment(data)
	if len(problems) > 0 {
		note("warning: %s has problems, so its settings may not apply; `parley status` lists them.", path)
	}
	return d
}
