package manual

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var update = flag.Bool("update", false, "write the tables of docs/cli.md")

const (
	referencePath = top + "/docs/cli.md"
	generatedMark = "<!-- `go test ./scripts/manual -update` writes all that follows. -->\n"
)

func TestTheReferenceIsCurrent(t *testing.T) {
	// These are the defaults of flags.
	t.Setenv("PARLEY_NATS", "")
	t.Setenv("PARLEY_CREDENTIALS", "")
	have := string(readFile(t, referencePath))
	preface, _, _ := strings.Cut(have, generatedMark)
	want := preface + generatedMark + reference(parley())
	if *update {
		if err := os.WriteFile(referencePath, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if have != want {
		t.Error("docs/cli.md differs from the commands; run `go test ./scripts/manual -update`")
	}
}

func reference(root *cobra.Command) string {
	var out strings.Builder
	for _, cmd := range root.Commands() {
		if !cmd.Hidden && cmd.Name() != "completion" {
			fmt.Fprintf(&out, "\n## %s\n\n| Command or flag | Does |\n|---|---|\n%s\n", cmd.Name(), strings.Join(rows(cmd), "\n"))
		}
	}
	return out.String()
}

func rows(cmd *cobra.Command) (all []string) {
	if cmd.Hidden {
		return nil
	}
	if !cmd.HasSubCommands() {
		all = append(all, row("**`"+cmd.Parent().CommandPath()+" "+cmd.Use+"`**", cmd.Short))
	}
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if !f.Hidden {
			all = append(all, flagRow(f))
		}
	})
	for _, child := range cmd.Commands() {
		all = append(all, rows(child)...)
	}
	return all
}

func flagRow(f *pflag.Flag) string {
	value, usage := pflag.UnquoteUsage(f)
	value = strings.NewReplacer("stringArray", "VALUE", "strings", "VALUE", "string", "VALUE", "uint32", "N").Replace(value)
	if _, repeats := f.Value.(pflag.SliceValue); repeats {
		value += "…"
	}
	name := strings.TrimSpace("--" + f.Name + " " + strings.ToUpper(value))
	if f.Shorthand != "" {
		name = "-" + f.Shorthand + ", " + name
	}
	if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, f.DefValue) {
		usage += " (default " + f.DefValue + ")"
	}
	return row("`"+name+"`", usage)
}

func row(name, does string) string {
	does = strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`, "$", `\$`).Replace(does)
	return "| " + strings.ReplaceAll(name, "|", `\|`) + " | " + does + " |"
}
