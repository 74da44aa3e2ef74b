package ui

import (
	"bytes"
	"net/url"

	"github.com/a-h/templ"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/parley-agents/parley/pkg/chat/termtext"
)

// Markdown lays out untrusted text. HTML in it stays text, an image becomes a
// link, and only http, https and mailto addresses are linked.
func Markdown(source string) templ.Component {
	var out boundedHTML
	if isCostly(source) || newMarkdown(blockParsers()...).Convert([]byte(source), &out) != nil {
		return Pre(source)
	}
	// An entity can stand for a direction override, so those are spelt out last.
	return templ.Raw(`<div class="prose">` + termtext.Printable(string(out.text)) + `</div>`)
}

// blockParsers and the inline parsers below are goldmark's own, less those for HTML.
func blockParsers() []util.PrioritizedValue {
	return inOrder(parser.NewSetextHeadingParser(), parser.NewThematicBreakParser(), parser.NewListParser(), parser.NewListItemParser(),
		parser.NewCodeBlockParser(), parser.NewATXHeadingParser(), parser.NewFencedCodeBlockParser(), parser.NewBlockquoteParser(),
		parser.NewParagraphParser())
}

func newMarkdown(blocks ...util.PrioritizedValue) goldmark.Markdown {
	inlines := inOrder[parser.InlineParser](parser.NewCodeSpanParser(), taskBoxes{}, parser.NewLinkParser(), parser.NewAutoLinkParser(),
		parser.NewEmphasisParser(), struck{}, bareLinks{})
	return goldmark.New(
		goldmark.WithParser(parser.NewParser(parser.WithBlockParsers(blocks...), parser.WithInlineParsers(inlines...),
			parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...))),
		goldmark.WithRendererOptions(html.WithHardWraps(), renderer.WithNodeRenderers(util.Prioritized(safeNodes{}, 0))))
}

func inOrder[P any](parsers ...P) (values []util.PrioritizedValue) {
	for i, p := range parsers {
		values = append(values, util.Prioritized(p, i))
	}
	return values
}

// bareLinks finds the addresses that stand in text with no brackets.
type bareLinks struct{}

func (bareLinks) Trigger() []byte { return []byte(" (") }

func (bareLinks) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	line, at := block.PeekLine()
	lead := 0
	if line[0] == ' ' || line[0] == '(' {
		lead = 1
	}
	address := line[lead:]
	if pc.IsInLinkLabel() || !bytes.HasPrefix(address, []byte("http://")) && !bytes.HasPrefix(address, []byte("https://")) {
		return nil
	}
	if end := bytes.IndexAny(address, " \t\r\n<>\"`"); end >= 0 {
		address = address[:end]
	}
	end := lead + len(bytes.TrimRight(address, ".,:;!?*)]'"))
	ast.MergeOrAppendTextSegment(parent, at.WithStop(at.Start+lead))
	block.Advance(end)
	return ast.NewAutoLink(ast.AutoLinkURL, ast.NewTextSegment(text.NewSegment(at.Start+lead, at.Start+end)))
}

// safeNodes renders whatever could load or lead somewhere.
type safeNodes struct{}

func (safeNodes) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	r.Register(ast.KindLink, renderLink)
	r.Register(ast.KindImage, renderLink)
	r.Register(ast.KindAutoLink, renderLink)
	r.Register(gfm.KindStrikethrough, renderStruck)
	r.Register(ast.KindHeading, renderHeading)
	r.Register(ast.KindParagraph, renderParagraph)
}

func renderLink(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	var address, label []byte
	switch n := node.(type) {
	case *ast.Link:
		address = n.Destination
	case *ast.Image:
		address, label = n.Destination, []byte("Image: ")
	case *ast.AutoLink:
		if address, label = n.URL(source), n.Label(source); n.AutoLinkType == ast.AutoLinkEmail {
			address = append([]byte("mailto:"), address...)
		}
	}
	open, shut := anchor(string(util.URLEscape(address, true)))
	if entering {
		shut = open + templ.EscapeString(string(label))
	}
	_, err := w.WriteString(shut)
	return ast.WalkContinue, err
}

func anchor(address string) (open, shut string) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "mailto" && (u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return "", ""
	}
	address = templ.EscapeString(address)
	return `<a href="` + address + `" title="` + address + `" target="_blank" rel="noopener noreferrer">`, "</a>"
}
