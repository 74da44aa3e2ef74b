package document_test

import (
	"errors"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/parley-agents/parley/pkg/document"
)

func parse(t *testing.T, syntax document.Syntax, text string) *document.Document {
	t.Helper()
	doc, err := document.Parse(syntax, []byte(text))
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return doc
}

func TestParse(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("{a: 'é'}\r\n")
	for _, c := range []struct {
		syntax     document.Syntax
		text, json string
	}{
		{document.JSON5, "", "null"},
		{document.JSON5, "// nothing\n/* at all */", "null"},
		{document.JSON5, `{a:1,$b_2:'it\'s "x"',é:[1,],\u0061b:null,}`, `{ "a": 1, "$b_2": "it's \"x\"", "é": [1], "ab": null }`},
		{document.JSON5, `[+1, .5, 5., 0xFF, -Infinity, NaN, 1e3, 9007199254740993]`, `[+1, .5, 5., 0xFF, -Infinity, NaN, 1e3, 9007199254740993]`},
		{document.JSON5, "'a\\\nb\\\r\nc\\x41\\ud83d\\ude00\\q\\0\t// /*'", `"abcA😀q\u0000\t// /*"`},
		{document.JSON5, "\uFEFF{\u00a0a/**/:/*/*/true//\r}", `{ "a": true }`},
		{document.JSONC, `{"a": "C:\\x\/y", /* b */}`, `{ "a": "C:\\x/y" }`},
		{document.JSON5, utf16, `{ "a": "é" }`},
		{document.YAML, utf16, `{ "a": "é" }`},
		{document.YAML, "# nothing\n---\n", "null"},
		{document.YAML, "a: &x {b: 1, c: 2}\nd:\n  <<: *x\n  c: ~\n---\n", `{ "a": { "b": 1, "c": 2 }, "d": { "c": null, "b": 1 } }`},
	} {
		if got := string(parse(t, c.syntax, c.text).Root.JSON()); got != c.json {
			t.Errorf("%q = %s, want %s", c.text, got, c.json)
		}
	}
}

func TestSyntaxErrors(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := '1'; i <= '9'; i++ {
		bomb += "a" + string(i) + ": &a" + string(i) + " [" + strings.Repeat("*a"+string(i-1)+", ", 9) + "]\n"
	}
	for _, c := range []struct {
		syntax  document.Syntax
		text    string
		line    int
		message string
	}{
		{document.JSON5, "{\r\na: 1\r\nb: 2}", 2, "expected a comma"},
		{document.JSON5, "{\na: [\n1,\n", 2, "[ is never closed"},
		{document.JSON5, "{\na: 'x\ny'}", 2, "no closing '"},
		{document.JSON5, "{\ra: hunter2}", 2, "text needs quotes"},
		{document.JSON5, "{a: 007}", 1, "not a number"},
		{document.JSON5, "{a-b: 1}", 1, "needs quotes"},
		{document.JSON5, "{\n# remark\n}", 2, "starts with //"},
		{document.JSON5, "{a: “x”}", 1, "typographic"},
		{document.JSON5, "{}\n/* ", 2, "never closed"},
		{document.JSON5, "{}\n{}", 2, "the end of the file"},
		{document.JSON5, "[1,,]", 1, "expected a value"},
		{document.JSON5, `'\u12`, 1, "escape"},
		{document.JSON5, "{\na: 'caf\xe9'}", 2, "not UTF-8"},
		{document.JSON5, strings.Repeat("[", 1<<20), 1, "nested"},
		{document.JSONC, `{"a": "C:\Users"}`, 1, "backslash"},
		{document.YAML, "a:\n\tb: 1", 2, "tab"},
		{document.JSON5, "```json\n{}\n```", 1, "Markdown fence"},
		{document.YAML, "a:\u00a01\nb: 2", 1, "no-break space"},
		{document.YAML, "a: 1\nb: 2\n  c: 3", 3, "mapping values"},
		{document.YAML, "a: 1\n---\nb: 2", 2, "second document"},
		{document.YAML, "a: &x [*x]", 1, "nested"},
		{document.YAML, bomb, 1, "too many"},
	} {
		_, err := document.Parse(c.syntax, []byte(c.text))
		if got, ok := errors.AsType[*document.SyntaxError](err); !ok || got.Line != c.line || !strings.Contains(got.Message, c.message) {
			t.Errorf("%.40q: %v, want line %d: %s", c.text, err, c.line, c.message)
		}
	}
}
