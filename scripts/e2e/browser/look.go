//go:build interop

package browser

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/parley-agents/parley/scripts/e2e/harness"
)

// Width is a window's, in CSS pixels.
type Width int64

// Scheme is a preference for light or dark.
type Scheme string

// The ways in which every page is looked at.
const (
	Wide   Width  = 1280
	Narrow Width  = 390
	Light  Scheme = "light"
	Dark   Scheme = "dark"
)

// runAxe lists what axe-core finds serious or critical.
const runAxe = `axe.run({resultTypes: ["violations"]}).then(({violations}) => violations
	.filter(v => v.impact === "serious" || v.impact === "critical")
	.flatMap(v => v.nodes.map(n => v.id + ": " + n.html + "\n" + n.failureSummary)))`

// Review fails the test if the page is wider than the window, or axe-core finds
// something serious. The width decides the layout and the scheme the colours, so
// two views cover all four. With PARLEY_SCREENSHOTS set to a folder, it saves
// each of the four there as <name>-<width>-<scheme>.png.
func (b *Browser) Review(name string) {
	b.t.Helper()
	b.WaitLive()
	if folder := os.Getenv("PARLEY_SCREENSHOTS"); folder != "" {
		for _, width := range []Width{Narrow, Wide} {
			for _, scheme := range []Scheme{Dark, Light} {
				b.Screenshot(filepath.Join(folder, fmt.Sprintf("%s-%d-%s.png", name, width, scheme)), width, scheme)
			}
		}
	}
	b.check(name, Narrow, Dark)
	b.check(name, Wide, Light)
}

func (b *Browser) check(name string, width Width, scheme Scheme) {
	b.t.Helper()
	b.Show(width, scheme)
	if needed := Eval[Width](b, "document.documentElement.scrollWidth"); needed > width {
		b.t.Errorf("%s needs %d pixels, and has %d", name, needed, width)
	}
	for _, finding := range b.Axe() {
		b.t.Errorf("%s, %d pixels, %s: %s", name, width, scheme, finding)
	}
}

// Screenshot saves the whole page as a PNG file, and leaves the window that way.
func (b *Browser) Screenshot(path string, width Width, scheme Scheme) {
	b.t.Helper()
	b.Show(width, scheme)
	Eval[chromedp.Void](b, "scrollTo(0, 0)")
	image, err := chromedp.Run(b.Context, chromedp.FullScreenshot(100))
	b.must(err)
	harness.WriteFile(b.t, path, string(image))
}

// Axe returns axe-core's serious and critical findings on the page as it stands.
func (b *Browser) Axe() []string {
	b.t.Helper()
	if !Eval[bool](b, `"axe" in window`) {
		source, err := os.ReadFile(filepath.Join(harness.Root(), "scripts", "e2e", "node_modules", "axe-core", "axe.min.js"))
		b.must(err)
		Eval[chromedp.Void](b, string(source))
	}
	return Eval[[]string](b, runAxe)
}

// Show sets the window's width and colour scheme.
func (b *Browser) Show(width Width, scheme Scheme) {
	b.t.Helper()
	b.must(chromedp.Do(b.Context, chromedp.EmulateViewport(int64(width), 800)))
	_, err := chromedp.Call(b.Context, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{
		{Name: "prefers-color-scheme", Value: string(scheme)}, {Name: "prefers-reduced-motion", Value: "reduce"},
	}})
	b.must(err)
}
