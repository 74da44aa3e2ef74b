package manual

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)

// anchor is the name that GitHub gives a heading.
func anchor(heading string) string {
	return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
}

func checkLink(from, link string) error {
	u, err := url.Parse(link)
	if err != nil || u.IsAbs() {
		return err
	}
	target := from
	if u.Path != "" {
		target = filepath.Join(filepath.Dir(from), u.Path)
	}
	source, err := os.ReadFile(target)
	if err != nil || u.Fragment == "" {
		return err
	}
	if !slices.ContainsFunc(parsePage(target, source).headings, func(h string) bool { return anchor(h) == u.Fragment }) {
		return fmt.Errorf("%s has no such heading", target)
	}
	return nil
}

func TestLinksResolve(t *testing.T) {
	for _, p := range readPages(t) {
		for _, link := range p.links {
			if err := checkLink(p.path, link); err != nil {
				t.Errorf("%s: %s: %v", p.path, link, err)
			}
		}
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	for _, link := range []string{"docs/nowhere.md", "docs/agents.md#nowhere", "#nowhere"} {
		if checkLink(top+"/README.md", link) == nil {
			t.Errorf("%s resolves", link)
		}
	}
}

func TestTheReadmeLinksToEveryPage(t *testing.T) {
	readme := parsePage("README.md", readFile(t, top+"/README.md"))
	for _, p := range readPages(t) {
		if name := strings.TrimPrefix(p.path, top+"/"); name != readme.path && !slices.Contains(readme.links, name) {
			t.Errorf("the README has no link to %s", name)
		}
	}
}
