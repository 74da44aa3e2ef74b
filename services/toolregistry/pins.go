package toolregistry

import (
	"bytes"
	"context"
	"errors"

	"github.com/aymanbagabas/go-udiff"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/proto"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/digest"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
)

var errUnchanged = errors.New("nothing to change")

// pins remembers each server's tools as they were first seen, or last accepted.
// A pin outlives its tool, so dropping a tool and adding it again hides nothing.
type pins struct {
	table *bus.Table[registryv1.Pins, *registryv1.Pins]
	audit *auditlog.Writer
}

// checkedSet is a provider's set of tools, compared with their pins.
type checkedSet struct {
	source     *toolv1.ToolSet
	tools      []tool
	unaccepted []string // digests
}

// pinned is the part of a definition that steers a model or the gate.
type pinned struct {
	Description  string         `json:"description,omitzero"`
	InputSchema  jsontext.Value `json:"inputSchema,omitzero"`
	OutputSchema jsontext.Value `json:"outputSchema,omitzero"`
	Annotations  jsontext.Value `json:"annotations,omitzero"`
}

// lenient reads what servers write; it is no use to refuse their listings.
func lenient() json.Options {
	return json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// parsePinned leaves out what it cannot read, on both sides of a comparison alike.
func parsePinned(definition []byte) (p pinned) {
	_ = json.Unmarshal(definition, &p, lenient())
	return p
}

func (p pinned) claimsReadOnly() bool {
	var annotations struct {
		ReadOnly bool `json:"readOnlyHint"`
	}
	return json.Unmarshal(p.Annotations, &annotations, lenient()) == nil && annotations.ReadOnly
}

func newTool(key refKey, spec *toolv1.Tool) tool {
	p := parsePinned(spec.GetDefinition())
	p.Description, p.InputSchema = spec.GetDescription(), nil
	if len(spec.GetInputSchema()) > 0 {
		p.InputSchema = spec.GetInputSchema()
	}
	definition, _ := json.Marshal(p, lenient(), jsontext.ReorderRawObjects(true)) // providers send valid JSON
	ref := &toolv1.Ref{Provider: key.provider, Project: key.project, Server: key.server, Tool: spec.GetName()}
	return tool{spec: spec, ref: ref, plain: plainName(ref), effect: spec.GetEffect(), definition: definition}
}

func pinsKey(key refKey) string { return digest.Of(key.provider, key.project, key.server) }

// check pins the tools that are new, and audits each change once.
func (p *pins) check(ctx context.Context, key refKey, source *toolv1.ToolSet, last *checkedSet) (*checkedSet, error) {
	if last != nil && len(last.unaccepted) == 0 && (last.source == source || proto.Equal(last.source, source)) {
		last.source = source
		return last, nil
	}
	set := &checkedSet{source: source}
	seen := map[string]bool{}
	for _, spec := range source.GetTools() {
		if !seen[spec.GetName()] {
			t := newTool(key, spec)
			t.digest = digest.Of(string(t.definition), source.GetConfiguration())
			set.tools, seen[spec.GetName()] = append(set.tools, t), true
		}
	}
	if key.server == "" || len(set.tools) == 0 {
		return set, nil
	}
	var news []*tool
	_, err := p.table.Update(ctx, pinsKey(key), func(stored *registryv1.Pins) (next *registryv1.Pins, err error) {
		next, news, err = set.compare(stored)
		return next, err
	})
	if err != nil && !errors.Is(err, errUnchanged) {
		return nil, err
	}
	for _, t := range news {
		p.audit.Note(auditlog.Record{Action: "tool.changed", Target: t.plain, Detail: t.change})
	}
	return set, nil
}

// compare returns the pins to store, and the tools whose change is news.
func (set *checkedSet) compare(stored *registryv1.Pins) (*registryv1.Pins, []*tool, error) {
	if stored.GetTools() == nil {
		stored = &registryv1.Pins{Tools: map[string]*registryv1.Pin{}}
	}
	var news []*tool
	err := errUnchanged
	set.unaccepted = nil
	for i := range set.tools {
		t := &set.tools[i]
		pin := stored.Tools[t.ref.GetTool()]
		if pin == nil {
			pin = &registryv1.Pin{Definition: t.definition}
			stored.Tools[t.ref.GetTool()], err = pin, nil
		}
		if t.compare(pin.GetDefinition()); t.change == "" {
			continue
		}
		set.unaccepted = append(set.unaccepted, t.digest)
		if pin.GetReported() != t.digest {
			pin.Reported, news, err = t.digest, append(news, t), nil
		}
	}
	return stored, news, err
}

func (t *tool) compare(accepted []byte) {
	t.change, t.schemaChanged, t.effect = "", false, t.spec.GetEffect()
	if bytes.Equal(accepted, t.definition) {
		return
	}
	was := parsePinned(accepted)
	t.change = udiff.Unified("accepted", "now", indented(accepted), indented(t.definition))
	t.schemaChanged = !bytes.Equal(was.InputSchema, parsePinned(t.definition).InputSchema)
	if t.spec.GetClaimsReadOnly() && !was.claimsReadOnly() {
		t.effect = toolv1.Effect_EFFECT_WRITE
	}
}

func indented(definition []byte) string {
	text, _ := jsontext.AppendFormat(nil, definition, lenient(), jsontext.WithIndent("  ")) // it was written by newTool
	return string(text) + "\n"
}

// accept pins a tool as it now is.
func (p *pins) accept(ctx context.Context, t *tool) error {
	_, err := p.table.Update(ctx, pinsKey(keyOf(t.ref)), func(stored *registryv1.Pins) (*registryv1.Pins, error) {
		if stored.GetTools() == nil {
			stored = &registryv1.Pins{Tools: map[string]*registryv1.Pin{}}
		}
		stored.Tools[t.ref.GetTool()] = &registryv1.Pin{Definition: t.definition}
		return stored, nil
	})
	return err
}
