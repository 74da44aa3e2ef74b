//go:build interop

package settings

import (
	"fmt"
	"strings"
	"testing"

	"github.com/parley-agents/parley/pkg/model/modeltest"
	"github.com/parley-agents/parley/scripts/e2e/browser"
	"github.com/parley-agents/parley/scripts/e2e/dashboardtest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func TestBrowserOverview(t *testing.T) {
	s := prepare(t, harness.Single)
	s.UseTool(nil)
	admin := dashboardtest.Admin(t, s.Start())
	b := browser.Start(t, s.URL)
	b.SignIn(admin.Name, dashboardtest.Password)
	b.WaitLive()
	browser.Eval[bool](b, "window.neverReloaded = true")

	b.Fill("API key", "two words")
	b.Click("Save key")
	b.WaitFor("Paste the key alone")
	if typed := b.Value("API key"); typed != "two words" {
		t.Errorf("the refused form holds %q", typed)
	}
	b.Fill("API key", modeltest.Key)
	b.Click("Save key")
	b.WaitFor("Open chat")

	s.Must("ask", "What changed in the last release?")
	s.Go("ask", "--thread", "notes", "write")
	b.WaitFor("Waiting for you")
	b.WaitFor("What changed in the last release?")
	b.Text("#waiting .count")
	b.WaitGone("Get started")
	if !browser.Eval[bool](b, "window.neverReloaded === true") {
		t.Error("the page was loaded again")
	}

	admin.Submit("/config/people/admin/signout", nil)
	b.WaitGone("Overview")
	b.WaitFor("Sign in")
}

func TestBrowserConfig(t *testing.T) {
	s := prepare(t, harness.Single)
	s.UseTool(nil)
	s.Write("agents/support/agent.json5", `{external_access: {mcp: true, description: "Answers questions"}}`)
	b := browser.StartAs(t, dashboardtest.Admin(t, s.Start()))

	b.Open("/config")
	b.Fill("Name", "GITHUB_TOKEN")
	b.Fill("Value", "first line\nsecond line")
	s.Pipe("from-the-terminal", "vault", "set", "TRACKER_KEY")
	b.WaitFor("TRACKER_KEY")
	b.Click("Add credential")
	b.WaitFor("Saved GITHUB_TOKEN")
	if left := b.Value("Value"); left != "" {
		t.Errorf("the saved form still holds %q", left)
	}
	b.ClickNear("TRACKER_KEY", "Remove")
	b.Click("Cancel")
	b.ClickNear("GITHUB_TOKEN", "Remove")
	b.WaitFor("cannot be brought back")
	b.Review("confirm")
	b.Click("Remove")
	b.WaitFor("Removed GITHUB_TOKEN")
	if left := s.Must("vault", "list"); strings.Contains(left, "GITHUB_TOKEN") || !strings.Contains(left, "TRACKER_KEY") {
		t.Errorf("the vault holds:\n%s", left)
	}

	b.Open("/config/models")
	b.Review("models")

	b.Open("/config/external")
	b.Fill("Issuer", "half typed")
	b.Fill("Who will hold it", "partner")
	b.Click("Every published agent")
	b.Click("Mint a token")
	token := b.Text("[data-secret] pre")
	b.Click("MCP access")
	b.WaitFor("MCP access is on")
	if typed := b.Value("Issuer"); typed != "half typed" {
		t.Errorf("another form now holds %q", typed)
	}
	b.WaitFor(token)
	b.Review("external")
	s.Must("doors", "close", "mcp")
	b.WaitGone("Published:")
	if browser.Eval[bool](b, `document.querySelector("[role=switch]").checked`) {
		t.Error("the switch is still on")
	}

	b.Open("/config/people")
	b.Fill("Name", "support-lead")
	b.ClickNear("Those that a member", "support")
	b.Click("Add person")
	b.WaitFor("Invited")
	b.WaitFor("/welcome/")
	b.Review("people")
	b.Click("support-lead")
	b.WaitFor("Not signed in anywhere")
	b.Review("person")
	b.Click("Remove")
	b.Click("Remove")
	b.WaitFor("Removed support-lead")
}

func TestBrowserDoubleClickSubmitsOnce(t *testing.T) {
	_, admin := start(t)
	b := browser.StartAs(t, admin)
	b.Open("/config/people/admin")
	submissions := browser.Eval[int](b, `let submissions = 0;
		addEventListener("submit", () => submissions++, true);
		for (const detail of [1, 2]) document.querySelector("[action$='/link'] button").dispatchEvent(new MouseEvent("click", {detail, bubbles: true, cancelable: true}));
		submissions`)
	if submissions != 1 {
		t.Errorf("the form was submitted %d times", submissions)
	}
}

func TestBrowserStaysLive(t *testing.T) {
	s, admin := start(t)
	b := browser.StartAs(t, admin)
	b.Show(browser.Narrow, browser.Dark)
	b.Open("/")
	b.Click("Menu")
	b.Click("Config")
	b.WaitFor("No credentials yet")
	b.WaitLive()

	browser.Eval[bool](b, `navigator.clipboard.writeText = async (text) => { window.copied = text }, true`)
	b.Click("Copy")
	if copied := browser.Eval[string](b, "window.copied"); copied != "parley vault set GITHUB_TOKEN" {
		t.Errorf("copied %q", copied)
	}

	const hide = `Object.defineProperty(document, "hidden", {value: %t, configurable: true}),
		document.dispatchEvent(new Event("visibilitychange")), "connected" in document.body.dataset`
	if browser.Eval[bool](b, fmt.Sprintf(hide, true)) {
		t.Error("a hidden page keeps its stream")
	}
	s.Pipe("a value", "vault", "set", "WHILE_HIDDEN")
	browser.Eval[bool](b, fmt.Sprintf(hide, false))
	b.WaitFor("WHILE_HIDDEN")

	s.Processes[harness.All].Kill()
	b.Text("body.offline")
	s.Start().Pipe("a value", "vault", "set", "AFTER_THE_CRASH")
	b.WaitFor("AFTER_THE_CRASH")
}
