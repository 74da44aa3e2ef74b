//go:build long

package chaos

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

const insideVariable = "PARLEY_CHAOS_OWN_MOUNTS"

func TestAFullDisk(t *testing.T) {
	t.Parallel()
	if os.Getenv(insideVariable) == "" {
		rerunWithOwnMounts(t)
		return
	}
	together(t, map[string]func(*testing.T){
		"single": func(t *testing.T) {
			fullDisk(t, harness.Single, func(w *world, free func()) {
				free()
				w.healOrRestart()
			})
		},
		"single, restarted while full": func(t *testing.T) {
			fullDisk(t, harness.Single, func(w *world, free func()) {
				w.Processes[harness.All].Kill()
				if said := w.Launch(harness.All).Wait().Stderr; !strings.Contains(said, "space") {
					t.Errorf("a start on a full disk does not say why it fails: %s", said)
				}
				free()
				w.restart(harness.All)
			})
		},
		// A NATS of its own meets the full disk, and takes nothing more until it restarts.
		"split": func(t *testing.T) {
			fullDisk(t, harness.Split, func(w *world, free func()) {
				free()
				w.Processes[harness.Bus].Kill()
				w.restart(harness.Bus)
			})
		},
	})
}

func fullDisk(t *testing.T, mode harness.Mode, mend func(w *world, free func())) {
	disk := smallDisk(t)
	stack := harness.New(t, mode)
	stack.Home = filepath.Join(disk, "home")
	w := startWorld(t, stack)
	defer w.requireNoSpin()
	defer w.check()
	filler := filepath.Join(disk, "filler")
	w.withTurnsUnderWay(func() { fill(t, filler) })

	// A small message may still fit into the last page of a file.
	w.requireRefusal(strings.Repeat("refused ", 8<<10), "space", "disk")
	var late *message
	for late == nil || !isClosed(late.refused) {
		late = w.send("late", w.plans.add("openai-responses", step{write}))
		harness.Eventually(t, "a turn is accepted or refused", func() bool { return isClosed(late.accepted) || isClosed(late.refused) })
	}
	t.Logf("a door is told: %s", rpc.Message(late.refusal))
	mend(w, func() { w.must(os.Remove(filler)) })
}

// healOrRestart restarts the one process only if it asks for that, as it does
// when a write was already on its way as the disk filled.
func (w *world) healOrRestart() {
	m := w.send("healed", w.plans.add("anthropic", step{write}))
	harness.Eventually(w.t, "a turn is accepted or refused", func() bool { return isClosed(m.accepted) || isClosed(m.refused) })
	if isClosed(m.refused) && strings.Contains(m.refusal.Error(), "restart Parley") {
		w.t.Logf("restarting, because %s", rpc.Message(m.refusal))
		w.Processes[harness.All].Kill()
		w.restart(harness.All)
	}
}

// smallDisk mounts a file system in memory.
func smallDisk(t *testing.T) string {
	dir := t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=64m,mode=0700"); err != nil {
		cannotMount(t, err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
	return dir
}

func fill(t *testing.T, path string) {
	file, err := os.Create(path)
	for block := make([]byte, 1<<20); err == nil; {
		_, err = file.Write(block)
	}
	if file.Close(); !errors.Is(err, syscall.ENOSPC) {
		t.Fatal(err)
	}
}

// rerunWithOwnMounts runs the test again as root of a user namespace, where
// anyone may mount, and whose mounts end with it.
func rerunWithOwnMounts(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), insideVariable+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	output, err := cmd.CombinedOutput()
	t.Logf("in a namespace:\n%s", output)
	switch {
	case cmd.Process == nil:
		cannotMount(t, err)
	case err != nil:
		t.Fatal(err)
	case strings.Contains(string(output), "--- SKIP"):
		t.SkipNow()
	}
}

func cannotMount(t *testing.T, cause error) {
	report := t.Skipf
	if os.Getenv("CI") == "true" {
		report = t.Fatalf
	}
	report("a full disk needs a mount in a user namespace, which this system refuses: %v", cause)
}
