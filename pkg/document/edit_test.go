package document_test

import (
	"errors"
	"regexp"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/document"
)

// edits each set a.b to true.
var edits = []struct {
	syntax        document.Syntax
	before, after string
}{
	{document.YAML, "", "a:\n  b: true\n"},
	{document.YAML, "# c1", "# c1\na:\n  b: true\n"},
	{document.YAML, "x: 1   # c1\n\n# c2\n", "x: 1   # c1\na:\n  b: true\n\n# c2\n"},
	{document.YAML, "a:\n    b: no    # c1\n\nx: 1\n", "a:\n    b: true    # c1\n\nx: 1\n"},
	{document.YAML, "a: { é: 1, b: 'it''s' } # c1", "a: { é: 1, b: true } # c1"},
	{document.YAML, "a: { x: 1 } # c1\n", "a: { x: 1, b: true } # c1\n"},
	{document.YAML, "a: {}\n", "a: { b: true }\n"},
	{document.YAML, "a:  # c1\r\nx: 1\r\n", "a:  # c1\r\n  b: true\r\nx: 1\r\n"},
	{document.YAML, "a: null\n", "a: { b: true }\n"},
	{document.YAML, "a:\n  b: # c1\n", "a:\n  b: true # c1\n"},
	{document.YAML, "a:\n  l:\n  - 1\n  t: |\n    x\n\n    y\n# c1\nz: 1", "a:\n  l:\n  - 1\n  t: |\n    x\n\n    y\n  b: true\n# c1\nz: 1"},
	{document.YAML, "---\nl:\n- 1\n...\n", "---\nl:\n- 1\na:\n  b: true\n...\n"},
	{document.JSON5, "// c1", "// c1\n{\n  a: {\n    b: true,\n  },\n}\n"},
	{document.JSON5, "{\n\tx: 1 // c1\n}", "{\n\tx: 1, // c1\n\ta: {\n\t\tb: true,\n\t}\n}"},
	{document.JSON5, "{\r\n  a: {\r\n    x: 1, // c1\r\n    // c2\r\n  },\r\n}", "{\r\n  a: {\r\n    x: 1, // c1\r\n    // c2\r\n    b: true,\r\n  },\r\n}"},
	{document.JSON5, "{a: {x: 1 /* c1 */}}", "{a: {x: 1, b: true /* c1 */}}"},
	{document.JSON5, "{'a': {b: /* c1 */ null}}", "{'a': {b: /* c1 */ true}}"},
	{document.JSONC, "", "{\n  \"a\": {\n    \"b\": true\n  }\n}\n"},
	{document.JSONC, "{\n  \"a\": { // c1\n  }\n}", "{\n  \"a\": { // c1\n    \"b\": true\n  }\n}"},
	{document.JSONC, "{\n  \"a\": null\n}", "{\n  \"a\": {\n    \"b\": true\n  }\n}"},
}

func TestSet(t *testing.T) {
	for _, c := range edits {
		got, err := parse(t, c.syntax, c.before).Set([]string{"a", "b"}, document.Flag(true))
		if err != nil {
			t.Errorf("%q: %v", c.before, err)
		} else if got.Text != c.after {
			t.Errorf("%q became %q, want %q", c.before, got.Text, c.after)
		}
	}
}

func TestSetRefusesToChangeOtherValues(t *testing.T) {
	for _, text := range []string{"a: &x\n  b: false\nc: *x", "c: &x {b: false}\na: *x", "a: {b: &x false}\nc: *x"} {
		if _, err := parse(t, document.YAML, text).Set([]string{"a", "b"}, document.Flag(true)); !errors.Is(err, document.ErrLayout) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestRemove(t *testing.T) {
	for before, after := range map[string]string{
		"{\n  // c1\n  \"a\": {\n  },\n  \"b\": 2\n}": "{\n  // c1\n  \"b\": 2\n}",
		"{\r\n  \"b\": 2, // c1\r\n  \"a\": 1\r\n}":   "{\r\n  \"b\": 2 // c1\r\n}",
		`{"b": 2, "a": 1, "c": 3}`:                    `{"b": 2, "c": 3}`,
		"{\n  \"a\": 1 // c1\n}":                      "{\n  // c1\n}",
		`{"b": 2}`:                                    `{"b": 2}`,
	} {
		if got, err := parse(t, document.JSONC, before).Remove([]string{"a"}); err != nil || got.Text != after {
			t.Errorf("%q became %+v, %v; want %q", before, got, err, after)
		}
	}
}

// FuzzEdit checks that a new key can be added to any JSON document and taken
// out again, that strict JSON stays strict, and that no edit loses a comment.
func FuzzEdit(f *testing.F) {
	for _, c := range edits {
		f.Add(uint8(c.syntax), c.before, "new", "say \"x\": #y\n\u2028")
	}
	comment := regexp.MustCompile(`c\d`)
	f.Fuzz(func(t *testing.T, kind uint8, text, key, value string) {
		syntax, path := document.Syntax(kind%3), []string{"a", key}
		doc, err := document.Parse(syntax, []byte(text))
		if err != nil || !utf8.ValidString(key) || !utf8.ValidString(value) || !canAdd(doc.Root, path) {
			return
		}
		added, err := doc.Set(path, document.Text(value))
		if syntax == document.YAML && errors.Is(err, document.ErrLayout) {
			return
		}
		if err != nil || added.Root.Get(path...).Value() != value {
			t.Fatalf("add: %v", err)
		}
		last, err := added.Remove(path)
		if syntax == document.YAML && errors.Is(err, document.ErrLayout) {
			last = added
		} else if err != nil || last.Root.Get(path...) != nil {
			t.Fatalf("remove from %q: %v", added.Text, err)
		}
		for _, edited := range []string{added.Text, last.Text} {
			if len(comment.FindAllString(edited, -1)) < len(comment.FindAllString(doc.Text, -1)) ||
				syntax == document.JSONC && jsontext.Value(doc.Text).IsValid() && !jsontext.Value(edited).IsValid() {
				t.Fatalf("%q became %q", doc.Text, edited)
			}
		}
	})
}

func canAdd(root *document.Node, path []string) bool {
	open := func(n *document.Node) bool { return n == nil || n.Is(document.Null) || n.Is(document.Object) }
	return open(root) && open(root.Get(path[0])) && root.Get(path...) == nil
}
