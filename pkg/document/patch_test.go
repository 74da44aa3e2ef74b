package document_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/document"
)

// changes each set the key a to a JSON value, or remove it.
var changes = []struct {
	syntax               document.Syntax
	before, value, after string
}{
	{document.JSON5, "{a: ['x', 'y']}", `["x", "y", "z"]`, `{a: ['x', 'y', "z"]}`},
	{document.JSON5, "{a: ['x', 'y']}", `["w", "x"]`, `{a: ["w", 'x']}`},
	{document.JSON5, "{a: ['x', 'y']}", `["y", "x"]`, `{a: ['y', "x"]}`},
	{document.JSON5, "{a: ['x', 'y']}", `[]`, `{a: []}`},
	{document.JSON5, "{a: [ // c1\n]}", `["x"]`, "{a: [ // c1\n  \"x\",\n]}"},
	{document.JSON5, "{a: [\n  'x', // c1\n  'y',\n  'z', // c2\n]}", `["x", "z", "n"]`, "{a: [\n  'x', // c1\n  'z', // c2\n  \"n\",\n]}"},
	{document.JSON5, "{a: [\n  'x', // c1\n  'y' // c2\n]}", `["v", "y"]`, "{a: [\n  \"v\", // c1\n  'y' // c2\n]}"},
	{document.JSON5, "{a: [{n: 1}, {m: 0, /* c1 */ n: 2}]}", `[{"n": 2, "m": 0}]`, "{a: [{m: 0, /* c1 */ n: 2}]}"},
	{document.JSON5, "{a: [{n: 1, /* c1 */ m: 2}]}", `[{"m": 3, "n": 1}]`, "{a: [{n: 1, /* c1 */ m: 3}]}"},
	{document.JSON5, "{\n  a: [],\n}", `[{"n": 1}]`, "{\n  a: [\n    {\n      n: 1,\n    },\n  ],\n}"},
	{document.JSON5, "{ b: 1, a: 2 }", "", "{ b: 1 }"},
	{document.JSONC, `{"a": 1, "a": 2}`, "", `{"a": 2}`},
	{document.YAML, "a: [x, 'y']  # c1\n", `["y", "z"]`, "a: ['y', \"z\"]  # c1\n"},
	{document.YAML, "a: []\n", `["x"]`, "a: [\"x\"]\n"},
	{document.YAML, "a:\nb: 1\n", `["x"]`, "a: [\"x\"]\nb: 1\n"},
	{document.YAML, "a: [\n  x, # c1\n  y # c2\n  ]\n", `["x", "y", "z"]`, "a: [\n  x, # c1\n  y, # c2\n  \"z\"\n  ]\n"},
	{document.YAML, "a:\n  - x # c1\n  - y\nb: 1", `["w", "x"]`, "a:\n  - \"w\"\n  - x # c1\nb: 1"},
	{document.YAML, "a:\r\n- x # c1\r\n", `["x", "y"]`, "a:\r\n- x # c1\r\n- \"y\"\r\n"},
	{document.YAML, "a: # c1\n  - x\n  - y\nb: 1", `[]`, "a: [] # c1\nb: 1"},
	{document.YAML, "# c1\na:\n  x: [1]\n  y:\n    - 2\n# c2\nb: 1\n", "", "# c1\n# c2\nb: 1\n"},
	{document.YAML, "b: 1\na: 'x' # c1\n", "", "b: 1\n# c1\n"},
	{document.YAML, "a: 1\n", "", ""},
	{document.YAML, "{ a: 1, b: 2 }", "", "{ b: 2 }"},
}

// valueOf reads JSON, and "" as no value.
func valueOf(text string) (*document.Node, error) {
	if text == "" {
		return nil, nil
	}
	doc, err := document.Parse(document.JSONC, []byte(text))
	if err != nil {
		return nil, err
	}
	return doc.Root, nil
}

func TestSetRewritesOnlyWhatDiffers(t *testing.T) {
	for _, c := range changes {
		value, err := valueOf(c.value)
		if err != nil {
			t.Fatal(err)
		}
		got, err := parse(t, c.syntax, c.before).Set([]string{"a"}, value)
		if err != nil {
			t.Errorf("%q: %v", c.before, err)
		} else if got.Text != c.after {
			t.Errorf("%q became %q, want %q", c.before, got.Text, c.after)
		}
	}
}

// FuzzSet checks that any value reads back as it was set, that all else stays,
// and that only YAML may refuse.
func FuzzSet(f *testing.F) {
	for _, c := range changes {
		f.Add(uint8(c.syntax), c.before, c.value)
	}
	f.Fuzz(func(t *testing.T, kind uint8, text, json string) {
		syntax := document.Syntax(kind % 3)
		doc, err := document.Parse(syntax, []byte(text))
		if err != nil || !doc.Root.Is(document.Object) || json != "" && !jsontext.Value(json).IsValid() || strings.Count(json, "[")+strings.Count(json, "{") > 60 {
			return
		}
		value, err := valueOf(json)
		if err != nil {
			return
		}
		edited, err := doc.Set([]string{"a"}, value)
		if syntax == document.YAML && errors.Is(err, document.ErrLayout) {
			return
		}
		if err != nil {
			t.Fatalf("%q with %s: %v", text, json, err)
		}
		if syntax == document.JSONC && jsontext.Value(doc.Text).IsValid() && !jsontext.Value(edited.Text).IsValid() {
			t.Fatalf("%q became %q, which is not JSON", doc.Text, edited.Text)
		}
		checkOnlyChanged(t, parse(t, syntax, text).Root, parse(t, syntax, edited.Text).Root, value)
	})
}

func checkOnlyChanged(t *testing.T, before, after, value *document.Node) {
	before.Take("a")
	if value != nil && !after.Take("a").Equal(value) {
		t.Fatal("the value reads back as another")
	}
	if len(before.Children)+len(after.Children) > 0 && !before.Equal(after) {
		t.Fatalf("the rest was %s and is %s", before.JSON(), after.JSON())
	}
}
