package document

import "slices"

// Kind is the type of a value.
type Kind int

// The kinds.
const (
	Null Kind = iota
	Bool
	Number
	String
	List
	Object
)

func (k Kind) String() string {
	return [...]string{"null", "true or false", "a number", "text", "a list", "a set of keys"}[k]
}

// Node is one value. A nil Node reads as an absent one.
type Node struct {
	Kind Kind
	// Key names a value of an Object. A key that is written twice is kept twice.
	Key string
	// Line is that of the key, if there is one.
	Line int
	// Text is a String's value, and any other scalar as it was written.
	Text     string
	Children []*Node

	// In a JSON text, or once located: where the key starts, where the value starts and ends,
	// and where the comma after it ends, or 0.
	keyStart, start, end, comma int
}

// Get follows a path of keys, and returns nil where it ends early.
func (n *Node) Get(path ...string) *Node {
	for _, key := range path {
		i := n.index(key)
		if i < 0 {
			return nil
		}
		n = n.Children[i]
	}
	return n
}

func (n *Node) index(key string) int {
	if !n.Is(Object) {
		return -1
	}
	return slices.IndexFunc(n.Children, func(c *Node) bool { return c.Key == key })
}

// Is reports whether n is present and of the kind.
func (n *Node) Is(kind Kind) bool { return n != nil && n.Kind == kind }

// Value is the Text of a scalar, and "" for all else.
func (n *Node) Value() string {
	if n == nil {
		return ""
	}
	return n.Text
}

// Items is the Children of a List or an Object, and nil for all else.
func (n *Node) Items() []*Node {
	if n == nil {
		return nil
	}
	return n.Children
}

// Take removes a key from the tree, not from the text, and returns its value.
func (n *Node) Take(key string) *Node {
	i := n.index(key)
	if i < 0 {
		return nil
	}
	taken := n.Children[i]
	n.Children = slices.Delete(n.Children, i, i+1)
	return taken
}

// Walk visits n and all that it holds.
func (n *Node) Walk(visit func(*Node)) {
	visit(n)
	for _, child := range n.Children {
		child.Walk(visit)
	}
}
