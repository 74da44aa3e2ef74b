package document

import (
	"slices"
	"strconv"
	"strings"
)

// Text makes a String.
func Text(text string) *Node { return &Node{Kind: String, Text: text} }

// Flag makes a Bool.
func Flag(on bool) *Node { return &Node{Kind: Bool, Text: strconv.FormatBool(on)} }

// Texts makes a List of Strings.
func Texts(texts []string) *Node {
	list := &Node{Kind: List}
	for _, text := range texts {
		list.Children = append(list.Children, Text(text))
	}
	return list
}

// Put sets a key of an Object in the tree, not in the text.
func (n *Node) Put(key string, value *Node) {
	value.Key = key
	if i := n.index(key); i >= 0 {
		n.Children[i] = value
	} else {
		n.Children = append(n.Children, value)
	}
}

// Section returns the Object under a key, which it puts there if there is none.
func (n *Node) Section(key string) *Node {
	if !n.Get(key).Is(Object) {
		n.Put(key, &Node{Kind: Object})
	}
	return n.Get(key)
}

// with returns a copy of n that has value at path, or nothing there for nil.
func (n *Node) with(path []string, value *Node) *Node {
	if len(path) == 0 && value == nil {
		return nil
	}
	if len(path) == 0 {
		return new(*value)
	}
	object := &Node{Kind: Object}
	if n.Is(Object) {
		object.Children = slices.Clone(n.Children)
	}
	if child := n.Get(path[0]).with(path[1:], value); child != nil {
		object.Put(path[0], child)
	} else {
		object.Take(path[0])
	}
	return object
}

// nested returns value inside one Object for each key of path.
func nested(path []string, value *Node) *Node { return (*Node)(nil).with(path, value) }

// Equal reports whether two values say the same, whatever the order of their keys.
func (n *Node) Equal(other *Node) bool {
	if n == nil || other == nil {
		return n == other
	}
	return n.Kind == other.Kind && n.Text == other.Text && slices.EqualFunc(n.sorted(), other.sorted(), func(a, b *Node) bool {
		return a.Key == b.Key && a.Equal(b)
	})
}

// sorted returns the children by key, which leaves those of a List as they are.
func (n *Node) sorted() []*Node {
	return slices.SortedStableFunc(slices.Values(n.Children), func(a, b *Node) int { return strings.Compare(a.Key, b.Key) })
}
