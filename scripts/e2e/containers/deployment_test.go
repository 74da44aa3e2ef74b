//go:build containers

// Package containers tests deploy/ as it is, on a Docker engine on this Linux
// machine. It pulls no base image: standins.sh makes them from local programs.
package containers

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/parley-agents/parley/scripts/e2e/harness"
	"github.com/parley-agents/parley/scripts/e2e/interop/scenario"
)

const standIns = `GO_IMAGE=parley-standin:go
BASE_IMAGE=parley-standin:base
NODE_IMAGE=parley-standin:node
UV_IMAGE=parley-standin:uv
NATS_CLI_IMAGE=parley-standin:natscli
NATS_IMAGE=parley-standin:nats
`

// deployment is a compose project in a copy of the repository, which leaves a
// developer's own deploy/.env and deploy/config alone.
type deployment struct {
	t                     *testing.T
	dir, name, url, token string
}

// newDeployment writes deploy/.env, with env at its end, and starts nothing.
func newDeployment(t *testing.T, env string) *deployment {
	clone, address := t.TempDir(), harness.FreeAddress(t)
	d := &deployment{t: t, dir: filepath.Join(clone, "deploy"), name: "parley-test-" + strings.ToLower(rand.Text()[:8]), url: "http://" + address}
	run(t, harness.Root(), "sh", "-c", `git ls-files -z -co --exclude-standard | tar -c --null -T - --ignore-failed-read | tar -x -C "$0"`, clone)
	run(t, clone, scenario.Path("containers", "standins.sh"))
	_, port, _ := strings.Cut(address, ":")
	d.write(".env", fmt.Sprintf("%sCOMPOSE_PROJECT_NAME=%s\nPARLEY_PORT=%s\n%s\n", standIns, d.name, port, env))
	t.Cleanup(d.remove)
	return d
}

// run has no time limit, since a build may take minutes.
func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(context.WithoutCancel(t.Context()), program, args...)
	var said strings.Builder
	cmd.Dir, cmd.Stderr = dir, &said
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", cmd, err, out, &said)
	}
	return strings.TrimSpace(string(out))
}

func (d *deployment) write(name, content string) {
	harness.WriteFile(d.t, filepath.Join(d.dir, name), content)
}

func (d *deployment) compose(args ...string) string {
	d.t.Helper()
	return run(d.t, d.dir, "docker", append([]string{"compose"}, args...)...)
}

// up starts the stack and fetches the owner's token, as docs/deployment.md says.
func (d *deployment) up(flags ...string) {
	d.t.Helper()
	began := time.Now()
	d.compose(append([]string{"up", "--wait", "--wait-timeout", "240"}, flags...)...)
	d.t.Logf("up after %s", time.Since(began).Round(time.Second))
	d.token = d.compose("exec", "-T", "auth", "cat", "/var/lib/parley/data/owner.token")
}

// parley runs a command on the host, which must succeed.
func (d *deployment) parley(args ...string) string {
	d.t.Helper()
	return d.command(args...).Output()
}

func (d *deployment) command(args ...string) *harness.Process {
	cmd := exec.Command(harness.Binary(d.t, harness.Parley), args...)
	cmd.Env = []string{"PARLEY_URL=" + d.url, "PARLEY_TOKEN=" + d.token}
	return harness.Spawn(d.t, cmd)
}

func (d *deployment) remove() {
	if d.t.Failed() {
		fmt.Fprintln(d.t.Output(), d.compose("logs", "--tail", "20"))
	}
	d.compose("down", "--volumes", "--timeout", "1")
	_ = exec.Command("docker", "image", "rm", d.name, d.name+"-mcp-host", d.name+"-inspect", d.name+"-nats", d.name+"-nats-2", d.name+"-nats-3").Run() // a failed build left none
}

// giveAway makes the configuration folder an ordinary user's, and returns that user.
func (d *deployment) giveAway() int {
	const someone = 4321
	if os.Geteuid() != 0 {
		return os.Geteuid()
	}
	run(d.t, d.dir, "chown", "-R", fmt.Sprintf("%d:%[1]d", someone), "config")
	return someone
}
