package manual

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/parley-agents/parley/pkg/cli"
)

// The manual shows synopses, such as `parley mcp list [--json]`, which no shell
// parser takes. So commands are found by their shape.
var (
	quoted     = regexp.MustCompile(`'[^'\n]*'|"[^"\n]*"`)
	invocation = regexp.MustCompile(`(?m)(?:^\s*|\$ |[|;&] |\(| -- |\./)parley +([^\n|;&)<>#]*)`)
	flagName   = regexp.MustCompile(`^\[?(--?[a-z][a-z0-9-]*)`)
)

// parley returns the commands, with those that cobra adds when it runs.
func parley() *cobra.Command {
	root := cli.Command(nil)
	root.Version = "any"
	root.InitDefaultVersionFlag()
	root.InitDefaultCompletionCmd()
	return root
}

// invocations returns the words after each `parley` in some code.
func invocations(code string) (all [][]string) {
	code = quoted.ReplaceAllString(strings.ReplaceAll(code, "\\\n", ""), "TEXT")
	for _, match := range invocation.FindAllStringSubmatch(code, -1) {
		own, _, _ := strings.Cut(match[1], " -- ")
		all = append(all, strings.Fields(own))
	}
	return all
}

func checkInvocation(root *cobra.Command, words []string) error {
	cmd := root
	for len(words) > 0 && cmd.HasSubCommands() && !strings.HasPrefix(words[0], "-") && words[0] != "COMMAND" {
		i := slices.IndexFunc(cmd.Commands(), func(c *cobra.Command) bool { return c.Name() == words[0] })
		if i < 0 {
			return fmt.Errorf("`%s` has no command %s", cmd.CommandPath(), words[0])
		}
		cmd, words = cmd.Commands()[i], words[1:]
	}
	for _, word := range words {
		if flag := flagName.FindStringSubmatch(word); flag != nil && !hasFlag(cmd, flag[1]) {
			return fmt.Errorf("`%s` has no flag %s", cmd.CommandPath(), flag[1])
		}
	}
	return nil
}

func hasFlag(cmd *cobra.Command, flag string) bool {
	cmd.InitDefaultHelpFlag()
	if name, long := strings.CutPrefix(flag, "--"); long {
		return cmd.Flag(name) != nil
	}
	return cmd.Flags().ShorthandLookup(flag[1:2]) != nil
}

func anyHasFlag(cmd *cobra.Command, flag string) bool {
	return hasFlag(cmd, flag) || slices.ContainsFunc(cmd.Commands(), func(c *cobra.Command) bool { return anyHasFlag(c, flag) })
}

func TestCommandsExist(t *testing.T) {
	root, shown := parley(), 0
	for _, p := range readPages(t) {
		code := slices.Clone(p.spans)
		for _, b := range p.blocks {
			code = append(code, b.code)
		}
		for _, words := range invocations(strings.Join(code, "\n")) {
			shown++
			if err := checkInvocation(root, words); err != nil {
				t.Errorf("%s: %v", p.path, err)
			}
		}
	}
	if shown < 150 {
		t.Errorf("found only %d commands", shown)
	}
}

func TestFlagsShownAloneExist(t *testing.T) {
	root := parley()
	for _, p := range readPages(t) {
		for _, span := range p.spans {
			if flag := flagName.FindString(span); strings.HasPrefix(flag, "--") && !anyHasFlag(root, flag) {
				t.Errorf("%s: no command has the flag %s", p.path, flag)
			}
		}
	}
}

func TestWrongCommandsAreFound(t *testing.T) {
	for _, code := range []string{
		"parley upp",
		"$ parley mcp lst",
		"parley mcp list [--yaml]",
		"parley mcp logs NAME -z",
		"T=$(parley tokens mint \\\n --lable x)",
		`git diff | parley ask "a | b" --fast`,
		"claude mcp add parley -- parley mcp serv",
	} {
		if !slices.ContainsFunc(invocations(code), func(words []string) bool { return checkInvocation(parley(), words) != nil }) {
			t.Errorf("%s passes", code)
		}
	}
}
