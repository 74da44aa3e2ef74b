//go:build containers

package containers

import (
	"bytes"
	"io"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/testcontainers/testcontainers-go"
	tcexec "github.com/testcontainers/testcontainers-go/exec"
	"github.com/testcontainers/testcontainers-go/network"
	"github.com/testcontainers/testcontainers-go/wait"

	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

// expectKeptApart looks at what each service's container holds.
func (d *deployment) expectKeptApart(configOwner int, modelKey string) {
	provider, err := testcontainers.NewDockerProvider()
	if err != nil {
		d.t.Fatal(err)
	}
	defer provider.Close()
	root := regexp.MustCompile(`(?m)^Uid:\s+0\s`)
	for _, name := range harness.Services() {
		c, err := provider.ContainerFromType(d.t.Context(), container.Summary{ID: d.compose("ps", "--quiet", name), State: container.StateRunning})
		if err != nil {
			d.t.Fatal(err)
		}
		user := map[string]string{rpc.Config: strconv.Itoa(configOwner)}[name] // the others' is their image's
		if got := d.inside(c, user, "ls", "/credentials"); got != name {
			d.t.Errorf("%s sees the credentials of %q", name, got)
		}
		if status := d.inside(c, user, "cat", "/proc/1/status"); root.MatchString(status) || !strings.Contains(status, "CapEff:\t0000000000000000") {
			d.t.Errorf("%s is privileged:\n%s", name, status)
		}
		files := d.inside(c, user, "ls", "-R", "/var/lib/parley")
		for holder, held := range map[string]bool{
			rpc.Vault:   strings.Contains(files, "master.key"),
			rpc.Auth:    strings.Contains(files, "owner.token"),
			rpc.Runtime: strings.Contains(d.inside(c, user, "env"), modelKey),
		} {
			if held != (name == holder) {
				d.t.Errorf("%s holds the secret of %s: %v", name, holder, held)
			}
		}
	}
	if got := d.compose("port", rpc.Gateway, d.url[strings.LastIndex(d.url, ":")+1:]); "http://"+got != d.url {
		d.t.Errorf("the gateway is published on %s", got)
	}
}

// inside runs a program in a container.
func (d *deployment) inside(c testcontainers.Container, user string, args ...string) string {
	d.t.Helper()
	code, reader, err := c.Exec(d.t.Context(), args, tcexec.Multiplexed(), tcexec.WithUser(user))
	if err != nil {
		d.t.Fatal(err)
	}
	out, err := io.ReadAll(reader)
	if code != 0 || err != nil {
		d.t.Fatalf("%v exited with %d: %v\n%s", args, code, err, out)
	}
	return strings.TrimSpace(string(out))
}

// expectAuditRecords runs the NATS CLI on the stack's network, as docs/deployment.md says.
func (d *deployment) expectAuditRecords() {
	line := regexp.MustCompile(`(?m)^.* stream get .*$`).FindString(d.parley("audit", "nats", "--credentials", "/credentials"))
	cli, err := testcontainers.Run(d.t.Context(), "parley-standin:base",
		network.WithNetworkName(nil, d.name+"_default"),
		testcontainers.WithConfigModifier(func(c *container.Config) { c.User = "10001" }),
		testcontainers.WithHostConfigModifier(func(c *container.HostConfig) {
			c.Binds = []string{d.name + "_auditor-credentials:/credentials/auditor:ro"}
		}),
		testcontainers.WithFiles(testcontainers.ContainerFile{
			HostFilePath: filepath.Join(harness.Root(), ".bin", "nats"), ContainerFilePath: "/usr/bin/nats", FileMode: 0o755,
		}),
		testcontainers.WithEnv(map[string]string{"XDG_CONFIG_HOME": "/tmp"}),
		testcontainers.WithCmd("sh", "-c", line),
		testcontainers.WithWaitStrategy(wait.ForExit().WithExitTimeout(harness.Patience)))
	defer func() { _ = testcontainers.TerminateContainer(cli) }()
	if err != nil {
		d.t.Fatal(err)
	}
	logs, err := cli.Logs(d.t.Context())
	if err != nil {
		d.t.Fatal(err)
	}
	defer logs.Close()
	if out, err := io.ReadAll(logs); err != nil || !bytes.Contains(out, []byte(`"action"`)) {
		d.t.Errorf("%s showed no record (%v):\n%s", line, err, out)
	}
}
