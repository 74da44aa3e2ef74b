package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
)

const noMCPServers = "No MCP servers. Add one with `parley mcp add NAME -- COMMAND`, or bring yours with `parley mcp import`."

func mcpCommand() *cobra.Command {
	return group("mcp", "Manage MCP servers", append(mcpFileCommands(),
		mcpListCommand(), mcpRestartCommand(), mcpLogsCommand(), mcpLoginCommand(), mcpLogoutCommand(), mcpDoctorCommand(), mcpServeCommand())...)
}

// mcpHost is mcp-host as it is seen from the current directory.
type mcpHost struct {
	mcphostv1.HostServiceClient
	project string
}

func withMCPHost(run func(ctx context.Context, h mcpHost, args []string) error) func(*cobra.Command, []string) error {
	return withStack(func(ctx context.Context, s *stack, args []string) error {
		project, err := s.project(ctx)
		if err != nil {
			return err
		}
		return run(ctx, mcpHost{mcphostv1.NewHostServiceClient(s), project}, args)
	})
}

// servers lists the servers, and warns if the system cannot confine them.
func (h mcpHost) servers(ctx context.Context) ([]*mcphostv1.Server, error) {
	resp, err := h.ListServers(ctx, &mcphostv1.ListServersRequest{Project: h.project})
	if warning := resp.GetConfinementWarning(); warning != "" {
		note("warning: %s", warning)
	}
	return resp.GetServers(), err
}

type mcpServerRow struct {
	Name        string `json:"name"`
	State       string `json:"state"`
	Tools       uint32 `json:"tools"`
	Error       string `json:"error"`
	Project     string `json:"project"`
	Transport   string `json:"transport"`
	Revision    string `json:"revision"`
	Confinement string `json:"confinement"`
	Host        string `json:"host"`
}

func mcpServerRowOf(s *mcphostv1.Server) mcpServerRow {
	state := strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(s.GetState().String(), "STATE_")), "_", "-")
	return mcpServerRow{
		Name: s.GetName(), State: state, Tools: s.GetTools(), Error: s.GetError(), Project: s.GetProject(),
		Transport: s.GetTransport(), Revision: s.GetRevision(), Confinement: s.GetConfinement(), Host: s.GetHost(),
	}
}

func mcpListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "Show each server's state and how many tools it has", Args: exactly(0)}
	asJSON := jsonFlag(cmd)
	cmd.RunE = withMCPHost(func(ctx context.Context, h mcpHost, _ []string) error {
		servers, err := h.servers(ctx)
		if err != nil {
			return err
		}
		var rows []mcpServerRow
		for _, s := range servers {
			rows = append(rows, mcpServerRowOf(s))
		}
		return listing[mcpServerRow]{
			empty:   noMCPServers,
			columns: []string{"NAME", "STATE", "TOOLS", "FROM", "ERROR"},
			cells: func(r mcpServerRow) []string {
				return []string{r.Name, r.State, strconv.Itoa(int(r.Tools)), cmp.Or(r.Project, "global"), r.Error}
			},
		}.print(rows, *asJSON)
	})
	return cmd
}

func mcpRestartCommand() *cobra.Command {
	return &cobra.Command{
		Use: "restart NAME", Short: "Start a server over; its calls in flight finish", Args: exactly(1),
		RunE: withMCPHost(func(ctx context.Context, h mcpHost, args []string) error {
			resp, err := h.Restart(ctx, &mcphostv1.RestartRequest{Project: h.project, Name: args[0]})
			if err != nil {
				return err
			}
			return sayServerReady(resp.GetServer())
		}),
	}
}

func sayServerReady(s *mcphostv1.Server) error {
	if s.GetState() != mcphostv1.State_STATE_READY {
		return fmt.Errorf("%s is not ready: %s", s.GetName(), cmp.Or(s.GetError(), "it is "+mcpServerRowOf(s).State))
	}
	note("%s is ready, with %d tools.", s.GetName(), s.GetTools())
	return nil
}

func mcpLogsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "logs NAME", Short: "Show the end of a server's log", Args: exactly(1)}
	lines := cmd.Flags().Uint32P("lines", "n", 200, "how many lines to show, from the last MiB")
	cmd.RunE = withMCPHost(func(ctx context.Context, h mcpHost, args []string) error {
		resp, err := h.ReadLog(ctx, &mcphostv1.ReadLogRequest{Project: h.project, Name: args[0], Lines: *lines})
		if text := resp.GetText(); text != "" {
			fmt.Println(printable(strings.TrimSuffix(text, "\n")))
		}
		return err
	})
	return cmd
}
