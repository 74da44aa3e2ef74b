package ui

import (
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/util"

	"github.com/parley-agents/parley/pkg/chat/markdown"
)

// renderHeading keeps a text's headings out of the page's own outline.
func renderHeading(w util.BufWriter, _ []byte, _ ast.Node, entering bool) (ast.WalkStatus, error) {
	tag := "</p>\n"
	if entering {
		tag = `<p class="heading">`
	}
	_, err := w.WriteString(tag)
	return ast.WalkContinue, err
}

// renderParagraph finds tables as the terminal does, without goldmark's extensions.
func renderParagraph(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	var rows [][]string
	// A cell is parsed by itself, and so has one line, which is never a table.
	if node.Lines().Len() > 1 {
		rows = markdown.TableRows(string(node.Lines().Value(source)))
	}
	var err error
	switch {
	case rows != nil && entering:
		return ast.WalkSkipChildren, writeTable(w, rows)
	case rows != nil:
	case entering:
		_, err = w.WriteString("<p>")
	default:
		_, err = w.WriteString("</p>\n")
	}
	return ast.WalkContinue, err
}

func writeTable(w util.BufWriter, rows [][]string) error {
	inline, tag := newMarkdown(inOrder(parser.NewParagraphParser())...), "th>"
	var table strings.Builder
	for _, row := range rows {
		table.WriteString("<tr>")
		for _, cell := range row {
			table.WriteString("<" + tag)
			if err := inline.Convert([]byte(strings.TrimSpace(strings.ReplaceAll(cell, "\x00", "|"))), &table); err != nil {
				return err
			}
			table.WriteString("</" + tag)
		}
		table.WriteString("</tr>")
		tag = "td>"
	}
	_, err := w.WriteString(`<div class="wide" tabindex="0"><table>` + table.String() + "</table></div>\n")
	return err
}
