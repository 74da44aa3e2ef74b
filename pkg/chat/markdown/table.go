package markdown

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/util"

	"github.com/parley-agents/parley/pkg/chat/termtext"
)

// Tables are read here because goldmark's extensions cost every start of the
// program a millisecond.

const gutter = "  "

// TableRows returns the cells of a paragraph that is a table, or nil.
func TableRows(paragraph string) (rows [][]string) {
	lines := strings.Split(strings.TrimSpace(paragraph), "\n")
	if len(lines) < 2 || strings.Trim(lines[1], "|-: ") != "" || !strings.Contains(lines[1], "|") || !strings.Contains(lines[1], "-") {
		return nil
	}
	for _, line := range slices.Delete(lines, 1, 2) {
		line = strings.ReplaceAll(strings.TrimSpace(line), `\|`, "\x00") // printable text has no NUL
		rows = append(rows, strings.Split(strings.TrimSuffix(strings.TrimPrefix(line, "|"), "|"), "|"))
	}
	return rows
}

func table(rows [][]string, page termtext.Page) (lines []string) {
	style := termtext.Bold
	for _, row := range rows {
		for i, cell := range row {
			doc, root := parse(strings.ReplaceAll(cell, "\x00", "|"), []util.PrioritizedValue{util.Prioritized(parser.NewParagraphParser(), 0)})
			row[i] = doc.inline(root, page, style)
		}
		style = termtext.Plain
	}
	widths := columnWidths(rows, page.Width)
	var rules []string
	for _, width := range widths {
		rules = append(rules, page.Paint(termtext.Dim, strings.Repeat("─", width)))
	}
	for _, row := range slices.Insert(rows, 1, rules) {
		lines = append(lines, tableRow(row, widths)...)
	}
	return lines
}

// columnWidths narrows the widest columns until the table fits.
func columnWidths(rows [][]string, room int) (widths []int) {
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], min(ansi.StringWidth(cell), room))
		}
	}
	total := len(gutter) * (len(widths) - 1)
	for _, width := range widths {
		total += width
	}
	for ; total > room && slices.Max(widths) > termtext.MinWidth; total-- {
		widths[slices.Index(widths, slices.Max(widths))]--
	}
	return widths
}

func tableRow(cells []string, widths []int) (lines []string) {
	start := 0
	for i, cell := range cells {
		for y, line := range termtext.Wrap(cell, widths[i]) {
			if y == len(lines) {
				lines = append(lines, "")
			}
			lines[y] = termtext.Pad(lines[y], start) + line
		}
		start += widths[i] + len(gutter)
	}
	return lines
}
