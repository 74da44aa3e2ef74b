// Package agents tests the Agents pages and the tokens' section against the real binary.
package agents

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parley-agents/parley/scripts/e2e/dashboardtest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

const (
	supportFile = "agents/support/agent.json5"
	// handWritten has what a form could lose: comments, line ends, blanks around a
	// value, a manager that is gone, and credentials.
	handWritten = `// The support desk.
{
  description: '  Answers <b>questions</b>\r\nin two lines ',
  system_prompt: '\nBe brief.\u0000\n',
  model: 'offline', // for now
  tools: [
    'mcp__fake_l*', // reads alone
    'read_file',
  ],
  limits: { steps: 0x10, turn_minutes: 1.50 },
  org: { manager: 'gone', output_agents: ['nobody'] },
  schedule: [{ cron: '0 9 1 1 *', timezone: '', message: 'Happy\r\nnew year' }],
  remote_agents: [
    // Billing is theirs.
    { name: 'acme', url: 'https://acme.example/a?key=query-secret', auth: 'bearer', credential: 'literal-secret' },
  ],
}
`
)

type rig struct {
	*harness.Stack
	*dashboardtest.Client
	t *testing.T
}

// start runs a stack with the agent support, the server fake, and further files as pairs of name and content.
func start(t *testing.T, mode harness.Mode, files ...string) *rig {
	t.Parallel()
	s := harness.New(t, mode)
	s.Write(supportFile, handWritten)
	s.UseTool(nil)
	for i := 0; i < len(files); i += 2 {
		s.Write(files[i], files[i+1])
	}
	return &rig{s.Start(), dashboardtest.Admin(t, s), t}
}

// form loads the form that a page posts to itself, with line ends as a browser sends them.
func (r *rig) form(path string) url.Values {
	r.t.Helper()
	form := r.Get(path).Want(http.StatusOK).Form(path)
	for _, values := range form {
		for i, value := range values {
			values[i] = strings.ReplaceAll(value, "\n", "\r\n")
		}
	}
	return form
}

// change sends a page's form with pairs of name and value set in it.
func (r *rig) change(path string, pairs ...string) *dashboardtest.Page {
	r.t.Helper()
	return r.Submit(path, with(r.form(path), pairs...))
}

func (r *rig) save(path string, pairs ...string) {
	r.t.Helper()
	r.change(path, pairs...).Want(http.StatusNoContent)
}

func with(form url.Values, pairs ...string) url.Values {
	for i := 0; i < len(pairs); i += 2 {
		form.Set(pairs[i], pairs[i+1])
	}
	return form
}

func (r *rig) file() string {
	r.t.Helper()
	data, err := os.ReadFile(filepath.Join(r.Home, supportFile))
	if err != nil {
		r.t.Fatal(err)
	}
	return string(data)
}

// wantFile compares the file with the hand-written one, after pairs of old and new text.
func (r *rig) wantFile(pairs ...string) {
	r.t.Helper()
	if got, want := r.file(), strings.NewReplacer(pairs...).Replace(handWritten); got != want {
		r.t.Fatalf("the file is\n%s\nwant\n%s", got, want)
	}
}
