package agents

import (
	"net/url"
	"slices"
	"strings"

	"github.com/a-h/templ"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/configedit"
	"github.com/parley-agents/parley/pkg/digest"
	"github.com/parley-agents/parley/pkg/document"
	configv1 "github.com/parley-agents/parley/pkg/gen/parley/config/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/services/dashboard/ui"
)

// field is a key of an agent's file, with dots between its parts. Its controls have that name.
type field struct {
	key   string
	kind  kind
	label string
}

// form edits some fields of an agent's file.
//
// Beside each field's controls goes a hidden one, "<shown>.<mark>": a digest of
// what the controls said at first, by which an untouched field is left out of
// the edit, and the mark by which the config service sees another person's change.
type form struct {
	fields []field
	// under is the path of the object that holds the fields.
	under  []string
	values url.Values
}

func (f field) hidden() string { return "was." + f.key }

func (f *form) path(of field) []string { return slices.Concat(f.under, strings.Split(of.key, ".")) }

// load fills the form from the file.
func (f *form) load(state configedit.State) *form {
	f.values = url.Values{}
	for _, field := range f.fields {
		f.values[field.key] = field.kind.show(state.Value(f.path(field)...))
		f.note(field, f.values[field.key], state)
	}
	return f
}

func (f *form) note(of field, shown []string, state configedit.State) {
	f.values.Set(of.hidden(), digestOf(of.kind.read(shown))+"."+state.Mark(f.path(of)...))
}

func digestOf(n *document.Node) string {
	if n == nil {
		return ""
	}
	return digest.Of(string(n.JSON()))
}

// edit returns nil for a field that the person left alone.
func (f *form) edit(of field) *configv1.Edit {
	if !f.values.Has(of.key) && !f.values.Has(of.hidden()) {
		return nil
	}
	value := of.kind.read(f.values[of.key])
	shown, mark, known := strings.Cut(f.values.Get(of.hidden()), ".")
	if known && shown == digestOf(value) {
		return nil
	}
	return configedit.Set(mark, value, f.path(of)...)
}

func (f *form) edits() (edits []*configv1.Edit) {
	for _, field := range f.fields {
		if edit := f.edit(field); edit != nil {
			edits = append(edits, edit)
		}
	}
	return edits
}

// clash is a field that both the person and someone else have changed.
type clash struct {
	label, theirs string
}

// rebase returns the clashes, and notes that the person has now seen them.
func (f *form) rebase(state configedit.State) (clashes []clash) {
	for _, field := range f.fields {
		if edit := f.edit(field); edit.GetWas() != "" && edit.GetWas() != state.Mark(edit.GetPath()...) {
			theirs := field.kind.show(state.Value(edit.GetPath()...))
			clashes = append(clashes, clash{field.label, field.kind.describe(theirs)})
			f.note(field, theirs, state)
		}
	}
	return clashes
}

// explain has an error name a field by its label, and not by its key.
func (f *form) explain(err error) error {
	named, cause, _ := strings.Cut(rpc.Message(err), ": ")
	if len(f.under) > 0 {
		_, named, _ = strings.Cut(named, "].")
	}
	key, _, _ := strings.Cut(named, "[")
	if label := f.field(key).label; label != "" {
		return status.Errorf(status.Code(err), "%s: %s", label, cause)
	}
	return err
}

func (f *form) field(key string) field {
	if i := slices.IndexFunc(f.fields, func(of field) bool { return of.key == key }); i >= 0 {
		return f.fields[i]
	}
	return field{}
}

// control describes a field for the components of package ui.
func (f *form) control(key, hint string) ui.Field {
	of := f.field(key)
	c := ui.Field{Name: key, Label: of.label, Hint: hint, Value: f.text(key), Mono: of.kind == list || of.kind == address || of.kind == word}
	switch of.kind {
	case flag:
		c.Value = ""
	case number:
		c.Type, c.Attrs = "number", templ.Attributes{"step": "any", "min": "0"}
	}
	return c
}

func (f *form) text(key string) string { return f.values.Get(key) }

func (f *form) on(key string) bool { return f.text(key) != "" }

func (f *form) items(key string) []string { return lines(asTyped(f.text(key))) }

func (f *form) setItems(key string, items []string) { f.values.Set(key, strings.Join(items, "\n")) }
