// Package markdown lays Markdown out for a terminal, whole or as it streams in.
// The only escape sequences in the result are its own styles.
package markdown

import (
	"fmt"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/parley-agents/parley/pkg/chat/termtext"
)

// Render returns the lines of a document.
func Render(source string, page termtext.Page) []string {
	doc, root := parse(source, parser.DefaultBlockParsers())
	return doc.blocks(root, page, true)
}

// document is the source that a tree's nodes point into.
type document []byte

// parse leaves link definitions as text, since in a stream they come after their use.
func parse(source string, blocks []util.PrioritizedValue) (document, ast.Node) {
	doc := document(termtext.Printable(source))
	p := parser.NewParser(parser.WithBlockParsers(blocks...), parser.WithInlineParsers(parser.DefaultInlineParsers()...))
	return doc, p.Parse(text.NewReader(doc))
}

func (d document) blocks(parent ast.Node, page termtext.Page, spaced bool) (lines []string) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		if spaced && len(lines) > 0 {
			lines = append(lines, "")
		}
		lines = append(lines, d.block(node, page)...)
	}
	return lines
}

func (d document) block(node ast.Node, page termtext.Page) []string {
	switch n := node.(type) {
	case *ast.Heading:
		return termtext.Wrap(d.inline(n, page, termtext.Bold.With(termtext.Cyan)), page.Width)
	case *ast.Paragraph, *ast.TextBlock:
		if rows := TableRows(d.raw(n.Lines())); rows != nil {
			return table(rows, page)
		}
		return termtext.Wrap(d.inline(n, page, termtext.Plain), page.Width)
	case *ast.List:
		return d.list(n, page)
	case *ast.Blockquote:
		bar := page.Paint(termtext.Dim, "│ ")
		return termtext.Hang(bar, bar, d.blocks(n, page.Indented(2), true))
	case *ast.ThematicBreak:
		return []string{page.Paint(termtext.Dim, strings.Repeat("─", min(page.Width, 40)))}
	case *ast.HTMLBlock:
		if n.HasClosure() {
			return code(d.raw(n.Lines())+string(n.ClosureLine.Value(d)), page)
		}
	}
	return code(d.raw(node.Lines()), page)
}

func (d document) raw(segments *text.Segments) string {
	var b strings.Builder
	for _, segment := range segments.Sliced(0, segments.Len()) {
		b.Write(segment.Value(d))
	}
	return b.String()
}

// code has no frame, so that it can be copied from the screen.
func code(source string, page termtext.Page) []string {
	if source == "" {
		return nil
	}
	return termtext.Hang("  ", "  ", page.PaintAll(termtext.Cyan, termtext.Fold(strings.TrimSuffix(source, "\n"), page.Width-2)))
}

func (d document) list(list *ast.List, page termtext.Page) (lines []string) {
	for item, number := list.FirstChild(), list.Start; item != nil; item, number = item.NextSibling(), number+1 {
		marker, width := "• ", 2
		if list.IsOrdered() {
			marker = fmt.Sprintf("%d. ", number)
			width = len(marker)
		}
		if !list.IsTight && len(lines) > 0 {
			lines = append(lines, "")
		}
		body := d.blocks(item, page.Indented(width), !list.IsTight)
		if len(body) == 0 {
			body = []string{""}
		}
		lines = append(lines, termtext.Hang(marker, strings.Repeat(" ", width), body)...)
	}
	return lines
}
