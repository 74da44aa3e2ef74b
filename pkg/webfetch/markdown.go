package webfetch

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"golang.org/x/net/html"
)

func (d *document) markdown(ctx context.Context, source io.Reader) (string, error) {
	root, err := html.Parse(source)
	if err != nil {
		return "", fmt.Errorf("the page cannot be read as HTML (%w); set raw to see it as it is", err)
	}
	p := pruner{base: d.url, room: maxBytes}
	p.prune(root, 0)
	d.cut = d.cut || p.room < 0
	converted, err := newConverter().ConvertNode(root, converter.WithContext(ctx))
	if err != nil || ctx.Err() != nil {
		return "", cmp.Or(ctx.Err(), err)
	}
	text := strings.Trim(string(converted), "\uFEFF \n")
	if p.title != "" && text != "" {
		text = "Title: " + p.title + "\n\n" + text
	}
	return text, nil
}

func newConverter() *converter.Converter {
	c := converter.NewConverter(
		converter.WithPlugins(base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(), strikethrough.NewStrikethroughPlugin()),
		// A model reads a_b<T> better than a\_b&lt;T&gt;.
		converter.WithEscapeMode(converter.EscapeModeDisabled),
	)
	brackets := strings.NewReplacer("&lt;", "<", "&gt;", ">")
	c.Register.TextTransformer(func(_ converter.Context, text string) string { return brackets.Replace(text) }, converter.PriorityLate)
	c.Register.Renderer(skipWhenDone, converter.PriorityEarly)
	c.Register.RendererFor("tr", converter.TagTypeBlock, renderRow, converter.PriorityEarly)
	return c
}

func skipWhenDone(ctx converter.Context, _ converter.Writer, _ *html.Node) converter.RenderStatus {
	if ctx.Err() != nil {
		return converter.RenderSuccess
	}
	return converter.RenderTryNext
}

// renderRow stands in for the library's tables, which fill every row to the
// widest, so that a small page can take any amount of memory.
func renderRow(ctx converter.Context, w converter.Writer, row *html.Node) converter.RenderStatus {
	line := []byte("\n|")
	for cell := range row.ChildNodes() {
		if cell.Type == html.ElementNode {
			var text bytes.Buffer
			ctx.RenderChildNodes(ctx, &text, cell)
			line = fmt.Appendf(line, " %s |", bytes.TrimSpace(text.Bytes()))
		}
	}
	_, _ = w.Write(line) // it is a buffer
	return converter.RenderSuccess
}
