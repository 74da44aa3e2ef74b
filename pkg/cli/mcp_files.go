package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/document"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
	"github.com/parley-agents/parley/pkg/rpc"
)

// mcpFileCommands are the `parley mcp` commands that change or accept an mcp.json.
func mcpFileCommands() []*cobra.Command {
	return []*cobra.Command{mcpAddCommand(), mcpRemoveCommand(), mcpTrustCommand(), mcpImportCommand()}
}

// serverFlags is a server as `parley mcp add` is told it.
type serverFlags struct {
	url          string
	env, headers []string
	project      bool
}

func mcpAddCommand() *cobra.Command {
	var flags serverFlags
	cmd := &cobra.Command{
		Use: "add NAME (-- COMMAND… | --url URL)", Short: "Add a server to mcp.json",
		Example: "  parley mcp add files -- npx -y @modelcontextprotocol/server-filesystem /srv/docs\n" +
			"  parley mcp add tracker --url https://mcp.example.com/mcp --header 'Authorization: Bearer ${vault:TRACKER}'",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || cmd.ArgsLenAtDash() == 0 || (len(args) > 1) == (flags.url != "") {
				return fmt.Errorf("usage: %s", cmd.UseLine())
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&flags.url, "url", "", "the address of a remote server")
	cmd.Flags().StringArrayVarP(&flags.env, "env", "e", nil, "NAME=VALUE for the command; a secret is best given as '${vault:NAME}'")
	cmd.Flags().StringArrayVarP(&flags.headers, "header", "H", nil, "'Name: value' to send to the URL")
	cmd.Flags().BoolVar(&flags.project, "project", false, "in this project's .parley/mcp.json")
	cmd.RunE = withStack(func(ctx context.Context, s *stack, args []string) error {
		return s.addServer(ctx, args[0], args[1:], flags)
	})
	return cmd
}

func (s *stack) addServer(ctx context.Context, name string, command []string, flags serverFlags) error {
	project, err := s.projectToEdit(flags.project)
	if err != nil {
		return err
	}
	cwd := ""
	if here, err := s.currentDir(); err == nil && len(command) > 0 {
		command[0], cwd = anchor(command, here, project)
	}
	entry, err := flags.entry(command)
	if err != nil {
		return err
	}
	if cwd != "" {
		entry.Put("cwd", document.Text(cwd))
	}
	resp, err := configv1.NewConfigServiceClient(s).AddServer(ctx, &configv1.AddServerRequest{Project: project, Name: name, Json: entry.JSON()})
	switch err = s.edited(ctx, err); {
	case err != nil:
		return err
	case resp.GetUnchanged():
		note("%s has %s already.", resp.GetFile(), name)
	default:
		note("Added %s to %s. `parley mcp list` shows how it is doing.", name, resp.GetFile())
	}
	if project != "" {
		_, err = s.project(ctx) // says so if the rest of the file is not trusted
	}
	return err
}

// anchor keeps the meaning of a command's relative paths, since a server starts
// in its project or the user's home rather than here.
func anchor(command []string, here, project string) (program, cwd string) {
	program = command[0]
	relative := strings.Contains(program, "/") && !strings.ContainsAny(program[:1], "/~$")
	if relative && project == "" {
		program, relative = filepath.Join(here, program), false
	}
	namesFile := func(arg string) bool {
		arg = arg[strings.IndexByte(arg, '=')+1:]
		_, err := os.Stat(filepath.Join(here, arg))
		return err == nil && strings.ContainsAny(arg, "./") && !filepath.IsAbs(arg)
	}
	if here == project || !relative && !slices.ContainsFunc(command[1:], namesFile) {
		return program, ""
	}
	if inside, err := filepath.Rel(project, here); err == nil {
		return program, inside
	}
	return program, here
}

func (f serverFlags) entry(command []string) (*document.Node, error) {
	entry := &document.Node{Kind: document.Object}
	if f.url != "" && len(f.env) > 0 || f.url == "" && len(f.headers) > 0 {
		return nil, errors.New("--env goes with a command, and --header with --url")
	}
	if f.url != "" {
		entry.Put("url", document.Text(f.url))
	} else if entry.Put("command", document.Text(command[0])); len(command) > 1 {
		entry.Put("args", document.Texts(command[1:]))
	}
	for _, pair := range f.env {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, errors.New("--env takes NAME=VALUE")
		}
		entry.Section("env").Put(name, document.Text(value))
	}
	for _, pair := range f.headers {
		name, value, ok := strings.Cut(pair, ":")
		if !ok {
			return nil, errors.New("--header takes 'Name: value'")
		}
		entry.Section("headers").Put(strings.TrimSpace(name), document.Text(strings.TrimSpace(value)))
	}
	return entry, nil
}

// projectToEdit is the nearest project, or else the current directory as a new one.
func (s *stack) projectToEdit(wanted bool) (string, error) {
	if !wanted {
		return "", nil
	}
	dir, err := s.currentDir()
	return cmp.Or(s.nearestProject(), dir), err
}

func mcpRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "remove NAME", Short: "Remove a server from mcp.json", Args: exactly(1)}
	inProject := cmd.Flags().Bool("project", false, "from this project's .parley/mcp.json")
	cmd.RunE = withStack(func(ctx context.Context, s *stack, args []string) error {
		project, err := s.projectToEdit(*inProject)
		if err != nil {
			return err
		}
		resp, err := configv1.NewConfigServiceClient(s).RemoveServer(ctx, &configv1.RemoveServerRequest{Project: project, Name: args[0]})
		if status.Code(err) == codes.NotFound && project == "" && s.nearestProject() != "" {
			return fmt.Errorf("%s (--project looks in this project's file)", rpc.Message(err))
		}
		if err = s.edited(ctx, err); err == nil {
			note("Removed %s from %s.", args[0], resp.GetFile())
		}
		return err
	})
	return cmd
}
