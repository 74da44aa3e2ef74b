package document

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"
)

// maxNodes bounds what aliases may expand to.
const maxNodes = 200_000

func parseYAML(text string) (*Node, error) {
	root, err := loadYAML(text)
	if err != nil || root == nil {
		return &Node{Line: 1}, err
	}
	var c yamlConverter
	return c.convert(root, 0), c.err
}

// loadYAML returns the text's one value, or nil if it has none.
func loadYAML(text string) (root *yaml.Node, err error) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var doc yaml.Node
		switch err := decoder.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, yamlError(text, err)
		case len(doc.Content) == 0 || doc.Content[0].ShortTag() == "!!null":
		case root != nil:
			return nil, &SyntaxError{doc.Line, "a second document starts here; remove the ---"}
		default:
			root = doc.Content[0]
		}
	}
}

func yamlError(text string, err error) error {
	load, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return &SyntaxError{1, err.Error()}
	}
	line, began := max(load.Mark.Line, 1), load.ContextMark.Line
	if slip := findSlip(text, line); slip != nil {
		return slip
	}
	if began > 0 && began != line {
		return &SyntaxError{line, fmt.Sprintf("%s (%s that starts on line %d)", load.Message, load.ContextMsg, began)}
	}
	return &SyntaxError{line, load.Message}
}

// findSlip looks, from the line of an error upwards, for a cause that is hard to see.
func findSlip(text string, line int) *SyntaxError {
	lines := strings.Split(text, "\n")
	for i := min(line, len(lines)); i > 0; i-- {
		switch l := lines[i-1]; {
		case i == line && strings.Contains(indentOf(l), "\t"):
			return &SyntaxError{i, "this line is indented with a tab; YAML takes only spaces"}
		case i == line && strings.HasPrefix(l, "```"):
			return &SyntaxError{i, "remove this Markdown fence"}
		case strings.Contains(l, ":\u00a0") || strings.HasPrefix(l, "\u00a0"):
			return &SyntaxError{i, "this line has a no-break space; type an ordinary one"}
		}
	}
	return nil
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

type yamlConverter struct {
	nodes int
	err   error
}

func (c *yamlConverter) convert(y *yaml.Node, depth int) *Node {
	n := &Node{Line: y.Line}
	if c.nodes++; c.err == nil && (c.nodes > maxNodes || depth > maxDepth) {
		c.err = &SyntaxError{y.Line, "the values are too many or nested too deep"}
	}
	switch {
	case c.err != nil:
	case y.Kind == yaml.AliasNode:
		return c.convert(y.Alias, depth+1)
	case y.Kind == yaml.MappingNode:
		n.Kind, n.Children = Object, c.members(y, depth+1)
	case y.Kind == yaml.SequenceNode:
		n.Kind = List
		for _, item := range y.Content {
			n.Children = append(n.Children, c.convert(item, depth+1))
		}
	case y.ShortTag() == "!!null":
	case y.ShortTag() == "!!bool":
		n.Kind, n.Text = Bool, y.Value
	case y.ShortTag() == "!!int" || y.ShortTag() == "!!float":
		n.Kind, n.Text = Number, y.Value
	default:
		n.Kind, n.Text = String, y.Value
	}
	return n
}

func (c *yamlConverter) members(y *yaml.Node, depth int) (members []*Node) {
	var merged []*Node
	written := map[string]bool{}
	for i := 0; i+1 < len(y.Content); i += 2 {
		key, n := y.Content[i], c.convert(y.Content[i+1], depth)
		n.Key, n.Line = key.Value, key.Line
		switch merge := key.ShortTag() == "!!merge"; {
		case merge && n.Is(Object):
			merged = append(merged, n.Children...)
		case merge && n.Is(List):
			for _, source := range n.Children {
				merged = append(merged, source.Children...)
			}
		default:
			members, written[n.Key] = append(members, n), true
		}
	}
	for _, n := range merged {
		if !written[n.Key] {
			members, written[n.Key] = append(members, n), true
		}
	}
	return members
}
