package markdown

import (
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/util"

	"github.com/parley-agents/parley/pkg/chat/termtext"
)

func (d document) inline(parent ast.Node, page termtext.Page, style termtext.Style) string {
	var b strings.Builder
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		b.WriteString(d.span(node, page, style))
	}
	return b.String()
}

func (d document) span(node ast.Node, page termtext.Page, style termtext.Style) string {
	switch n := node.(type) {
	case *ast.Text:
		return d.text(n, page, style)
	case *ast.CodeSpan:
		if !page.Color {
			return "`" + d.inline(n, page, style) + "`"
		}
		return d.inline(n, page, style.With(termtext.Cyan))
	case *ast.Emphasis:
		if n.Level == 1 {
			return d.inline(n, page, style.With(termtext.Italic))
		}
		return d.inline(n, page, style.With(termtext.Bold))
	case *ast.Link:
		return d.link(n, n.Destination, page, style)
	case *ast.Image:
		return d.link(n, n.Destination, page, style)
	case *ast.AutoLink:
		return words(string(n.Label(d)), page, style)
	case *ast.RawHTML:
		return words(d.raw(n.Segments), page, style)
	default:
		return d.inline(n, page, style)
	}
}

func (d document) text(n *ast.Text, page termtext.Page, style termtext.Style) string {
	value := n.Value(d)
	if n.IsRaw() {
		return words(strings.ReplaceAll(string(value), "\n", " "), page, style)
	}
	shown := words(decode(value), page, style)
	if n.SoftLineBreak() || n.HardLineBreak() {
		shown += "\n"
	}
	return shown
}

// link shows the address in the open: a terminal hyperlink could hide where it leads.
func (d document) link(n ast.Node, destination []byte, page termtext.Page, style termtext.Style) string {
	label, address := d.inline(n, page, style), decode(destination)
	if label == words(address, page, style) {
		return label
	}
	return label + " " + words("("+address+")", page, termtext.Dim)
}

func decode(value []byte) string {
	return string(util.ResolveEntityNames(util.ResolveNumericReferences(util.UnescapePunctuations(value))))
}

// words is the way out for all inline text, since an entity may have become a
// control character. Each word has its own style, so a line can end after any.
func words(text string, page termtext.Page, style termtext.Style) string {
	lines := strings.Split(termtext.Printable(text), "\n")
	for i, line := range lines {
		lines[i] = strings.Join(page.PaintAll(style, strings.Split(line, " ")), " ")
	}
	return strings.Join(lines, "\n")
}
