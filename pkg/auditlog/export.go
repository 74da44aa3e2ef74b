package auditlog

import (
	"bufio"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
)

// Batch is a response that holds records.
type Batch interface{ GetRecords() [][]byte }

// Receive hands each batch of a stream to handle, until the stream ends.
func Receive[B Batch](next func() (B, error), handle func([][]byte) error) error {
	for {
		batch, err := next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = handle(batch.GetRecords())
		}
		if err != nil {
			return err
		}
	}
}

// Export writes the records that req names to w as they come. The format is
// "jsonl", byte for byte, or "csv", in which a spreadsheet finds no formula.
func Export(ctx context.Context, trail auditv1.AuditServiceClient, req *auditv1.ExportRequest, format string, w io.Writer) error {
	write := func(lines [][]byte) error { return WriteLines(w, lines) }
	if format == "csv" {
		write = csvWriter(w)
	} else if format != "jsonl" {
		return status.Errorf(codes.InvalidArgument, "%q is not a format; use jsonl or csv", format)
	}
	stream, err := trail.Export(ctx, req)
	if err == nil {
		err = Receive(stream.Recv, write)
	}
	if err != nil {
		return err
	}
	return write(nil) // a table with no rows still has its heading
}

// WriteLines writes each of lines, and a line end.
func WriteLines(w io.Writer, lines [][]byte) error {
	out := bufio.NewWriter(w)
	for _, line := range lines {
		fmt.Fprintf(out, "%s\n", line)
	}
	return out.Flush()
}

func csvWriter(w io.Writer) func([][]byte) error {
	// A spreadsheet that is set to another separator starts a cell after it too.
	formula := regexp.MustCompile(`(^|[;\t\r\n])([ \pZ"]*[-=+@＝＋－＠])`)
	rows := [][]string{{"time", "service", "action", "caller", "principal", "via", "agent", "thread", "target", "call", "outcome", "detail", "arguments", "result"}}
	return func(lines [][]byte) error {
		for _, line := range lines {
			row := Decode(line).cells()
			for i, cell := range row {
				if strings.ContainsAny(cell, "-=+@＝＋－＠") {
					row[i] = formula.ReplaceAllString(cell, "$1'$2")
				}
			}
			rows = append(rows, row)
		}
		defer func() { rows = rows[:0] }()
		return csv.NewWriter(w).WriteAll(rows)
	}
}

func (r Record) cells() []string {
	return []string{
		r.Time.Format(time.RFC3339Nano), r.Service, r.Action, r.Caller, r.Principal, strings.Join(r.Via, " "),
		r.Agent, r.Thread, r.Target, r.Call, r.Outcome, r.Detail, string(r.Arguments), string(r.Result),
	}
}
