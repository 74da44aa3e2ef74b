//go:build interop

// Package conformance_test runs the official MCP conformance suite, and the
// reference server, against Parley's client.
package conformance_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func installed(t *testing.T, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("..", "node_modules", ".bin", name))
	if err == nil {
		_, err = os.Stat(path)
	}
	if err != nil {
		t.Fatalf("%v; run npm ci in scripts/e2e", err)
	}
	return path
}

func TestEveryRequiredClientScenario(t *testing.T) {
	suite, dir := installed(t, "conformance"), t.TempDir()
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", dir, "./client").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for revision, required := range map[string]int{"2026-07-28": 32, "2025-11-25": 18} {
		t.Run(revision, func(t *testing.T) {
			cmd := exec.CommandContext(t.Context(), suite, "client", "--command", "./client", "--requirements", revision)
			cmd.Dir = dir
			out, err := cmd.CombinedOutput()
			// The suite's status covers the required scenarios alone.
			if passed := strings.Count(string(out), "\n✓ "); err != nil || passed < required {
				t.Fatalf("%d of %d passed: %v\n%s", passed, required, err, out)
			}
		})
	}
}
