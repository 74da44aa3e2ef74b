package configfile

import (
	"strings"

	"github.com/parley-agents/parley/pkg/document"
)

// ignore takes out of the tree the keys that are set aside for features which
// this version lacks, and names them in one harmless problem.
func (d *decoder) ignore(root *document.Node, paths ...string) {
	var found []string
	first := 0
	for _, path := range paths {
		keys := strings.Split(path, ".")
		if n := root.Get(keys[:len(keys)-1]...).Take(keys[len(keys)-1]); n != nil {
			if found = append(found, path); first == 0 || n.Line < first {
				first = n.Line
			}
		}
	}
	if len(found) > 0 {
		d.warn(first, "", "this version of Parley does not use "+strings.Join(found, ", "))
	}
}

// saysSomething reports whether a value holds more than nulls, falses and empty text.
func saysSomething(n *document.Node) (says bool) {
	if n != nil {
		n.Walk(func(n *document.Node) { says = says || n.Text != "" && n.Text != "false" })
	}
	return says
}
