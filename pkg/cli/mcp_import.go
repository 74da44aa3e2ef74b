package cli

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parley-agents/parley/pkg/mcpimport"
)

func mcpImportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "import", Short: "Copy the servers of other programs, and put their secrets in the vault", Args: exactly(0),
		Long: "Copy the servers of Luna, Claude Desktop, Claude Code, Cursor, VS Code, Windsurf, Gemini CLI and Codex,\n" +
			"and put their secrets in the vault. Their files are only read, and nothing of Parley's is replaced.",
	}
	dryRun := cmd.Flags().Bool("dry-run", false, "show what would be imported, and change nothing")
	asJSON := jsonFlag(cmd)
	cmd.RunE = withStack(func(ctx context.Context, s *stack, _ []string) error {
		results, err := s.importServers(ctx, *dryRun)
		if err = s.edited(ctx, err); err != nil {
			return err
		}
		if err := showImport(results, *dryRun, *asJSON); err != nil {
			return err
		}
		if !*dryRun && slices.ContainsFunc(results, func(r mcpimport.Result) bool { return r.Project != "" && r.Outcome == mcpimport.Added }) {
			_, err = s.project(ctx) // a project's files may be a stranger's
		}
		if err == nil && slices.ContainsFunc(results, func(r mcpimport.Result) bool { return r.Outcome == mcpimport.Failed }) {
			return errReported
		}
		return err
	})
	return cmd
}

func (s *stack) importServers(ctx context.Context, dryRun bool) (results []mcpimport.Result, err error) {
	places := mcpimport.Places{Getenv: os.Getenv}
	if places.Home, err = os.UserHomeDir(); err != nil {
		return nil, err
	}
	places.Dir, _ = s.currentDir() // without one, only the user's own files are read
	importer, err := mcpimport.NewImporter(ctx, s, dryRun)
	if err != nil {
		return nil, err
	}
	for _, source := range places.Find() {
		servers, err := source.Read()
		if err != nil {
			results = append(results, mcpimport.Result{Outcome: mcpimport.Failed, Host: source.Host, Source: source.File, Notes: []string{err.Error()}})
		}
		for _, server := range servers {
			results = append(results, importer.Import(ctx, source, server))
		}
	}
	return results, nil
}

func showImport(results []mcpimport.Result, dryRun, asJSON bool) error {
	outcomes := map[mcpimport.Outcome]string{
		mcpimport.Added: "added", mcpimport.Present: "already there", mcpimport.Failed: "failed",
		mcpimport.NameTaken: "skipped: a different server has the name",
	}
	if dryRun {
		outcomes[mcpimport.Added] = "would be added"
	}
	err := listing[mcpimport.Result]{
		empty:   "No other program's MCP servers were found; `parley mcp add` adds one.",
		columns: []string{"SERVER", "FROM", "FOR", "RESULT", "SECRETS"},
		cells: func(r mcpimport.Result) []string {
			return []string{cmp.Or(r.Name, "-"), r.Host, cmp.Or(r.Project, "everywhere"), outcomes[r.Outcome], cmp.Or(strings.Join(r.Secrets, ", "), "-")}
		},
	}.print(results, asJSON)
	for _, r := range results {
		for _, text := range r.Notes {
			note("%s: %s", cmp.Or(r.Name, r.Host), strings.TrimPrefix(strings.TrimPrefix(text, r.Name+": "), r.Name+"."))
		}
	}
	return err
}
