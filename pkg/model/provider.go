// Package model talks to language models.
package model

import (
	"slices"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/secret"
)

// KeyNames lists every secret that Choose, Resolve and Providers may read.
func KeyNames(models config.Models) []string {
	names := []string{"ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "OLLAMA_HOST"}
	for _, p := range models.Providers {
		names = slices.Concat(names, secret.VaultNames(p.APIKey), secret.VaultNames(p.BaseURL))
	}
	slices.Sort(names)
	return slices.Compact(names)
}
