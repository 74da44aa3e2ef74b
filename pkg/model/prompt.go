package model

import (
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
)

// Prompt is what comes before the messages. It never changes, so turns can
// share it, and it is encoded once for each API that it meets.
type Prompt struct {
	tools    []*modelv1.Tool
	openings map[string]func() []byte
}

// tool has a name and a schema that every provider takes.
type tool struct {
	name, description string
	schema            object
}

// NewPrompt keeps the tools in their order; they must not be changed afterwards.
// It leaves out one whose name is repeated or is refused by providers.
func NewPrompt(system string, tools []*modelv1.Tool) *Prompt {
	if blank(system) {
		system = ""
	}
	p := &Prompt{tools: slices.Clone(tools), openings: map[string]func() []byte{}}
	for name, a := range apis() {
		p.openings[name] = sync.OnceValue(func() []byte {
			var b body
			b.WriteByte('{')
			a.open(&b, system, p.adapted())
			return b.Bytes()
		})
	}
	return p
}

func (p *Prompt) adapted() []tool {
	var tools []tool
	seen := map[string]bool{}
	for _, t := range p.tools {
		if validName(t.GetName()) && !seen[t.GetName()] {
			seen[t.GetName()] = true
			tools = append(tools, tool{t.GetName(), t.GetDescription(), adaptSchema(t.GetSchema())})
		}
	}
	return tools
}

// validName reports whether name matches ^[a-zA-Z_][a-zA-Z0-9_-]{0,63}$.
func validName(name string) bool {
	return madeOf(name, '-') && name[0] > '9'
}

// madeOf reports whether name is 1 to 64 letters, digits, underscores and others.
func madeOf(name string, others ...byte) bool {
	for _, c := range []byte(name) {
		plain := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_'
		if !plain && !slices.Contains(others, c) {
			return false
		}
	}
	return name != "" && len(name) <= 64
}

func quote(text string) jsontext.Value {
	quoted, _ := jsontext.AppendQuote(nil, text) // bad UTF-8 is replaced
	return quoted
}
