package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/parley-agents/parley/pkg/caller"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
)

const (
	kindApproval = "approval"
	kindQuestion = "question"
	kindUnknown  = "unknown"
)

func approvalsCommand() *cobra.Command {
	return group("approvals", "Decide the calls that wait for a person",
		approvalsListCommand(), approveCommand(), rejectCommand(), answerCommand(), settleCommand(), rulesCommand(), forgetCommand())
}

type approvalRow struct {
	ID        string         `json:"id"`
	Kind      string         `json:"kind"`
	Tool      string         `json:"tool"`
	Effect    string         `json:"effect"`
	Arguments jsontext.Value `json:"arguments"`
	Agent     string         `json:"agent"`
	Thread    string         `json:"thread"`
	Caller    string         `json:"caller"`
	Principal string         `json:"principal"`
	Via       []string       `json:"via,omitempty"`
	Reason    string         `json:"reason,omitempty"`
	Question  jsontext.Value `json:"question,omitzero"`
	Created   time.Time      `json:"created"`
	Expires   time.Time      `json:"expires,omitzero"`
}

func newApprovalRow(call *registryv1.Record) approvalRow {
	row := approvalRow{
		ID: call.GetId(), Kind: kindApproval, Tool: call.GetName(), Effect: effectName(call.GetEffect()), Arguments: call.GetArguments(),
		Agent: call.GetOrigin().GetAgent(), Thread: call.GetOrigin().GetThread(),
		Caller: caller.Display(call.GetCaller()), Principal: call.GetCaller().GetPrincipal(), Via: call.GetCaller().GetVia(),
		Reason: call.GetReason(), Created: timeOf(call.GetCreated()), Expires: timeOf(call.GetExpires()),
	}
	switch call.GetState() {
	case registryv1.State_STATE_ASKING:
		row.Kind, row.Question = kindQuestion, call.GetQuestion().GetRequest()
	case registryv1.State_STATE_UNKNOWN:
		row.Kind = kindUnknown
	}
	return row
}

func (s *stack) approvals(ctx context.Context) (rows []approvalRow, err error) {
	stream, err := registryv1.NewApprovalServiceClient(s).ListApprovals(ctx, &registryv1.ListApprovalsRequest{})
	for err == nil {
		var resp *registryv1.ListApprovalsResponse
		if resp, err = stream.Recv(); err == nil {
			rows = append(rows, newApprovalRow(resp.GetRecord()))
		}
	}
	if errors.Is(err, io.EOF) {
		return rows, nil
	}
	return nil, err
}

func approvalsListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "Show what waits: approvals, questions and unknown outcomes", Args: exactly(0)}
	asJSON := jsonFlag(cmd)
	cmd.RunE = withStack(func(ctx context.Context, s *stack, _ []string) error {
		rows, err := s.approvals(ctx)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(rows)
		case len(rows) == 0:
			note("Nothing waits.")
		}
		for _, row := range rows {
			fmt.Println(printable(row.describe()))
		}
		return nil
	})
	return cmd
}

// describe shows the arguments whole, since they are what is being decided.
func (r approvalRow) describe() string {
	next := "parley approvals approve " + r.ID + " (or reject)"
	switch r.Kind {
	case kindQuestion:
		next = "It asks: " + indent(r.Question) + "\nparley approvals answer " + r.ID + " 'JSON' (or reject)"
	case kindUnknown:
		next = "Its outcome is unknown: " + r.Reason + "\nparley approvals settle " + r.ID + " --retry, --done or --failed"
	}
	who := r.Caller
	if len(r.Via) > 0 {
		who += " on behalf of " + r.Principal
	}
	origin := fmt.Sprintf("Agent %s, asked by %s, on thread %s", r.Agent, who, r.Thread)
	if r.Agent == "" {
		origin = fmt.Sprintf("Called by %s (%s) with no agent", who, r.Principal)
	}
	return fmt.Sprintf("%s  %s\n%s, since %s\n%s\n%s\n", r.ID, r.Tool, origin, when(r.Created), indent(r.Arguments), next)
}

func (s *stack) decide(ctx context.Context, req *registryv1.DecideRequest) error {
	resp, err := registryv1.NewApprovalServiceClient(s).Decide(ctx, req)
	if rule := resp.GetRule(); rule != nil {
		note("Saved a rule for %s; `parley approvals forget %s` removes it.", rule.GetName(), rule.GetId())
	}
	return err
}

// decision is a command that sends req, with the id that it is given, and says so.
func decision(use, short, done string, req *registryv1.DecideRequest) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: exactly(1), RunE: withStack(func(ctx context.Context, s *stack, args []string) error {
		if req.Id = args[0]; len(args) > 1 {
			req.Answer = []byte(args[1])
		}
		err := s.decide(ctx, req)
		if err == nil {
			note("%s", done)
		}
		return err
	})}
}

func approveCommand() *cobra.Command {
	req, remember := &registryv1.DecideRequest{Decision: registryv1.Decision_DECISION_APPROVE}, &registryv1.Remember{}
	cmd := decision("approve ID", "Let a call run, once or from now on", "Approved.", req)
	flags := cmd.Flags()
	always := flags.Bool("always", false, "also allow this tool from now on, for this agent and kind of caller")
	flags.BoolVar(&remember.ThisThread, "thread", false, "like --always, but only in this thread")
	flags.BoolVar(&remember.WholeServer, "server", false, "like --always, for every tool of the server")
	flags.StringArrayVar(&remember.Arguments, "arg", nil, "like --always, while argument `NAME` has this call's value")
	flags.StringVar(&remember.CommandPrefix, "prefix", "", "like --always, for shell commands that start with these `WORDS`")
	flags.BoolVar(&remember.SameHost, "host", false, "like --always, while the url argument has this call's host")
	ttl := flags.Duration("ttl", 0, "like --always, for this long, as in 8h")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if flags.Changed("ttl") && *ttl <= 0 || flags.Changed("prefix") && remember.GetCommandPrefix() == "" {
			return errors.New("--ttl must be above zero, and --prefix must not be empty")
		}
		if *ttl > 0 {
			remember.Ttl = durationpb.New(*ttl)
		}
		if *always || proto.Size(remember) > 0 {
			req.Remember = remember
		}
		return nil
	}
	return cmd
}

func rejectCommand() *cobra.Command {
	req := &registryv1.DecideRequest{Decision: registryv1.Decision_DECISION_REJECT}
	cmd := decision("reject ID", "Refuse a call, or decline a question", "Rejected.", req)
	cmd.Flags().StringVar(&req.Reason, "reason", "", "why, which the model is told")
	return cmd
}

func answerCommand() *cobra.Command {
	cmd := decision("answer ID 'JSON'", "Answer a tool's question", "Answered.", &registryv1.DecideRequest{Decision: registryv1.Decision_DECISION_ANSWER})
	cmd.Args = exactly(2)
	return cmd
}

func settleCommand() *cobra.Command {
	req := &registryv1.DecideRequest{}
	cmd := decision("settle ID (--retry | --done | --failed)", "Say what became of a call whose outcome is unknown", "Settled.", req)
	choices := map[*bool]registryv1.Decision{
		cmd.Flags().Bool("retry", false, "it did not run: send it again"):  registryv1.Decision_DECISION_RETRY,
		cmd.Flags().Bool("done", false, "it ran: tell the model so"):       registryv1.Decision_DECISION_DONE,
		cmd.Flags().Bool("failed", false, "tell the model that it failed"): registryv1.Decision_DECISION_FAILED,
	}
	cmd.Flags().StringVar(&req.Reason, "reason", "", "what you found, which the model is told")
	cmd.MarkFlagsOneRequired("retry", "done", "failed")
	cmd.MarkFlagsMutuallyExclusive("retry", "done", "failed")
	cmd.PreRun = func(*cobra.Command, []string) {
		for chosen, choice := range choices {
			if *chosen {
				req.Decision = choice
			}
		}
	}
	return cmd
}
