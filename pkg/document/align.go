package document

import (
	"slices"
	"strconv"
	"strings"
)

// slot is one place in a list or object that is being changed. Without old, an
// entry is added there; without value, one is removed.
type slot struct {
	old, value *Node
	// before is the old entry that follows an added one, or nil at the end.
	before *Node
}

// align pairs the entries of two lists, or of two objects, in the order of the text.
func align(old, value *Node) []slot {
	if old.Is(Object) {
		return alignKeys(old.Children, value.Children)
	}
	return alignItems(old.Children, value.Children)
}

// alignKeys pairs equal members first, which matters for a key that is written twice.
func alignKeys(old, values []*Node) (slots []slot) {
	for _, n := range old {
		slots = append(slots, slot{old: n})
	}
	values = pair(slots, values, (*Node).canonical)
	for _, n := range pair(slots, values, func(n *Node) string { return n.Key }) {
		slots = append(slots, slot{value: n})
	}
	return slots
}

// pair gives each free slot a value with the same identity, and returns the rest.
func pair(slots []slot, values []*Node, identity func(*Node) string) (rest []*Node) {
	free := map[string][]int{}
	for i, s := range slots {
		if s.value == nil {
			id := identity(s.old)
			free[id] = append(free[id], i)
		}
	}
	for _, n := range values {
		if id := identity(n); len(free[id]) > 0 {
			slots[free[id][0]].value, free[id] = n, free[id][1:]
		} else {
			rest = append(rest, n)
		}
	}
	return rest
}

// alignItems keeps the items that both lists have, and changes the others in place.
func alignItems(oldItems, newItems []*Node) (slots []slot) {
	old, values := newQueue(oldItems), newQueue(newItems)
	for len(old.items) > 0 && len(values.items) > 0 {
		switch differ := old.ids[0] != values.ids[0]; {
		case differ && old.left[values.ids[0]] > 0:
			slots = append(slots, slot{old: old.pop()})
		case differ && values.left[old.ids[0]] > 0:
			slots = append(slots, slot{value: values.pop(), before: old.items[0]})
		default:
			slots = append(slots, slot{old: old.pop(), value: values.pop()})
		}
	}
	for _, n := range old.items {
		slots = append(slots, slot{old: n})
	}
	for _, n := range values.items {
		slots = append(slots, slot{value: n})
	}
	return slots
}

// queue is the rest of a list, and how often each value is in it.
type queue struct {
	items []*Node
	ids   []string
	left  map[string]int
}

func newQueue(items []*Node) *queue {
	q := &queue{items: items, left: map[string]int{}}
	for i, n := range items {
		q.ids = append(q.ids, n.canonical())
		q.left[q.ids[i]]++
	}
	return q
}

func (q *queue) pop() *Node {
	n := q.items[0]
	q.left[q.ids[0]]--
	q.items, q.ids = q.items[1:], q.ids[1:]
	return n
}

// canonical is one text for all the ways to order a node's keys.
func (n *Node) canonical() string {
	parts := make([]string, len(n.Children))
	for i, child := range n.sorted() {
		parts[i] = child.canonical()
	}
	return strconv.Quote(n.Key) + strconv.Itoa(int(n.Kind)) + strconv.Quote(n.Text) + "[" + strings.Join(parts, "") + "]"
}

// lastKept is the index of the last slot that has a value, or -1.
func lastKept(slots []slot) int {
	for i, s := range slices.Backward(slots) {
		if s.value != nil {
			return i
		}
	}
	return -1
}
