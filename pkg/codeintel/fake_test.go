package codeintel_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/mcpstdio"
)

// fake is a language server whose habits are named by the file "habits" in its
// folder. It notes each start in the file "starts", and never reads a source.
type fake struct {
	out      *mcpstdio.Writer
	habits   string
	texts    map[string]string
	refusals int
}

type fakeMessage struct {
	ID     jsontext.Value
	Method string
	Params struct {
		TextDocument struct {
			URI, Text string
			Version   int
		}
		ContentChanges []struct{ Text string }
		Position       jsontext.Value
	}
}

func runFake() {
	habits, _ := os.ReadFile("habits")
	starts, _ := os.ReadFile("starts")
	_ = os.WriteFile("starts", append(starts, '.'), 0o600)
	_, _ = syscall.Open("alive", syscall.O_WRONLY, 0) // held until the process ends
	f := &fake{out: mcpstdio.NewWriter(os.Stdout), habits: string(habits), texts: map[string]string{}}
	f.out.SetFraming(mcpstdio.ContentLength)
	fmt.Println("{a banner")
	fmt.Fprintln(os.Stderr, "fake is up")
	go func() { _ = f.out.Run() }()
	for in := mcpstdio.NewReader(os.Stdin, mcpstdio.MaxMessage); ; {
		data, err := in.Read()
		var m fakeMessage
		if err != nil || json.Unmarshal(data, &m, json.MatchCaseInsensitiveNames(true)) != nil {
			break
		}
		if f.has("crash:"+m.Method) || f.has("crash-once:"+m.Method) && len(starts) == 0 {
			os.Exit(3)
		}
		if f.has("hang:" + m.Method) {
			continue
		}
		f.handle(m)
	}
	if f.has("linger") {
		time.Sleep(time.Hour)
	}
}

func (f *fake) has(habit string) bool { return strings.Contains(f.habits, habit+" ") }

func (f *fake) send(format string, args ...any) {
	_, _ = f.out.Send(context.Background(), fmt.Appendf(nil, `{"jsonrpc":"2.0",`+format+`}`, args...))
}

func (f *fake) reply(m fakeMessage, format string, args ...any) {
	f.send(`"id":%s,"result":%s`, string(m.ID), fmt.Sprintf(format, args...))
}

func (f *fake) handle(m fakeMessage) {
	d := m.Params.TextDocument
	switch m.Method {
	case "initialize":
		f.reply(m, `{"capabilities":{"diagnosticProvider":%s}}`, map[bool]string{true: "{}", false: "null"}[f.has("pull")])
	case "textDocument/didOpen":
		f.texts[d.URI] = d.Text
		f.push(d.URI, d.Version)
	case "textDocument/didChange":
		f.texts[d.URI] = m.Params.ContentChanges[0].Text
		f.push(d.URI, d.Version)
	case "textDocument/didClose":
		delete(f.texts, d.URI)
	case "textDocument/diagnostic":
		f.reply(m, `{"kind":"full","items":%s}`, f.problems())
	case "textDocument/hover":
		f.hover(m)
	case "textDocument/definition", "textDocument/references", "textDocument/documentSymbol", "workspace/symbol":
		answer, _ := os.ReadFile("answer")
		f.reply(m, "%s", answer)
	}
}

func (f *fake) hover(m fakeMessage) {
	if f.refusals++; f.has("interrupted") && f.refusals < 3 {
		f.send(`"id":%s,"error":{"code":-32801,"message":"content modified"}`, string(m.ID))
		return
	}
	if f.has("indexing") {
		f.send(`"method":"$/progress","params":{"token":1,"value":{"kind":"begin","title":"Indexing"}}`)
	}
	f.send(`"id":999,"result":{"contents":"a reply to nothing"}`)
	f.send(`"id":%s,"method":"workspace/applyEdit","params":{}`, string(m.ID))
	f.reply(m, `{"contents":[%q,{"language":"sh","value":%q}]}`, string(m.Params.Position), os.Getenv("PATH"))
}

// problems finds one if any file that it was sent says BAD.
func (f *fake) problems() string {
	for _, text := range f.texts {
		if strings.Contains(text, "BAD") {
			return `[{"range":{"start":{"line":0,"character":3}},"severity":2,"message":"something is bad"}]`
		}
	}
	return "[]"
}

func (f *fake) push(uri string, version int) {
	const report = `"method":"textDocument/publishDiagnostics","params":{"uri":%q,"version":%v,"diagnostics":%s}`
	switch {
	case f.has("push"):
		f.send(report, uri, version, f.problems())
	case f.has("push-empty-first"):
		f.send(report, uri, "null", "[]")
		time.Sleep(20 * time.Millisecond)
		f.send(report, uri, "null", f.problems())
	case f.has("push-stale"):
		f.send(report, uri, 0, "[]")
	}
}
