package scenarios

import (
	"strings"
	"testing"

	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func TestAKeyIsAddedToARunningStack(t *testing.T) {
	fake := modeltest.New(t, func(req modeltest.Request) modeltest.Reply { return modeltest.Reply{Text: "I am " + req.Model} })
	s := harness.New(t, harness.Single)
	s.Env = append(s.Env, "ANTHROPIC_BASE_URL="+fake.URL, "OPENAI_BASE_URL="+fake.URL, "GOOGLE_GEMINI_BASE_URL="+fake.URL)
	s.Start()
	expect := func(r harness.Result, code int, stdout, stderr string) {
		t.Helper()
		if r.Code != code || !strings.Contains(r.Stdout, stdout) || !strings.Contains(r.Stderr, stderr) || strings.Contains(r.Stdout+r.Stderr, modeltest.Key) {
			t.Fatalf("got %+v, want code %d with %q and %q, and no key", r, code, stdout, stderr)
		}
	}
	expect(s.Run("ask", "Who?"), 0, "not a language model", "Using offline")

	s.Env = append(s.Env, "GEMINI_API_KEY="+modeltest.Key)
	expect(s.Run("ask", "Who?"), 0, "not a language model", "`parley models login gemini` adds it")
	expect(s.Run("models", "login", "gemini"), 0, "", "Using gemini:gemini-flash-latest")
	expect(s.Run("ask", "Who?"), 0, "I am gemini-flash-latest", "GEMINI_API_KEY is in the vault")

	expect(s.Run("models", "use", "gpt-6"), 1, "", "provider:model")
	expect(s.Run("models", "use", "anthropic:claude-x"), 0, "", "ANTHROPIC_API_KEY is not set")
	expect(s.Run("ask", "Who?"), 1, "", "parley models login anthropic")
	expect(s.Run("models", "login", "anthropic"), 1, "", "no key was given")
	s.Pipe(modeltest.Key+"\r\n", "models", "login", "anthropic")
	expect(s.Run("ask", "Who?"), 0, "I am claude-x", "")
	expect(s.Run("models", "list", "--json"), 0, `"model": "anthropic:claude-x"`, "")
}
