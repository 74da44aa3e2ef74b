package cli

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"

	"github.com/parley-agents/parley/pkg/config"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
)

// showReview tells a person all that trusting a project's file would let happen.
func showReview(review *configv1.ReviewProjectResponse) error {
	var servers map[string]config.Server
	if err := json.Unmarshal(review.GetServersJson(), &servers); err != nil {
		return fmt.Errorf("read the project's review: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		note("  %s", shownWords(name))
		showServerEntry(servers[name])
	}
	showLine("Secrets that it reads from the vault:", review.GetSecrets()...)
	showLine("Variables that it reads from Parley's environment:", review.GetVariables()...)
	showLine("Global servers that it replaces here:", review.GetReplaces()...)
	warnOf(review)
	return nil
}

func warnOf(review *configv1.ReviewProjectResponse) {
	for _, problem := range review.GetProblems() {
		note("warning: %s", problem)
	}
}

func showServerEntry(s config.Server) {
	if s.Disabled {
		note("    is disabled")
		return
	}
	showLine("    runs", append([]string{s.Command}, s.Args...)...)
	showLine("    in", s.Cwd)
	showLine("    with the variables", shownPairs(s.Env)...)
	showLine("    connects to", s.URL)
	showLine("    with the headers", shownPairs(s.Headers)...)
	if o := s.OAuth; o != nil {
		showLine("    signs in at", o.AuthorizationURL)
		showLine("    gets tokens from", o.TokenURL)
	}
	showLine("    counts as read-only, to run without asking:", s.ReadOnly...)
}

func shownPairs(values map[string]string) (pairs []string) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		pairs = append(pairs, name+"="+values[name])
	}
	return pairs
}

func showLine(label string, words ...string) {
	if strings.Join(words, "") != "" {
		note("%s %s", label, shownWords(words...))
	}
}

// shownWords quotes each word that could pass for several, or for another line.
func shownWords(words ...string) string {
	shown := slices.Clone(words)
	for i, word := range shown {
		if word == "" || strings.ContainsFunc(word, func(r rune) bool { return r == ' ' || r == '"' || !unicode.IsPrint(r) }) {
			shown[i] = strconv.Quote(word)
		}
	}
	return strings.Join(shown, " ")
}
