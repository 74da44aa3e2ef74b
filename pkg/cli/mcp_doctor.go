package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
)

const shownStderrLines = 10

type mcpDiagnosis struct {
	mcpServerRow
	StartMillis int64    `json:"start_ms"`
	ToolTokens  uint32   `json:"tool_tokens"`
	Repairs     []string `json:"repairs"`
	Stderr      string   `json:"stderr"`
	Advice      []string `json:"advice"`
}

func mcpDoctorCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "doctor [NAME...]", Short: "Check that each server starts, and say what to do if not"}
	asJSON := jsonFlag(cmd)
	cmd.RunE = withMCPHost(func(ctx context.Context, h mcpHost, names []string) error {
		found, err := h.diagnose(ctx, names, !*asJSON)
		if err == nil && *asJSON {
			err = printJSON(found)
		}
		if failing := slices.DeleteFunc(found, func(d mcpDiagnosis) bool { return d.Error == "" }); err == nil && len(failing) > 0 {
			err = fmt.Errorf("%d of %d servers cannot be used", len(failing), len(found))
		}
		return err
	})
	return cmd
}

// diagnose returns the reports by name. If live, it prints each as it comes.
func (h mcpHost) diagnose(ctx context.Context, names []string, live bool) (found []mcpDiagnosis, err error) {
	if servers, err := h.servers(ctx); err == nil && len(servers) == 0 && live {
		note(noMCPServers)
	}
	stream, err := h.Diagnose(ctx, &mcphostv1.DiagnoseRequest{Project: h.project, Names: names})
	for err == nil {
		var resp *mcphostv1.DiagnoseResponse
		if resp, err = stream.Recv(); err != nil {
			break
		}
		d := mcpDiagnosis{
			mcpServerRow: mcpServerRowOf(resp.GetServer()), StartMillis: resp.GetStartTook().AsDuration().Milliseconds(),
			ToolTokens: resp.GetToolTokens(), Repairs: resp.GetRepairs(), Stderr: resp.GetStderr(), Advice: resp.GetAdvice(),
		}
		if found = append(found, d); live {
			d.print()
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	slices.SortFunc(found, func(a, b mcpDiagnosis) int { return strings.Compare(a.Name, b.Name) })
	return found, nil
}

func (d mcpDiagnosis) print() {
	fmt.Printf("%s: %s\n", printable(d.Name), d.State)
	show := func(label string, lines ...string) {
		for _, line := range lines {
			if line != "" {
				fmt.Printf("  %-9s %s\n", label, strings.ReplaceAll(printable(line), "\n", " "))
				label = ""
			}
		}
	}
	switch d.State {
	case "ready":
		show("started", fmt.Sprintf("in %d ms", d.StartMillis))
		show("speaks", fmt.Sprintf("MCP %s over %s", d.Revision, d.Transport))
		show("confined", d.Confinement)
		show("tools", fmt.Sprintf("%d, about %d tokens", d.Tools, d.ToolTokens))
	case "failed":
		show("gave up", fmt.Sprintf("after %d ms", d.StartMillis))
	}
	stderr := strings.Split(d.Stderr, "\n")
	show("error", d.Error)
	show("repairs", d.Repairs...)
	show("stderr", stderr[max(0, len(stderr)-shownStderrLines):]...)
	show("next", d.Advice...)
	fmt.Println()
}
