package manual

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

const top = "../.."

// page is what the tests need of a Markdown file.
type page struct {
	path     string
	headings []string
	links    []string
	spans    []string
	blocks   []block
}

type block struct{ language, code string }

func readPages(t *testing.T) (pages []page) {
	t.Helper()
	for _, folder := range []string{top, top + "/docs"} {
		paths, err := filepath.Glob(folder + "/*.md")
		if err != nil || len(paths) == 0 {
			t.Fatalf("no pages in %s: %v", folder, err)
		}
		for _, path := range paths {
			pages = append(pages, parsePage(path, readFile(t, path)))
		}
	}
	return pages
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func parsePage(path string, source []byte) page {
	p := page{path: path}
	root := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	walk(root, func(node ast.Node) {
		switch n := node.(type) {
		case *ast.Heading:
			p.headings = append(p.headings, textOf(n, source))
		case *ast.Link:
			p.links = append(p.links, string(n.Destination))
		case *ast.Image:
			p.links = append(p.links, string(n.Destination))
		case *ast.CodeSpan:
			p.spans = append(p.spans, textOf(n, source))
		case *ast.FencedCodeBlock:
			p.blocks = append(p.blocks, block{string(n.Language(source)), string(n.Lines().Value(source))})
		}
	})
	return p
}

func textOf(node ast.Node, source []byte) string {
	var all strings.Builder
	walk(node, func(node ast.Node) {
		if n, ok := node.(*ast.Text); ok {
			all.Write(n.Value(source))
		}
	})
	return all.String()
}

func walk(node ast.Node, visit func(ast.Node)) {
	visit(node)
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		walk(child, visit)
	}
}
