//go:build interop

package interop

import (
	"os"
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/parley-agents/parley/scripts/e2e/harness"
	"github.com/parley-agents/parley/scripts/e2e/interop/scenario"
)

// loopbackOnly reports whether the test runs where there is no other network.
// If not, it has run the test again there.
func loopbackOnly(t *testing.T) bool {
	const mark = "PARLEY_TEST_LOOPBACK_ONLY"
	if os.Getenv(mark) == "" {
		harness.Binary(t, harness.Parley)
		cmd := exec.Command("unshare", "--user", "--map-root-user", "--net", "--", os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), mark+"=1")
		expect(t, harness.Spawn(t, cmd).Output(), "--- PASS: "+t.Name())
		return false
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(socket)
	loopback, _ := unix.NewIfreq("lo") // it fails only for a long name
	loopback.SetUint16(unix.IFF_UP)
	if err := unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback); err != nil {
		t.Fatal(err)
	}
	return true
}

func TestClaudeCodeConnectsToTheDoor(t *testing.T) {
	if !loopbackOnly(t) {
		return
	}
	s, home := harness.New(t, harness.Single), t.TempDir()
	s.UseTool(nil)
	token := openDoor(t, s, "fake", "")
	claude := func(args ...string) string {
		cmd := exec.Command("node", append([]string{scenario.Path("node_modules", "@anthropic-ai", "claude-code", "cli-wrapper.cjs"), "mcp"}, args...)...)
		cmd.Dir, cmd.Env = home, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "CLAUDE_CONFIG_DIR=" + home, "BROWSER=true", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}
		return harness.Spawn(t, cmd).Output()
	}
	claude("add", "--transport", "http", "parley", s.URL+"/api/mcp", "--header", "Authorization: Bearer "+token)
	expect(t, claude("list"), "parley: "+s.URL+"/api/mcp (HTTP) - ✔ Connected")
}
