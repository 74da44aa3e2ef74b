package cli

import (
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/chat/termtext"
)

// note tells the person something that is not the command's result.
func note(format string, args ...any) {
	fmt.Fprintln(os.Stderr, printable(fmt.Sprintf(format, args...)))
}

// oneLine shortens text to a table's cell.
func oneLine(text string, width int) string {
	runes := []rune(strings.Join(strings.Fields(text[:min(len(text), 16*width)]), " "))
	if len(runes) > width {
		return string(runes[:width-1]) + "…"
	}
	return string(runes)
}

// jsonFlag adds --json.
func jsonFlag(cmd *cobra.Command) *bool { return cmd.Flags().Bool("json", false, "print JSON") }

func printJSON[T any](value T) error {
	out, err := json.Marshal(value, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true),
		jsontext.AllowDuplicateNames(true), json.Deterministic(true))
	if err != nil {
		return err
	}
	_, err = os.Stdout.Write(append(out, '\n'))
	return err
}

// listing is how rows of one kind are shown to a person.
type listing[T any] struct {
	// empty says that there are none, and what would add one.
	empty   string
	columns []string
	cells   func(T) []string
}

// print writes rows as a JSON array or as a table.
func (l listing[T]) print(rows []T, asJSON bool) error {
	if asJSON {
		return printJSON(rows)
	}
	if len(rows) == 0 {
		note("%s", l.empty)
		return nil
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	flat := strings.NewReplacer("\t", " ", "\n", " ")
	fmt.Fprintln(table, strings.Join(l.columns, "\t"))
	for _, row := range rows {
		cells := l.cells(row)
		for i := range cells {
			cells[i] = flat.Replace(printable(cells[i]))
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

// timeOf is the zero time, which `omitzero` leaves out, for an unset timestamp.
func timeOf(ts *timestamppb.Timestamp) time.Time {
	if ts == nil {
		return time.Time{}
	}
	return ts.AsTime()
}

// when shows a time in a table.
func when(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Local().Format(time.DateTime)
}

// printable makes text from tools, models and callers safe for a terminal.
func printable(text string) string { return termtext.Printable(text) }
