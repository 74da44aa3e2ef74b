//go:build interop

package browser

import (
	"context"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/parley-agents/parley/scripts/e2e/dashboardtest"
)

// Browser is one tab of a Chromium of its own.
type Browser struct {
	// Context is for the chromedp actions that no method covers.
	Context context.Context
	url     string
	t       testing.TB
}

// Start runs Chromium until the test ends, for the dashboard at url. An error
// in its console, such as a breach of the content security policy, fails the test.
func Start(t testing.TB, url string) *Browser {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("these tests need Chromium: %v", err)
	}
	// chromedp turns the sandbox off for root alone.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(allocator)
	b := &Browser{Context: ctx, url: url, t: t}
	var watching sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		stop()
		watching.Wait()
	})
	messages := chromedp.Console(ctx)
	watching.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			if isFault(message) {
				t.Errorf("the browser's console: %s (%s)", message.Text, message.URL)
			}
		}
	})
	b.Show(Wide, Light)
	return b
}

// isFault lets pass a refused request, which a page shows by itself, unless it is for an asset.
func isFault(m chromedp.ConsoleMessage) bool {
	if m.Source == "network" {
		return strings.Contains(m.URL, "/assets/")
	}
	return m.Type == chromedp.ConsoleError || m.IsException()
}

// StartAs starts a browser that shares a client's sign-in.
func StartAs(t testing.TB, c *dashboardtest.Client) *Browser {
	t.Helper()
	b := Start(t, c.URL)
	_, err := chromedp.Call(b.Context, network.SetCookie, network.SetCookieParams{Name: c.Cookie.Name, Value: c.Cookie.Value, URL: c.URL, HTTPOnly: new(true)})
	b.must(err)
	return b
}

// Open loads a path, or a whole address, and waits until the page is live.
func (b *Browser) Open(address string) {
	b.t.Helper()
	if strings.HasPrefix(address, "/") {
		address = b.url + address
	}
	b.must(chromedp.Do(b.Context, chromedp.Navigate(address)))
	b.WaitLive()
}

// SignIn goes through the sign-in page.
func (b *Browser) SignIn(name, password string) {
	b.t.Helper()
	b.Open("/signin")
	b.Fill("Name", name)
	b.Fill("Password", password)
	b.Click("Sign in")
	b.Text("nav .account")
}

// Location is the page's address.
func (b *Browser) Location() string {
	b.t.Helper()
	return Eval[string](b, "location.href")
}

// Eval returns the value of a JavaScript expression, or of its promise.
func Eval[T any](b *Browser, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.Context, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	b.must(err)
	return value
}

func (b *Browser) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}
