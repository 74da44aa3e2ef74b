//go:build interop

package interop

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parley-agents/parley/scripts/e2e/harness"
	"github.com/parley-agents/parley/scripts/e2e/interop/scenario"
)

func TestNATSCLIShowsTheAuditRecords(t *testing.T) {
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		n := newNote(t)
		s := n.start(t, mode, "")
		read := func() { expect(t, s.Must("ask", scenario.ReadTool+` {"path": "`+n.path+`"}`), n.content) }
		read()

		printed := strings.Split(s.Must("audit", "nats", "--credentials", s.Credentials), "\n")
		paste := func(words string) *harness.Process {
			i := slices.IndexFunc(printed, func(line string) bool { return strings.Contains(line, words) })
			if i < 0 {
				t.Fatalf("no command has %q: %q", words, printed)
			}
			return shell(t, printed[i])
		}
		expect(t, paste(" stream info ").Output(), "AUDIT", "parley.audit.>")
		expect(t, paste(" stream get ").Output(), "parley.audit.", `"action"`)

		live := paste(" sub ")
		harness.Eventually(t, "nats sub shows a call", func() bool {
			read()
			return strings.Contains(live.Stdout.String(), scenario.ReadTool)
		})
		expect(t, live.Stdout.String(), "parley.audit.tool-registry", n.path)
	})
}

// shell runs a line with the pinned NATS CLI on the path, and none of the user's settings.
func shell(t *testing.T, line string) *harness.Process {
	bin := filepath.Join(harness.Root(), ".bin")
	if _, err := os.Stat(filepath.Join(bin, "nats")); err != nil {
		t.Fatalf("%v; `make test-interop` builds it", err)
	}
	cmd := exec.Command("sh", "-c", "exec "+line)
	cmd.Env = []string{"PATH=" + bin, "XDG_CONFIG_HOME=" + t.TempDir()}
	return harness.Spawn(t, cmd)
}
