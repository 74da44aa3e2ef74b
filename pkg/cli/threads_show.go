package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/parley-agents/parley/pkg/caller"
	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	"github.com/parley-agents/parley/pkg/turn"
)

type turnRow struct {
	Turn      uint64    `json:"turn"`
	Requested time.Time `json:"requested"`
	Agent     string    `json:"agent"`
	Caller    string    `json:"caller"`
	Message   string    `json:"message"`
	Steps     []stepRow `json:"steps"`
	// State is queued, running, waiting, done, failed or cancelled.
	State string   `json:"state"`
	Reply string   `json:"reply,omitempty"`
	Error string   `json:"error,omitempty"`
	Usage usageRow `json:"usage"`
}

type stepRow struct {
	// Kind is text, call, result, wait or summary.
	Kind      string         `json:"kind"`
	ID        string         `json:"id,omitempty"`
	Tool      string         `json:"tool,omitempty"`
	Arguments jsontext.Value `json:"arguments,omitzero"`
	Text      string         `json:"text,omitempty"`
	IsError   bool           `json:"is_error,omitzero"`
}

type usageRow struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cache_read_tokens"`
	CacheWrite int64 `json:"cache_write_tokens"`
	Reasoning  int64 `json:"reasoning_tokens"`
}

func (u *usageRow) add(usage *modelv1.Usage) {
	u.Input += usage.GetInputTokens()
	u.Output += usage.GetOutputTokens()
	u.CacheRead += usage.GetCacheReadTokens()
	u.CacheWrite += usage.GetCacheWriteTokens()
	u.Reasoning += usage.GetReasoningTokens()
}

func newTurnRow(turn *runtimev1.ReadThreadResponse) turnRow {
	req := turn.GetRequest()
	row := turnRow{
		Turn: turn.GetTurn(), Requested: timeOf(turn.GetRequested()), Agent: req.GetAgent(), Caller: caller.Display(req.GetCaller()),
		Message: req.GetText(), State: "queued",
	}
	for _, event := range turn.GetEvents() {
		if event.GetDelivered() == nil {
			row.add(event)
		}
	}
	return row
}

func (r *turnRow) add(event *threadv1.Event) {
	r.State = "running"
	switch kind := event.GetKind().(type) {
	case *threadv1.Event_Output:
		r.Usage.add(kind.Output.GetUsage())
		r.addCalls(kind.Output.GetMessage())
	case *threadv1.Event_Result:
		m := kind.Result.GetMessage()
		r.Steps = append(r.Steps, stepRow{Kind: "result", ID: m.GetCallId(), Tool: m.GetTool(), Text: m.GetText(), IsError: m.GetIsError()})
	case *threadv1.Event_Parked:
		r.State = "waiting"
		for _, wait := range kind.Parked.GetWaits() {
			r.Steps = append(r.Steps, stepRow{Kind: "wait", ID: wait.GetId(), Tool: wait.GetName()})
		}
	case *threadv1.Event_Compacted:
		r.Usage.add(kind.Compacted.GetUsage())
		r.Steps = append(r.Steps, stepRow{Kind: "summary", Text: kind.Compacted.GetSummary()})
	case *threadv1.Event_Ended:
		if r.State = turn.OutcomeName(kind.Ended.GetOutcome()); r.State == "done" {
			r.Reply = kind.Ended.GetText()
		} else {
			r.Error = kind.Ended.GetText()
		}
	}
}

// addCalls leaves out a message with no calls, which is the reply.
func (r *turnRow) addCalls(m *modelv1.Message) {
	if len(m.GetCalls()) > 0 && m.GetText() != "" {
		r.Steps = append(r.Steps, stepRow{Kind: "text", Text: m.GetText()})
	}
	for _, call := range m.GetCalls() {
		step := stepRow{Kind: "call", ID: call.GetId(), Tool: call.GetName(), Arguments: call.GetArguments()}
		if !step.Arguments.IsValid() {
			step.Arguments, step.Text = nil, string(call.GetArguments())
		}
		r.Steps = append(r.Steps, step)
	}
}

func (r *turnRow) String() string {
	lines := []string{fmt.Sprintf("%s (%s):\n%s\n", r.Caller, when(r.Requested), r.Message)}
	for _, step := range r.Steps {
		lines = append(lines, step.String())
	}
	switch {
	case r.State == "done":
		lines = append(lines, fmt.Sprintf("%s (%d tokens in, %d out):\n%s", r.Agent, r.Usage.Input, r.Usage.Output, r.Reply))
	case r.Error != "":
		lines = append(lines, fmt.Sprintf("[%s: %s]", r.State, r.Error))
	default:
		lines = append(lines, "["+r.State+"]")
	}
	return strings.Join(lines, "\n") + "\n"
}

func (s stepRow) String() string {
	text := strings.ReplaceAll(strings.TrimSpace(s.Text), "\n", "\n    ")
	switch {
	case s.Kind == "call":
		return fmt.Sprintf("  → %s %s%s", s.Tool, string(s.Arguments), text)
	case s.Kind == "wait":
		return fmt.Sprintf("  … %s waits (%s)", s.Tool, s.ID)
	case s.Kind == "summary":
		return "  [summarised for the model] " + text
	case s.IsError:
		return "  ✗ " + text
	case s.Kind == "result":
		return "  ← " + text
	default:
		return "  " + text
	}
}

func threadsShowCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show NAME", Short: "Print a thread's whole transcript", Args: exactly(1)}
	agent, asJSON := cmd.Flags().String("agent", "", "whose thread, if several have this name"), jsonFlag(cmd)
	cmd.RunE = withStack(func(ctx context.Context, s *stack, args []string) error {
		stream, err := runtimev1.NewRuntimeServiceClient(s).ReadThread(ctx, &runtimev1.ReadThreadRequest{Thread: args[0], Agent: *agent})
		var rows []turnRow
		for err == nil {
			var turn *runtimev1.ReadThreadResponse
			if turn, err = stream.Recv(); err != nil {
				break
			}
			if row := newTurnRow(turn); *asJSON {
				rows = append(rows, row)
			} else {
				fmt.Println(printable(row.String()))
			}
		}
		switch {
		case !errors.Is(err, io.EOF):
			return err
		case *asJSON:
			return printJSON(rows)
		}
		return nil
	})
	return cmd
}
