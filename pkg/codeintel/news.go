package codeintel

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	messageError = 1
	maxTasks     = 10
	loadingTask  = "Loading the project"
	// A failure is kept as a task that never ends, which is how gopls shows one.
	failedTask = "Error"
)

// news is what a server has said unasked.
type news struct {
	log      io.Writer
	settings any
	loaded   string
	// arrived is signalled when pulls, tasks or reports change.
	arrived chan struct{}
	// pulls says that the server gives diagnostics on request.
	pulls atomic.Bool

	mu sync.Mutex
	// tasks describes the work in progress, by token.
	tasks map[string]string
	// reports has an entry for each open document: nil until one comes.
	reports map[string]*report
	// since is the oldest version of a document that is not out of date.
	since int
}

type report struct {
	URI         string
	Version     *int
	Diagnostics []diagnostic
}

func newNews(log io.Writer, settings any, loaded string) *news {
	n := &news{log: log, settings: settings, loaded: loaded, arrived: make(chan struct{}, 1), tasks: map[string]string{}, reports: map[string]*report{}}
	n.setTask("status", loadingTask, loaded != "")
	return n
}

// handle returns the reply to a request. Null is "no" to whatever is proposed.
func (n *news) handle(m message) any {
	var p struct {
		report
		Message       string
		Type          int
		Quiescent     bool
		Token         jsontext.Value
		Value         struct{ Kind, Title, Message string }
		Items         []struct{ Section string }
		Registrations []struct{ Method string }
	}
	if decode(m.Params, &p) != nil {
		return nil
	}
	if n.loaded != "" && bytes.Contains(m.Params, []byte(n.loaded)) {
		n.setTask("status", loadingTask, false)
	}
	switch m.Method {
	case "window/logMessage", "window/showMessage", "window/showMessageRequest":
		fmt.Fprintf(n.log, "%.4000s\n", p.Message)
		if m.Method == "window/showMessage" && p.Type == messageError || strings.Contains(p.Message, "workspace load failed") {
			n.setTask("failure", failedTask+": "+p.Message, true)
		}
	case "$/progress":
		if p.Value.Kind != "report" {
			n.setTask(string(p.Token), strings.TrimSpace(p.Value.Title+" "+p.Value.Message), p.Value.Kind == "begin")
		}
	case "experimental/serverStatus":
		n.setTask("status", loadingTask, !p.Quiescent)
	case "textDocument/publishDiagnostics":
		n.publish(&p.report)
	case "client/registerCapability":
		for _, r := range p.Registrations {
			n.change(func() { n.pulls.CompareAndSwap(false, r.Method == "textDocument/diagnostic") })
		}
	case "workspace/configuration":
		sections := make([]any, len(p.Items))
		for i, item := range p.Items {
			sections[i] = n.section(item.Section)
		}
		return sections
	case "workspace/applyEdit":
		return object{"applied": false}
	}
	return nil
}

// section gives all the settings for a name that they lack, as a server asks
// for its own under its own name, and null would put it back to its defaults.
func (n *news) section(name string) any {
	section := n.settings
	for key := range strings.SplitSeq(name, ".") {
		if parent, _ := section.(object); parent[key] != nil {
			section = parent[key]
		}
	}
	return section
}

func (n *news) change(edit func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	edit()
	select {
	case n.arrived <- struct{}{}:
	default:
	}
}

func (n *news) setTask(token, text string, running bool) {
	n.change(func() {
		if delete(n.tasks, token); running && len(n.tasks) < maxTasks {
			n.tasks[token] = text
		}
	})
}

func (n *news) publish(r *report) {
	n.change(func() {
		path := pathOf(r.URI)
		if _, open := n.reports[path]; open && (r.Version == nil || *r.Version >= n.since) {
			n.reports[path] = r
		}
	})
}

func (n *news) watch(path string) { n.change(func() { n.reports[path] = nil }) }

func (n *news) forget(path string) { n.change(func() { delete(n.reports, path) }) }

// outdate drops every report, and refuses those for versions before since.
func (n *news) outdate(since int) {
	n.change(func() {
		n.since = since
		for path := range n.reports {
			n.reports[path] = nil
		}
	})
}

func (n *news) latest(path string) *report {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.reports[path]
}

func (n *news) running() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Sorted(maps.Values(n.tasks))
}

func (n *news) busy() bool {
	return slices.ContainsFunc(n.running(), func(task string) bool { return !strings.HasPrefix(task, failedTask) })
}
