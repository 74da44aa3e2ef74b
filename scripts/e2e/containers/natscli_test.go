//go:build containers

package containers

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

// expectStreamsInTheNATSCLI runs those commands of docs/deployment.md that end by
// themselves. The errand must be the latest turn.
func (d *deployment) expectStreamsInTheNATSCLI() {
	doc, err := os.ReadFile(filepath.Join(harness.Root(), "docs", "deployment.md"))
	if err != nil {
		d.t.Fatal(err)
	}
	lines := regexp.MustCompile(`(?m)^nats stream .*$`).FindAllString(string(doc), -1)
	var newest []struct {
		Key string `json:"key"`
	}
	if err := json.Unmarshal([]byte(d.parley("threads", "list", "--json")), &newest); err != nil {
		d.t.Fatal(err)
	}
	key := newest[0].Key
	stream := bus.ThreadStream(strings.Index("0123456789abcdef", key[:1]))
	out := d.natsCLI("KEY=" + key + " STREAM=" + stream + "\n" + strings.Join(lines, "\n"))
	for _, want := range []string{`"action"`, "wake:", "Successfully wrote", "STATE_DONE"} {
		if !strings.Contains(out, want) {
			d.t.Errorf("the commands showed no %s:\n%s", want, out)
		}
	}
}

// natsCLI runs a script in the shell that has the read-only user.
func (d *deployment) natsCLI(script string) string {
	d.t.Helper()
	return d.compose("run", "--rm", "-T", "inspect", "-ec", script)
}
