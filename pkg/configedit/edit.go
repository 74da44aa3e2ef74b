// Package configedit describes edits of single keys in the configuration files,
// and sends them to the config service.
//
// A form keeps the mark of each value that it shows, and sends it back with the
// edit. The service refuses the edit if the value has another mark by then, so
// two people can change different fields at once, and neither overwrites the other.
package configedit

import (
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/digest"
	"github.com/parley-agents/parley/pkg/document"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
)

// A mark is short, so that it says little about a value that is never shown.
const markLength = 8

// Set returns the edit that puts value at path. A nil value removes the key.
func Set(was string, value *document.Node, path ...string) *configv1.Edit {
	edit := &configv1.Edit{Path: path, Was: was}
	if value != nil {
		edit.Json = value.JSON()
	}
	return edit
}

// State is a file as it is in force, with its defaults filled in.
type State struct{ root *document.Node }

// StateOf returns the state of an agent or of the deployment.
func StateOf[File config.Agent | config.Deployment](file *File) State {
	data, _ := json.Marshal(file, json.Deterministic(true)) // configuration is valid text and finite numbers
	doc, err := document.Parse(document.JSON5, data)
	if err != nil {
		return State{}
	}
	return State{doc.Root}
}

// Value returns what is at an edit's path, or nil.
func (s State) Value(path ...string) *document.Node {
	n := s.root
	for _, key := range path {
		i := position(n, key)
		if i < 0 {
			return nil
		}
		n = n.Children[i]
	}
	return n
}

// Mark stands for the value at an edit's path, or for its absence.
func (s State) Mark(path ...string) string {
	var text []byte
	if n := s.Value(path...); n != nil {
		text = n.JSON()
	}
	return digest.Of(string(text))[:markLength]
}

// position finds an object's key, or the entry of a list that has that name.
func position(n *document.Node, key string) int {
	return slices.IndexFunc(n.Items(), func(child *document.Node) bool {
		return n.Is(document.Object) && child.Key == key || n.Is(document.List) && child.Get("name").Value() == key
	})
}

// With returns a copy of n that has value at an edit's path, or nothing for nil.
func With(n *document.Node, path []string, value *document.Node) *document.Node {
	if len(path) == 0 {
		return value
	}
	i := position(n, path[0])
	if i < 0 && value == nil {
		return n
	}
	next := &document.Node{Kind: document.Object, Children: slices.Clone(n.Items())}
	if n.Is(document.List) {
		next.Kind = document.List
	}
	if i < 0 {
		i, next.Children = len(next.Children), append(next.Children, nil)
	}
	child := With(next.Children[i], path[1:], value)
	if child == nil {
		next.Children = slices.Delete(next.Children, i, i+1)
		return next
	}
	if next.Children[i] = child; next.Is(document.Object) {
		child.Key = path[0]
	}
	return next
}
