//go:build long

package chaos

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/parley-agents/parley/pkg/disk"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func TestALowDiskIsReportedWhileWorkGoesOn(t *testing.T) {
	t.Parallel()
	if os.Getenv(insideVariable) == "" {
		rerunWithOwnMounts(t)
		return
	}
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		const warning = "has less than 32 MiB free"
		dir, stack := smallDisk(t), harness.New(t, mode)
		if err := syscall.Mount("tmpfs", dir, "tmpfs", syscall.MS_REMOUNT, "size=320m"); err != nil {
			t.Fatal(err)
		}
		stack.Home = filepath.Join(dir, "home")
		if status := stack.Start().Must("status"); strings.Contains(status, warning) {
			t.Errorf("an empty disk is reported:\n%s", status)
		}
		harness.WriteFile(t, filepath.Join(dir, "filler"), strings.Repeat("x", int(disk.Of(dir).Free-28<<20)))
		if status := stack.Must("status"); strings.Count(status, warning) != 1 {
			t.Errorf("want %q once in:\n%s", warning, status)
		}
		stack.Pipe("value", "vault", "set", "STILL_WRITES")
		stack.Crash()
		harness.Eventually(t, "the warning is logged", func() bool {
			if mode == harness.Split {
				return strings.Contains(stack.Processes[rpc.Audit].Stderr.String(), warning)
			}
			text, _ := os.ReadFile(filepath.Join(stack.Home, "logs", "parley.log"))
			return strings.Contains(string(text), warning)
		})
	})
}
