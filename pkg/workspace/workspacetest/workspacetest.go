// Package workspacetest calls built-in tools on real files.
package workspacetest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/parley-agents/parley/pkg/builtin"
	"github.com/parley-agents/parley/pkg/toolresult"
	"github.com/parley-agents/parley/pkg/workspace"
)

// Args is a call's arguments.
type Args map[string]any

// Bench is an empty workspace, in a folder of its own that a test may also use.
type Bench struct {
	testing.TB
	*workspace.Workspace
	Tools []builtin.Tool
}

// New makes a Bench.
func New(t testing.TB, tools ...builtin.Tool) *Bench {
	b := &Bench{TB: t, Workspace: &workspace.Workspace{Dir: filepath.Join(t.TempDir(), "work")}, Tools: tools}
	b.Check(os.Mkdir(b.Dir, 0o755))
	return b
}

// Check fails the test on an error.
func (b *Bench) Check(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// At is the real path of a name.
func (b *Bench) At(name string) string { return filepath.Join(b.Dir, name) }

// Put writes files, given as names and contents in turn, and their folders.
func (b *Bench) Put(files ...string) {
	b.Helper()
	for i := 0; i < len(files); i += 2 {
		b.Check(os.MkdirAll(filepath.Dir(b.At(files[i])), 0o755))
		b.Check(os.WriteFile(b.At(files[i]), []byte(files[i+1]), 0o644))
	}
}

// Link makes name a symbolic link.
func (b *Bench) Link(name, target string) {
	b.Helper()
	b.Check(os.MkdirAll(filepath.Dir(b.At(name)), 0o755))
	b.Check(os.Symlink(target, b.At(name)))
}

// Holds wants a file to have a content.
func (b *Bench) Holds(name, want string) {
	b.Helper()
	if got, err := os.ReadFile(b.At(name)); err != nil || string(got) != want {
		b.Errorf("%s holds %.300q (%v), want %.300q", name, got, err, want)
	}
}

// Call returns a tool's text, and whether it failed.
func (b *Bench) Call(name string, args Args) (text string, failed bool) {
	tool, _ := builtin.Find(b.Tools, name)
	arguments, _ := json.Marshal(args) // a test's own values
	result := tool.Run(b.Context(), b.Workspace, arguments)
	text, _ = toolresult.Read(result)
	return text, result.GetIsError()
}

// Does wants a call to succeed, and returns its text.
func (b *Bench) Does(name string, args Args) string {
	b.Helper()
	text, failed := b.Call(name, args)
	if failed {
		b.Errorf("%s %.200v failed: %.1000s", name, args, text)
	}
	return text
}

// Says wants a call to succeed with exactly this text.
func (b *Bench) Says(name string, args Args, want string) {
	b.Helper()
	if got := b.Does(name, args); got != want {
		b.Errorf("%s %.200v gave\n%.1000q, want\n%.1000q", name, args, got, want)
	}
}

// Refuses wants a call to fail with a text that has part in it, and returns the text.
func (b *Bench) Refuses(name string, args Args, part string) string {
	b.Helper()
	text, failed := b.Call(name, args)
	if !failed || !strings.Contains(text, part) {
		b.Errorf("%s %.200v gave %.1000q, want a failure that says %q", name, args, text, part)
	}
	return text
}
