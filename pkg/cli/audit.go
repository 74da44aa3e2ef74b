package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/auditlog"
	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
)

func auditCommand() *cobra.Command {
	return group("audit", "The record of who did what",
		auditListCommand(), auditTailCommand(), auditExportCommand(), auditVerifyCommand(), auditNATSCommand())
}

func auditFilterFlags(cmd *cobra.Command) *auditv1.Filter {
	f := &auditv1.Filter{}
	cmd.Flags().StringVar(&f.Action, "action", "", "only this action, such as tool.call, or this kind, such as vault")
	cmd.Flags().StringVar(&f.Agent, "agent", "", "only this agent")
	cmd.Flags().StringVar(&f.Principal, "principal", "", "only this principal, such as user:owner or token:ID")
	cmd.Flags().StringVar(&f.Target, "target", "", "only this tool, secret or token id")
	cmd.Flags().StringVar(&f.Thread, "thread", "", "only this thread")
	cmd.Flags().StringVar(&f.Call, "call", "", "only this call")
	cmd.Flags().StringVar(&f.Outcome, "outcome", "", "only this outcome, such as error")
	cmd.Flags().StringVar(&f.Text, "search", "", "only records that have all of these `words`")
	cmd.Flags().Func("since", "only from this `time` on: 90m, 7d, 2006-01-02 or 2006-01-02T15:04:05Z", setTime(&f.Since))
	cmd.Flags().Func("until", "only before this `time`, given as for --since", setTime(&f.Until))
	return f
}

func setTime(field **timestamppb.Timestamp) func(string) error {
	return func(text string) error {
		at, err := parseSince(text)
		*field = timestamppb.New(at)
		return err
	}
}

func parseSince(text string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, time.DateTime, time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return t, nil
		}
	}
	span, err := parseSpan(text)
	if err != nil {
		return time.Time{}, errors.New("give a length of time such as 90m or 7d, a date such as 2006-01-02, or a time such as 2006-01-02T15:04:05Z")
	}
	return time.Now().Add(-span), nil
}

func auditListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the newest records, oldest first", Args: exactly(0)}
	filter, asJSON := auditFilterFlags(cmd), jsonFlag(cmd)
	limit := cmd.Flags().Uint32P("limit", "n", 100, "how many records; with --json, 100000 unless set")
	cmd.RunE = withStack(func(ctx context.Context, s *stack, _ []string) error {
		if *asJSON && !cmd.Flags().Changed("limit") { // a script would not notice a short list
			*limit = 100_000
		}
		if *limit == 0 {
			return errors.New("--limit is at least 1; `parley audit export` prints every record")
		}
		stream, err := auditv1.NewAuditServiceClient(s).List(ctx, &auditv1.ListRequest{Filter: filter, Limit: *limit})
		if err != nil {
			return err
		}
		var records []jsontext.Value
		err = auditlog.Receive(stream.Recv, func(batch [][]byte) error {
			for _, record := range batch {
				records = append(records, record)
			}
			return nil
		})
		if err != nil {
			return err
		}
		if len(records) == int(*limit) && !cmd.Flags().Changed("limit") {
			note("These are the newest %d; --limit shows more.", *limit)
		}
		return listing[jsontext.Value]{
			empty:   "No record matches.",
			columns: []string{"TIME", "ACTION", "CALLER", "AGENT", "TARGET", "OUTCOME", "DETAIL"},
			cells:   recordCells,
		}.print(records, *asJSON)
	})
	return cmd
}

func recordCells(line jsontext.Value) []string {
	r := auditlog.Decode(line)
	cells := []string{when(r.Time), r.Action, r.Caller, r.Agent, r.Target, r.Outcome, cmp.Or(r.Detail, string(r.Arguments), string(r.Result))}
	for i, cell := range cells {
		cells[i] = cmp.Or(oneLine(cell, 64), "-")
	}
	return cells
}

func auditTailCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "tail", Short: "Show the last records, and new ones as they come", Args: exactly(0)}
	filter := auditFilterFlags(cmd)
	asJSON := cmd.Flags().Bool("json", false, "print JSON Lines")
	limit := cmd.Flags().Uint32P("limit", "n", 10, "how many earlier records come first")
	cmd.RunE = withStack(func(ctx context.Context, s *stack, _ []string) error {
		stream, err := auditv1.NewAuditServiceClient(s).Tail(ctx, &auditv1.TailRequest{Filter: filter, Limit: *limit})
		if err != nil {
			return err
		}
		if *asJSON {
			return auditlog.Receive(stream.Recv, printLines)
		}
		return auditlog.Receive(stream.Recv, func(batch [][]byte) error {
			for i, record := range batch {
				batch[i] = []byte(printable(strings.Join(recordCells(record), "  ")))
			}
			return printLines(batch)
		})
	})
	return cmd
}

func auditExportCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "export", Short: "Print every record, as JSON Lines or CSV", Args: exactly(0)}
	filter := auditFilterFlags(cmd)
	format := cmd.Flags().String("format", "jsonl", "jsonl, or csv that is safe to open in a spreadsheet")
	cmd.RunE = withStack(func(ctx context.Context, s *stack, _ []string) error {
		return auditlog.Export(ctx, auditv1.NewAuditServiceClient(s), &auditv1.ExportRequest{Filter: filter}, *format, os.Stdout)
	})
	return cmd
}

func printLines(lines [][]byte) error { return auditlog.WriteLines(os.Stdout, lines) }
