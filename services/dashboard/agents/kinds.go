package agents

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/parley-agents/parley/pkg/document"
)

// kind is how a value of an agent's file goes into a form's controls and comes back.
type kind int

const (
	// word is a name or the like, in one line, and prose is text in several.
	word kind = iota
	prose
	// choice is a word from a list of options.
	choice
	// address is a URL whose query, which may hold a key, is not shown.
	address
	// credential is shown only if it is the name of a secret in the vault.
	credential
	// list is a textarea with an item on each line.
	list
	// number brings the default back when it is left empty.
	number
	flag
	// jobs is three controls for each job of a schedule.
	jobs
)

func jobKeys() []string { return []string{"cron", "timezone", "message"} }

// show returns what the controls hold for a value.
func (k kind) show(n *document.Node) (shown []string) {
	switch k {
	case list:
		return []string{strings.Join(texts(n), "\n")}
	case jobs:
		for _, job := range n.Items() {
			for _, key := range jobKeys() {
				shown = append(shown, job.Get(key).Value())
			}
		}
		return shown
	case flag:
		if n.Value() == "true" {
			return []string{"on"}
		}
		return nil
	case address:
		return []string{hideQuery(n.Value(), n.Value())}
	case credential:
		return []string{hideCredential(n.Value())}
	default:
		return []string{n.Value()}
	}
}

// describe puts what show returned into words.
func (k kind) describe(shown []string) string {
	if k == flag {
		return cmp.Or(strings.Join(shown, ""), "off")
	}
	return cmp.Or(strings.Join(shown, "  "), "(empty)")
}

// read returns the value that the controls say, or nil for the default.
func (k kind) read(sent []string) *document.Node {
	text := asTyped(strings.Join(sent, "\n"))
	switch k {
	case prose:
		return document.Text(text)
	case list:
		return document.Texts(lines(text))
	case number:
		return readNumber(strings.TrimSpace(text))
	case flag:
		return document.Flag(text != "")
	case jobs:
		return readJobs(sent)
	default:
		return document.Text(strings.TrimSpace(strings.ReplaceAll(text, "\n", "")))
	}
}

// asTyped evens out what a browser does to a text: it sends line breaks as CRLF,
// replaces NUL, and drops a line break at the start of a textarea.
func asTyped(text string) string {
	return strings.TrimLeft(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "\uFFFD").Replace(text), "\n")
}

func lines(text string) (items []string) {
	for item := range strings.Lines(text) {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func texts(list *document.Node) (items []string) {
	for _, item := range list.Items() {
		items = append(items, item.Value())
	}
	return items
}

// readNumber leaves it to the config service to refuse what is no number.
func readNumber(text string) *document.Node {
	if text == "" {
		return nil
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		return document.Text(text)
	}
	return &document.Node{Kind: document.Number, Text: strconv.FormatFloat(n, 'f', -1, 64)}
}

// readJobs leaves out the rows that are empty.
func readJobs(sent []string) *document.Node {
	schedule := &document.Node{Kind: document.List}
	for row := range slices.Chunk(sent, len(jobKeys())) {
		job := &document.Node{Kind: document.Object}
		for i, text := range row {
			if text = strings.TrimSpace(asTyped(text)); text != "" {
				job.Put(jobKeys()[i], document.Text(text))
			}
		}
		if len(job.Children) > 0 {
			schedule.Children = append(schedule.Children, job)
		}
	}
	return schedule
}
