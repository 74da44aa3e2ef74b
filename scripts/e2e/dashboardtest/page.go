package dashboardtest

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"
)

// Page is an answer.
type Page struct {
	Status  int
	Header  http.Header
	Body    string
	request string
	t       testing.TB
}

// Want ends the test unless the page has the status, and shows each of texts.
func (p *Page) Want(status int, texts ...string) *Page {
	p.t.Helper()
	shown := p.Text()
	if p.Status != status {
		p.t.Fatalf("%s: status %d, want %d: %s", p.request, p.Status, status, shown)
	}
	for _, text := range texts {
		if !strings.Contains(shown, text) {
			p.t.Fatalf("%s does not show %q: %s", p.request, text, shown)
		}
	}
	return p
}

// Lacks fails the test if any of texts is in the page's source or its text.
func (p *Page) Lacks(texts ...string) *Page {
	p.t.Helper()
	for _, text := range texts {
		if strings.Contains(p.Body, text) || strings.Contains(p.Text(), text) {
			p.t.Errorf("%s has %q: %s", p.request, text, p.Text())
		}
	}
	return p
}

// Location is where the answer sends the browser, with or without htmx.
func (p *Page) Location() string {
	return cmp.Or(p.Header.Get("Location"), p.Header.Get("HX-Redirect"), p.Header.Get("Parley-Done"))
}

// Text is the page's words, with one space between them.
func (p *Page) Text() string {
	if strings.HasPrefix(p.Header.Get("Content-Type"), "text/plain") {
		return strings.TrimSpace(p.Body)
	}
	var words []string
	for n := range p.parse().Descendants() {
		if n.Type == html.TextNode {
			words = append(words, strings.Fields(n.Data)...)
		}
	}
	return strings.Join(words, " ")
}

// Form returns what the first form that posts to action would send, untouched.
func (p *Page) Form(action string) url.Values {
	p.t.Helper()
	for form := range p.parse().Descendants() {
		if form.Data == "form" && attr(form, "action") == action {
			return fields(form)
		}
	}
	p.t.Fatalf("%s has no form that posts to %s: %s", p.request, action, p.Text())
	return nil
}

func (p *Page) parse() *html.Node {
	root, err := html.Parse(strings.NewReader(p.Body))
	if err != nil {
		p.t.Fatal(err)
	}
	return root
}

func fields(form *html.Node) url.Values {
	values := url.Values{}
	for n := range form.Descendants() {
		name, kind := attr(n, "name"), attr(n, "type")
		switch {
		case has(n, "disabled"), (kind == "checkbox" || kind == "radio") && !has(n, "checked"):
		case n.Data == "input" && name != "":
			values.Add(name, attr(n, "value"))
		case n.Data == "textarea" && name != "":
			values.Add(name, cmp.Or(n.FirstChild, &html.Node{}).Data)
		case n.Data == "option" && (has(n, "selected") || !values.Has(attr(n.Parent, "name"))):
			values.Set(attr(n.Parent, "name"), attr(n, "value"))
		}
	}
	return values
}

func has(n *html.Node, name string) bool {
	return slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == name })
}

func attr(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}
