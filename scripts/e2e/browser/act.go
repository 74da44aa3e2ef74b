//go:build interop

package browser

import (
	_ "embed"
	"fmt"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/go-json-experiment/json"

	"github.com/parley-agents/parley/scripts/e2e/harness"
)

const maxMisses = 10

//go:embed page.js
var pageScript string

// until calls a function of page.js, across any loads of a page, until it returns a value.
func until[T any](b *Browser, function string, args ...string) T {
	b.t.Helper()
	encoded, err := json.Marshal(args)
	b.must(err)
	call := chromedp.Evaluate[T](fmt.Sprintf("%s.%s(...%s)", pageScript, function, encoded))
	for deadline := time.Now().Add(harness.Patience); ; time.Sleep(20 * time.Millisecond) {
		value, err := chromedp.Run(b.Context, call)
		if err == nil {
			return value
		}
		if time.Now().After(deadline) || b.Context.Err() != nil {
			b.t.Fatalf("gave up on %s%s (%v) at %s:\n%s", function, encoded, err, b.Location(), Eval[string](b, "document.body.innerText"))
		}
	}
}

// Click clicks the link, button, summary or label with these words, once there
// is one. While a question is asked, only its buttons count.
func (b *Browser) Click(text string) {
	b.t.Helper()
	b.ClickNear("", text)
}

// ClickNear is Click in the row or card that holds the words near.
func (b *Browser) ClickNear(near, text string) {
	b.t.Helper()
	for range maxMisses {
		point := until[[2]float64](b, "point", text, near)
		b.must(chromedp.Do(b.Context, chromedp.MouseClickXY(point[0], point[1])))
		if !until[bool](b, "missed") {
			return
		}
	}
	b.t.Fatalf("%q keeps moving from under the pointer", text)
}

// Fill replaces the text of the field with this label.
func (b *Browser) Fill(label, text string) {
	b.t.Helper()
	until[bool](b, "select", label)
	_, err := chromedp.Call(b.Context, input.InsertText, input.InsertTextParams{Text: text})
	b.must(err)
}

// Press sends keys, such as "\r" for Enter, to whatever has the focus.
func (b *Browser) Press(keys string) {
	b.t.Helper()
	b.must(chromedp.Do(b.Context, chromedp.KeyEvent(keys)))
}

// Choose picks an option of the list with this label.
func (b *Browser) Choose(label, option string) {
	b.t.Helper()
	until[bool](b, "choose", label, option)
}

// Value is what the field with this label holds.
func (b *Browser) Value(label string) string {
	b.t.Helper()
	return until[string](b, "value", label)
}

// Text is the text of the first element that matches a CSS selector, once there is one.
func (b *Browser) Text(selector string) string {
	b.t.Helper()
	return until[string](b, "text", selector)
}

// WaitFor returns once the page shows text.
func (b *Browser) WaitFor(text string) {
	b.t.Helper()
	until[bool](b, "shows", text)
}

// WaitGone returns once the page does not show text.
func (b *Browser) WaitGone(text string) {
	b.t.Helper()
	until[bool](b, "lacks", text)
}

// WaitLive returns once the page has loaded, and its stream is open.
func (b *Browser) WaitLive() {
	b.t.Helper()
	until[bool](b, "live")
}
