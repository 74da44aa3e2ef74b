package markdown_test

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/parley-agents/parley/pkg/chat/markdown"
	"github.com/parley-agents/parley/pkg/chat/termtext"
)

const source = "# Title\n\nSome **bold** text with `a &amp; b` and a [link](http://x.test) &amp; more.\n\n" +
	"1. one\n   - inner\n2. two\n\n```go\nif a {\n\n\tb()\n}\n```\n\n> quoted\n\n| A | B |\n|---|---|\n| x \\| y | *2* |\n\nThe <b>end</b>"

const laidOut = `Title

Some bold text with ` + "`a &amp; b`" + ` and a
link (http://x.test) & more.

1. one
   • inner
2. two

  if a {
  
      b()
  }

│ quoted

A      B
─────  ─
x | y  2

The <b>end</b>`

func TestPiecesOfAnySizeGiveTheSameLines(t *testing.T) {
	page := termtext.Page{Width: 40}
	if got := strings.Join(markdown.Render(source, page), "\n"); got != laidOut {
		t.Fatalf("whole:\n%s", got)
	}
	for size := 1; size < 40; size += 1 + size/2 {
		for _, heard := range []int{len(source), len(source) / 2, 0} {
			var stream markdown.Stream
			var lines []string
			for at := 0; at < heard; at += size {
				lines = append(lines, stream.Write(source[at:min(at+size, heard)], page)...)
			}
			if got := strings.Join(append(lines, stream.Finish(source, page)...), "\n"); got != "\n"+laidOut {
				t.Fatalf("%d bytes in pieces of %d:\n%s", heard, size, got)
			}
		}
	}
}

func TestOnlyItsOwnStylesReachTheTerminal(t *testing.T) {
	pieces := []string{
		"\x1b[2J", "\x1b[8m", "\u009b", "\x9b", "\r", "\u202e", "&#27;[8m", "&#x1b;", "&#155;", "&#13;", "&#x202e;", "&rlm;", "&amp;#27;",
		"[", "](", ")", "![", "<", ">", "<http://a", "`", "```", "\n", "\n\n", "*", "# ", "> ", "- ", "|", "\n|-|\n", "    ", "<div>", "a",
	}
	own, random := regexp.MustCompile(`\x1b\[((1|2|3|36);?)*m`), rand.New(rand.NewPCG(1, 2))
	for range 400 {
		var stream markdown.Stream
		var lines []string
		text, page := "", termtext.Page{Width: 10 + random.IntN(40), Color: true}
		for range 12 {
			piece := pieces[random.IntN(len(pieces))]
			text, lines = text+piece, append(append(lines, stream.Write(piece, page)...), stream.Rest(page)...)
		}
		shown := own.ReplaceAllString(strings.Join(append(lines, stream.Finish(text, page)...), ""), "")
		if strings.ContainsFunc(shown, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }) {
			t.Fatalf("%q gave %q", text, shown)
		}
	}
}
