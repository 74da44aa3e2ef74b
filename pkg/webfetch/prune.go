package webfetch

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/JohannesKaufmann/dom"
	"golang.org/x/net/html"
)

const (
	// Each level of a list or a quotation lengthens every line within it.
	maxIndent = 8
	// What a node costs besides its text.
	nodeCost = 24
)

// pruner takes from a page what is not its content, and makes its links
// absolute. It keeps only as much as it has room for, which bounds the output.
type pruner struct {
	base  *url.URL
	room  int
	title string
}

func (p *pruner) prune(parent *html.Node, indent int) {
	for _, n := range slices.Collect(parent.ChildNodes()) {
		if p.room -= nodeCost + len(n.Data); p.room < 0 && n.Type != html.TextNode || isClutter(n) {
			parent.RemoveChild(n)
		} else if n.Type == html.ElementNode {
			p.prune(n, p.visit(n, indent))
		}
	}
	joinTexts(parent)
}

// joinTexts does in linear time what the converter would do in quadratic.
func joinTexts(parent *html.Node) {
	for n := range parent.ChildNodes() {
		if n.Type != html.TextNode {
			continue
		}
		texts := []string{n.Data}
		for next := n.NextSibling; next != nil && next.Type == html.TextNode; next = n.NextSibling {
			texts = append(texts, next.Data)
			parent.RemoveChild(next)
		}
		n.Data = strings.Join(texts, "")
	}
}

// visit returns the indent of n's children.
func (p *pruner) visit(n *html.Node, indent int) int {
	switch n.Data {
	case "title":
		p.title = cmp.Or(p.title, strings.Join(strings.Fields(dom.CollectText(n)), " "))
		n.Parent.RemoveChild(n)
	case "base":
		if base, err := p.base.Parse(attribute(n, "href")); err == nil {
			p.base = base
		}
	case "a":
		p.resolve(n, "href")
	case "img":
		p.resolve(n, "src")
	case "ul", "ol", "blockquote":
		if indent < maxIndent {
			return indent + 1
		}
		n.Data = "div"
	}
	return indent
}

// resolve leaves only the text of a link that leads to no other document.
func (p *pruner) resolve(n *html.Node, key string) {
	link := attribute(n, key)
	target, err := p.base.Parse(link)
	if err != nil || link == "" || link[0] == '#' || !slices.Contains([]string{"http", "https", "mailto"}, target.Scheme) {
		n.Data = "span"
		return
	}
	link = target.String()
	p.room -= len(link)
	n.Attr = []html.Attribute{{Key: key, Val: link}, {Key: "alt", Val: attribute(n, "alt")}}
}

func isClutter(n *html.Node) bool {
	if n.Type != html.ElementNode {
		return n.Type == html.CommentNode
	}
	switch n.Data {
	case "script", "style", "nav", "svg", "template", "dialog", "select", "input", "textarea", "iframe", "noscript", "link", "meta":
		return true
	case "footer":
		return n.Parent.Data == "body"
	case "html", "body":
		return false
	}
	hidden, isHidden := dom.GetAttribute(n, "hidden")
	return isHidden && hidden != "until-found" ||
		slices.Contains([]string{"navigation", "search", "contentinfo", "menu", "menubar"}, attribute(n, "role"))
}

func attribute(n *html.Node, key string) string {
	return strings.TrimSpace(dom.GetAttributeOr(n, key, ""))
}
