package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/parley-agents/parley/pkg/config"
	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/toolresult"
)

const serverPatience = 15 * time.Second

func toolsCommand() *cobra.Command {
	return group("tools", "See and call the tools that agents have", toolsListCommand(), toolsCallCommand(), toolsReloadCommand(), toolsAcceptCommand())
}

// inProject is withStack for a command that depends on the current project.
func inProject(run func(ctx context.Context, s *stack, project string, args []string) error) func(*cobra.Command, []string) error {
	return withStack(func(ctx context.Context, s *stack, args []string) error {
		project, err := s.project(ctx)
		if err != nil {
			return err
		}
		return run(ctx, s, project, args)
	})
}

// awaitTools lists an agent's tools once new servers have started, or have had
// their time, and names the ones that are still starting.
func (s *stack) awaitTools(ctx context.Context, agent, project string, forModel bool) ([]*registryv1.CatalogTool, error) {
	if onTerminal(os.Stderr) {
		defer time.AfterFunc(time.Second, func() { note("Waiting for MCP servers to start…") }).Stop()
	}
	resp, err := registryv1.NewRegistryServiceClient(s).ListTools(ctx, &registryv1.ListToolsRequest{
		Agent: agent, Project: project, Patience: durationpb.New(serverPatience), Fresh: true, ForModel: forModel,
	})
	if starting := resp.GetStarting(); len(starting) > 0 {
		note("Still starting, so their tools are missing: %s. `parley mcp list` shows how they are doing.", strings.Join(starting, ", "))
	}
	if unmatched := resp.GetUnmatched(); len(unmatched) > 0 && !forModel {
		note("warning: no tool matches these names in the file of %s: %s", agent, strings.Join(unmatched, ", "))
	}
	return resp.GetTools(), err
}

type toolRow struct {
	Name          string         `json:"name"`
	Description   string         `json:"description"`
	Effect        string         `json:"effect"`
	Server        string         `json:"server,omitempty"`
	Tool          string         `json:"tool"`
	NeedsApproval bool           `json:"needs_approval"`
	InputSchema   jsontext.Value `json:"input_schema,omitzero"`
	Change        string         `json:"change,omitempty"`
}

func effectName(effect toolv1.Effect) string {
	return strings.ToLower(strings.TrimPrefix(effect.String(), "EFFECT_"))
}

func toolsListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "Show an agent's tools in this directory", Args: exactly(0)}
	agent, asJSON := cmd.Flags().String("agent", config.DefaultAgent, "whose tools to show"), jsonFlag(cmd)
	cmd.RunE = inProject(func(ctx context.Context, s *stack, project string, _ []string) error {
		tools, err := s.awaitTools(ctx, *agent, project, false)
		if err != nil {
			return err
		}
		var rows []toolRow
		for _, t := range tools {
			rows = append(rows, toolRow{
				t.GetName(), t.GetDescription(), effectName(t.GetEffect()), t.GetRef().GetServer(), t.GetRef().GetTool(),
				t.GetNeedsApproval(), t.GetInputSchema(), t.GetChange(),
			})
			if t.GetChange() != "" {
				defer note("\n%s has changed; `parley tools accept %[1]s` accepts this:\n%s", t.GetName(), t.GetChange())
			}
		}
		return listing[toolRow]{
			empty:   "There are no tools. `parley mcp add` adds a server.",
			columns: []string{"NAME", "EFFECT", "ASKS", "DESCRIPTION"},
			cells: func(r toolRow) []string {
				return []string{r.Name, r.Effect, map[bool]string{true: "yes", false: "no"}[r.NeedsApproval], oneLine(r.Description, 60)}
			},
		}.print(rows, *asJSON)
	})
	return cmd
}

func toolsCallCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "call NAME ['JSON']", Short: "Call a tool yourself: audited, and never asked about", Args: cobra.RangeArgs(1, 2),
		Long: "Call a tool yourself: audited, and never asked about. With - as the arguments, they are read from standard input.",
	}
	asJSON := cmd.Flags().Bool("json", false, "print the MCP result, whole")
	cmd.RunE = inProject(func(ctx context.Context, s *stack, project string, args []string) (err error) {
		req := &registryv1.CallRequest{Name: args[0], Origin: &toolv1.Origin{Project: project}, Arguments: []byte(strings.Join(args[1:], ""))}
		if string(req.GetArguments()) == "-" {
			if req.Arguments, err = io.ReadAll(io.LimitReader(os.Stdin, rpc.MaxMessage/2)); err != nil {
				return err
			}
		}
		if req.Origin.Workspace, err = s.workspace(ctx); err != nil {
			return err
		}
		result, err := s.callTool(ctx, req)
		if err != nil {
			return err
		}
		return printResult(result, *asJSON)
	})
	return cmd
}

func (s *stack) callTool(ctx context.Context, req *registryv1.CallRequest) (*toolv1.Result, error) {
	stream, err := registryv1.NewRegistryServiceClient(s).Call(ctx, req)
	for err == nil {
		var resp *registryv1.CallResponse
		if resp, err = stream.Recv(); resp.GetResult() != nil {
			return resp.GetResult(), nil
		}
		if p := resp.GetProgress(); p != nil {
			note("%s", strings.TrimSpace(strings.TrimSuffix(fmt.Sprintf("%g/%g", p.GetProgress(), p.GetTotal()), "/0")+" "+p.GetMessage()))
		}
	}
	return nil, err
}

func printResult(result *toolv1.Result, asJSON bool) error {
	if asJSON {
		if _, err := os.Stdout.Write(append(result.GetJson(), '\n')); err != nil || !result.GetIsError() {
			return err
		}
	}
	text, images := toolresult.Read(result)
	if result.GetIsError() {
		return errors.New(text)
	}
	if len(images) > 0 {
		note("The result has %d image(s); --json prints it whole.", len(images))
	}
	if onTerminal(os.Stdout) {
		text = printable(text)
	}
	_, err := fmt.Println(strings.TrimSuffix(text, "\n"))
	return err
}

func toolsReloadCommand() *cobra.Command {
	return &cobra.Command{
		Use: "reload", Short: "List every server's tools again, and retry the servers that failed", Args: exactly(0),
		RunE: inProject(func(ctx context.Context, s *stack, project string, _ []string) error {
			resp, err := mcphostv1.NewHostServiceClient(s).Reload(ctx, &mcphostv1.ReloadRequest{Project: project})
			if err != nil {
				return err
			}
			for _, change := range resp.GetChanges() {
				fmt.Println(printable(change))
			}
			tools, err := s.awaitTools(ctx, config.DefaultAgent, project, false)
			if err == nil {
				note("%s has %d tools.", config.DefaultAgent, len(tools))
			}
			return err
		}),
	}
}

func toolsAcceptCommand() *cobra.Command {
	return &cobra.Command{
		Use: "accept NAME", Short: "Accept the changed definition of a tool, or of a server's tools", Args: exactly(1),
		RunE: inProject(func(ctx context.Context, s *stack, project string, args []string) error {
			resp, err := registryv1.NewRegistryServiceClient(s).AcceptTool(ctx, &registryv1.AcceptToolRequest{Project: project, Name: args[0]})
			for _, t := range resp.GetTools() {
				fmt.Printf("Accepted %s:\n%s", t.GetName(), printable(t.GetChange()))
			}
			if err == nil && len(resp.GetTools()) == 0 {
				note("%s has not changed.", args[0])
			}
			return err
		}),
	}
}
