package cli

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	"github.com/parley-agents/parley/pkg/rpc"
)

type serviceRow struct {
	Name  string `json:"name"`
	Ready bool   `json:"ready"`
	Error string `json:"error,omitempty"`
}

type statusReport struct {
	URL         string       `json:"url"`
	Dashboard   string       `json:"dashboard_url"`
	Started     time.Time    `json:"started"`
	Services    []serviceRow `json:"services"`
	Problems    []string     `json:"problems"`
	Confinement string       `json:"confinement_warning,omitempty"`
}

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Show whether Parley and each of its services is ready", Args: exactly(0)}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		s, err := connect(cmd.Context(), false)
		if err != nil {
			return err
		}
		defer s.Close()
		report := statusReport{
			URL: s.status.GetPublicUrl(), Dashboard: s.status.GetDashboardUrl(), Started: timeOf(s.status.GetStarted()), Problems: s.status.GetProblems(),
		}
		for _, service := range s.status.GetServices() {
			report.Services = append(report.Services, serviceRow{service.GetName(), service.GetError() == "", service.GetError()})
		}
		if !slices.ContainsFunc(report.Services, func(r serviceRow) bool { return r.Name == rpc.MCPHost && !r.Ready }) {
			servers, err := mcphostv1.NewHostServiceClient(s).ListServers(cmd.Context(), &mcphostv1.ListServersRequest{})
			if err != nil {
				return err
			}
			report.Confinement = servers.GetConfinementWarning()
		}
		if *asJSON {
			err = printJSON(report)
		} else {
			err = report.print()
		}
		if err == nil && slices.ContainsFunc(report.Services, func(r serviceRow) bool { return !r.Ready }) {
			err = errReported
		}
		return err
	}
	return cmd
}

func (r statusReport) print() error {
	fmt.Printf("Parley is running at %s, since %s.\nDashboard: %s\n\n", r.URL, when(r.Started), r.Dashboard)
	err := listing[serviceRow]{
		columns: []string{"SERVICE", "STATE"},
		cells:   func(r serviceRow) []string { return []string{r.Name, cmp.Or(r.Error, "ready")} },
	}.print(r.Services, false)
	for _, problem := range r.Problems {
		fmt.Println("\nProblem:", printable(problem))
	}
	if r.Confinement != "" {
		fmt.Println("\nWarning:", r.Confinement)
	}
	return err
}
