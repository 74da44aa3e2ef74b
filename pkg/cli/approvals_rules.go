package cli

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/parley-agents/parley/pkg/approval"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
)

type ruleRow struct {
	ID        string                    `json:"id"`
	Agent     string                    `json:"agent"`
	Caller    string                    `json:"caller"`
	Tool      string                    `json:"tool"`
	Project   string                    `json:"project,omitempty"`
	Thread    string                    `json:"thread,omitempty"`
	Arguments map[string]jsontext.Value `json:"arguments,omitempty"`
	Prefix    []string                  `json:"command_prefix,omitempty"`
	Host      string                    `json:"host,omitempty"`
	Created   time.Time                 `json:"created"`
	Expires   time.Time                 `json:"expires,omitzero"`

	conditions []string
}

func newRuleRow(rule *registryv1.Rule) ruleRow {
	row := ruleRow{
		ID: rule.GetId(), Agent: rule.GetAgent(), Caller: rule.GetAudience(), Tool: rule.GetName(), Project: rule.GetRef().GetProject(),
		Thread: rule.GetThread(), Arguments: map[string]jsontext.Value{}, Prefix: rule.GetCommandPrefix(), Host: rule.GetHost(),
		Created: timeOf(rule.GetCreated()), Expires: timeOf(rule.GetExpires()),
		conditions: approval.Conditions(rule, func(value string) string { return oneLine(value, 60) }),
	}
	for name, value := range rule.GetArguments() {
		row.Arguments[name] = value
	}
	return row
}

func rulesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "rules", Short: "Show the remembered approvals", Args: exactly(0)}
	asJSON := jsonFlag(cmd)
	cmd.RunE = withStack(func(ctx context.Context, s *stack, _ []string) error {
		resp, err := registryv1.NewApprovalServiceClient(s).ListRules(ctx, &registryv1.ListRulesRequest{})
		if err != nil {
			return err
		}
		var rows []ruleRow
		for _, rule := range resp.GetRules() {
			rows = append(rows, newRuleRow(rule))
		}
		return listing[ruleRow]{
			empty:   "There are no rules. `parley approvals approve ID --always` saves one.",
			columns: []string{"ID", "AGENT", "CALLER", "TOOL", "ONLY IF", "EXPIRES"},
			cells: func(r ruleRow) []string {
				return []string{r.ID, cmp.Or(r.Agent, "-"), r.Caller, r.Tool, cmp.Or(strings.Join(r.conditions, ", "), "-"), when(r.Expires)}
			},
		}.print(rows, *asJSON)
	})
	return cmd
}

func forgetCommand() *cobra.Command {
	return &cobra.Command{
		Use: "forget RULE", Short: "Remove a remembered approval", Args: exactly(1),
		RunE: withStack(func(ctx context.Context, s *stack, args []string) error {
			_, err := registryv1.NewApprovalServiceClient(s).ForgetRule(ctx, &registryv1.ForgetRuleRequest{Id: args[0]})
			if err == nil {
				note("Forgotten.")
			}
			return err
		}),
	}
}
