package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley-agents/parley/pkg/config"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
)

const completeWithin = 2 * time.Second

// names lists what an argument may be. After an error it lists nothing.
type names func(*stack, context.Context) []cobra.Completion

// addCompletions gives each command below cmd the names that it takes.
func addCompletions(cmd *cobra.Command) {
	if list := argumentNames(strings.TrimPrefix(cmd.CommandPath(), "parley ")); list != nil {
		cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return list.complete(cmd, args, typed)
		}
	}
	for name, list := range map[string]names{"agent": (*stack).agentNames, "thread": (*stack).threadNames} {
		if flag := cmd.Flags().Lookup(name); flag != nil && flag.Value.Type() != "bool" {
			_ = cmd.RegisterFlagCompletionFunc(name, list.complete) // a flag that has its own keeps it
		}
	}
	for _, child := range cmd.Commands() {
		addCompletions(child)
	}
}

func argumentNames(command string) names {
	switch command {
	case "agents publish", "agents unpublish":
		return (*stack).agentNames
	case "threads show", "threads cancel":
		return (*stack).threadNames
	case "tools call", "tools accept":
		return (*stack).toolNames
	case "mcp restart", "mcp logs", "mcp login", "mcp logout", "mcp remove", "mcp doctor":
		return (*stack).serverNames
	case "approvals approve", "approvals reject", "approvals answer", "approvals settle":
		return (*stack).approvalIDs
	case "approvals forget":
		return (*stack).ruleIDs
	}
	return nil
}

// complete asks a stack that is running, and never starts one.
func (list names) complete(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Root().Context(), completeWithin)
	defer cancel()
	s, err := connect(ctx, false)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	defer s.Close()
	return slices.DeleteFunc(list(s, ctx), func(c cobra.Completion) bool { return c == "" || !strings.HasPrefix(c, typed) }),
		cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

// completions leaves out a name that a shell might expand, since outside callers name threads.
func completions[T any](items []T, describe func(T) (name, about string)) (all []cobra.Completion) {
	for _, item := range items {
		if name, about := describe(item); name == printable(name) && !strings.ContainsAny(name, "$`\\\"'\n\t;&|<>(){}*?!") {
			all = append(all, cobra.CompletionWithDesc(name, strings.NewReplacer("$", "", "`", "").Replace(printable(oneLine(about, 60)))))
		}
	}
	return all
}

func (s *stack) agentNames(ctx context.Context) []cobra.Completion {
	resp, _ := configv1.NewConfigServiceClient(s).ListAgents(ctx, &configv1.ListAgentsRequest{})
	return completions(resp.GetAgents(), func(a *configv1.Agent) (string, string) { return a.GetName(), a.GetDescription() })
}

func (s *stack) threadNames(ctx context.Context) []cobra.Completion {
	resp, _ := runtimev1.NewRuntimeServiceClient(s).ListThreads(ctx, &runtimev1.ListThreadsRequest{Limit: 200})
	return completions(resp.GetThreads(), func(t *runtimev1.Thread) (string, string) {
		return t.GetName(), t.GetAgent() + ", " + t.GetState() + ", " + when(timeOf(t.GetUpdated()))
	})
}

func (s *stack) toolNames(ctx context.Context) []cobra.Completion {
	resp, _ := registryv1.NewRegistryServiceClient(s).ListTools(ctx, &registryv1.ListToolsRequest{Agent: config.DefaultAgent, Project: s.trustedProject(ctx)})
	return completions(resp.GetTools(), func(t *registryv1.CatalogTool) (string, string) { return t.GetName(), t.GetDescription() })
}

func (s *stack) serverNames(ctx context.Context) []cobra.Completion {
	resp, _ := mcphostv1.NewHostServiceClient(s).ListServers(ctx, &mcphostv1.ListServersRequest{Project: s.trustedProject(ctx)})
	return completions(resp.GetServers(), func(server *mcphostv1.Server) (string, string) { return server.GetName(), mcpServerRowOf(server).State })
}

func (s *stack) approvalIDs(ctx context.Context) []cobra.Completion {
	rows, _ := s.approvals(ctx)
	return completions(rows, func(row approvalRow) (string, string) { return row.ID, row.Tool + " " + string(row.Arguments) })
}

func (s *stack) ruleIDs(ctx context.Context) []cobra.Completion {
	resp, _ := registryv1.NewApprovalServiceClient(s).ListRules(ctx, &registryv1.ListRulesRequest{})
	return completions(resp.GetRules(), func(rule *registryv1.Rule) (string, string) { return rule.GetId(), rule.GetName() })
}

// trustedProject is project, with nothing asked or said.
func (s *stack) trustedProject(ctx context.Context) string {
	folder := s.nearestProject()
	if folder == "" {
		return ""
	}
	if review, _ := configv1.NewConfigServiceClient(s).ReviewProject(ctx, &configv1.ReviewProjectRequest{Project: folder}); !review.GetTrusted() {
		return ""
	}
	return folder
}
