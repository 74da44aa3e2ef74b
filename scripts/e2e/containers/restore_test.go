//go:build containers

package containers

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

// TestALaptopMovesIntoCompose follows docs/backup.md.
func TestALaptopMovesIntoCompose(t *testing.T) {
	const read = "Read the note."
	fake := modeltest.New(t, func(req modeltest.Request) modeltest.Reply {
		if last := req.Last(); last.Role == modeltest.User && strings.Contains(last.Text, read) {
			return modeltest.Reply{Calls: []modeltest.Call{{Name: "read_file", Arguments: `{"path":"note.txt"}`}}}
		}
		return modeltest.Reply{Text: req.Last().Text}
	})
	laptop := harness.New(t, harness.Single)
	laptop.Env = append(laptop.Env, "ANTHROPIC_API_KEY="+modeltest.Key, "ANTHROPIC_BASE_URL="+fake.URL)
	laptop.Write("agents/assistant/workspace/note.txt", "from the laptop")
	laptop.Start()
	laptop.Pipe("s3cret", "vault", "set", "PLANTED")
	laptop.Must("ask", "--thread", "talk", "said on the laptop")
	folder := t.TempDir()
	laptop.Must("backup", filepath.Join(folder, "parley.zip"), "--with-key")
	laptop.Processes[harness.All].Signal(syscall.SIGTERM)

	d := newDeployment(t, "ANTHROPIC_API_KEY="+modeltest.Key+"\nANTHROPIC_BASE_URL="+onTheBridge(t, fake.URL))
	owner := d.giveAway()
	d.compose("run", "--rm", "-v", folder+":/backup:ro", "restore", "/backup/parley.zip")
	d.up()
	for want, got := range map[string]string{
		"said on the laptop": d.parley("threads", "show", "talk"),
		"from the laptop":    d.parley("ask", read),
		"PLANTED":            d.parley("vault", "rotate") + d.parley("vault", "list"),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("want %q in %q", want, got)
		}
	}
	d.parley("doors", "open", "mcp")
	d.expectEditableBy(owner, "config.yaml")
	d.parley("audit", "verify")
	d.parley("backup", filepath.Join(folder, "compose.zip"))
}
