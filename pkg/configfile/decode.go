package configfile

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/parley-agents/parley/pkg/document"
)

// decoder fills a value from a tree, and collects what does not fit. What is
// absent, null or wrong keeps the value that it had.
type decoder struct {
	problems Problems
	lines    map[string]int
	faulty   map[string]bool
}

func newDecoder() *decoder { return &decoder{lines: map[string]int{}, faulty: map[string]bool{}} }

// check reports err, if there is one, as the first problem of the value at path.
func (d *decoder) check(path string, err error) {
	if err != nil && !d.faulty[path] {
		d.fail(d.lineOf(path), path, err)
	}
}

func (d *decoder) fail(line int, path string, err error) {
	d.problems = append(d.problems, Problem{Line: line, Path: path, Message: err.Error()})
	d.faulty[path] = true
}

func (d *decoder) warn(line int, path, message string) {
	d.problems = append(d.problems, Problem{Line: line, Path: path, Message: message, Harmless: true})
}

// lineOf gives a value that is absent the line of the one that would hold it.
func (d *decoder) lineOf(path string) int {
	for d.lines[path] == 0 && path != "" {
		path = path[:max(strings.LastIndexAny(path, ".["), 0)]
	}
	return d.lines[path]
}

func join(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }

func item(path string, i int) string { return path + "[" + strconv.Itoa(i) + "]" }

func decode[T any](d *decoder, path string, n *document.Node, into *T) {
	d.value(path, n, reflect.ValueOf(into).Elem())
}

func (d *decoder) value(path string, n *document.Node, v reflect.Value) {
	d.lines[path] = n.Line
	switch kind := v.Kind(); {
	case n.Is(document.Null):
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.value(path, n, v.Elem())
	case kind == reflect.Struct && n.Is(document.Object):
		d.fields(path, n, v)
	case kind == reflect.Map && n.Is(document.Object):
		d.entries(path, n, v)
	case kind == reflect.Slice && n.Is(document.List):
		d.items(path, n, v)
	case !setScalar(n, v):
		d.fail(n.Line, path, mismatch(n, kind))
	}
}

// members returns an object's values, without those whose key came before.
func (d *decoder) members(path string, n *document.Node) (members []*document.Node) {
	first := map[string]int{}
	for _, member := range n.Items() {
		if line, seen := first[member.Key]; seen {
			d.fail(member.Line, join(path, member.Key), fmt.Errorf("is already set on line %d; keep one of the two", line))
			continue
		}
		members, first[member.Key] = append(members, member), member.Line
	}
	return members
}

func (d *decoder) fields(path string, n *document.Node, v reflect.Value) {
	keys := keysOf(v.Type())
	for _, member := range d.members(path, n) {
		if i := slices.Index(keys, member.Key); i >= 0 {
			d.value(join(path, member.Key), member, v.Field(i))
		} else {
			d.fail(member.Line, path, unknown("key", member.Key, keys))
		}
	}
}

// keysOf names a struct's fields, in their order.
func keysOf(t reflect.Type) (keys []string) {
	for field := range t.Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		keys = append(keys, key)
	}
	return keys
}

func (d *decoder) entries(path string, n *document.Node, v reflect.Value) {
	v.Set(reflect.MakeMap(v.Type()))
	for _, member := range d.members(path, n) {
		if !member.Is(document.Null) {
			entry := reflect.New(v.Type().Elem()).Elem()
			d.value(join(path, member.Key), member, entry)
			v.SetMapIndex(reflect.ValueOf(member.Key), entry)
		}
	}
}

func (d *decoder) items(path string, n *document.Node, v reflect.Value) {
	v.SetZero()
	for _, child := range n.Children {
		if !child.Is(document.Null) {
			entry := reflect.New(v.Type().Elem()).Elem()
			d.value(item(path, v.Len()), child, entry)
			v.Set(reflect.Append(v, entry))
		}
	}
}

// setScalar goes by what a value says, not by whether it is quoted.
func setScalar(n *document.Node, v reflect.Value) bool {
	if n.Is(document.List) || n.Is(document.Object) {
		return false
	}
	switch {
	case v.Kind() == reflect.String:
		v.SetString(n.Text)
		return true
	case v.Kind() == reflect.Bool:
		i := slices.Index([]string{"false", "true", "no", "yes", "off", "on"}, strings.ToLower(n.Text))
		v.SetBool(i >= 0 && i%2 == 1)
		return i >= 0
	}
	number, ok := parseNumber(n.Text)
	switch {
	case ok && v.CanFloat():
		v.SetFloat(number)
	case ok && v.CanInt() && number == math.Trunc(number) && math.Abs(number) <= 1<<53:
		v.SetInt(int64(number))
	default:
		return false
	}
	return true
}

func parseNumber(text string) (float64, bool) {
	number, err := strconv.ParseFloat(text, 64)
	if err != nil {
		whole, err := strconv.ParseInt(text, 0, 64)
		return float64(whole), err == nil
	}
	return number, !math.IsNaN(number) && !math.IsInf(number, 0)
}

func mismatch(n *document.Node, want reflect.Kind) error {
	wanted := map[reflect.Kind]string{
		reflect.Struct: "a set of keys, as in { … }", reflect.Map: "a set of keys, as in { … }", reflect.Slice: "a list, as in [ … ]",
		reflect.String: "text", reflect.Bool: "true or false",
		reflect.Int: "a whole number", reflect.Int64: "a whole number", reflect.Float64: "a finite number",
	}[want]
	if n.Is(document.Number) && strings.HasSuffix(wanted, "number") {
		return errors.New("must be " + wanted + " of at most 15 digits")
	}
	return fmt.Errorf("must be %s, not %v", wanted, n.Kind)
}
