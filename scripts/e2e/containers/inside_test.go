//go:build containers

package containers

import (
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/testcontainers/testcontainers-go"
	tcexec "github.com/testcontainers/testcontainers-go/exec"

	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

// replicas is a service's containers.
func (d *deployment) replicas(service string) (all []*testcontainers.DockerContainer) {
	provider, err := testcontainers.NewDockerProvider()
	if err != nil {
		d.t.Fatal(err)
	}
	d.t.Cleanup(func() { _ = provider.Close() })
	for id := range strings.FieldsSeq(d.compose("ps", "--quiet", service)) {
		c, err := provider.ContainerFromType(d.t.Context(), container.Summary{ID: id, State: container.StateRunning})
		if err != nil {
			d.t.Fatal(err)
		}
		all = append(all, c)
	}
	return all
}

// expectWorkOnEach repeats call until each of n gateways has taken a request at
// the MCP door, and each of n runtimes has run a turn, as their metrics say.
func (d *deployment) expectWorkOnEach(n int, call func()) {
	d.t.Helper()
	for service, work := range map[string]string{rpc.Gateway: `parley_http_request_seconds_count\{.*mcp`, rpc.Runtime: `parley_turn_seconds_count`} {
		idle, sign := d.replicas(service), regexp.MustCompile(work)
		if len(idle) != n {
			d.t.Fatalf("%s has %d replicas, want %d", service, len(idle), n)
		}
		harness.Eventually(d.t, "every "+service+" has worked", func() bool {
			call()
			idle = slices.DeleteFunc(idle, func(c *testcontainers.DockerContainer) bool { return sign.Match(d.metrics(c)) })
			return len(idle) == 0
		})
	}
}

func (d *deployment) metrics(c testcontainers.Container) []byte {
	ip, err := c.ContainerIP(d.t.Context())
	if err != nil {
		d.t.Fatal(err)
	}
	resp, err := http.Get("http://" + net.JoinHostPort(ip, "9464") + "/metrics")
	if err != nil {
		d.t.Fatal(err)
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if err != nil {
		d.t.Fatal(err)
	}
	return text
}

// expectKeptApart looks at what each service's container holds.
func (d *deployment) expectKeptApart(configOwner int, modelKey string) {
	root := regexp.MustCompile(`(?m)^Uid:\s+0\s`)
	for _, name := range harness.Services() {
		c := d.replicas(name)[0]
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
	if got := d.compose("port", "port", d.url[strings.LastIndex(d.url, ":")+1:]); "http://"+got != d.url {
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
