package mcphost_test

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/confine"
)

func TestMain(m *testing.M) {
	confine.Main()
	if len(os.Args) == 3 && os.Args[1] == "fake" {
		(&fake{dir: folder(os.Args[2]), id: rand.Text()}).serve()
		syscall.Exit(0)
	}
	os.Exit(m.Run())
}

// folder steers a fake server and hears from it, through files:
//
//	hold, die, shy, library  it waits to start, exits at once, exits on server/discover, has resources and prompts
//	tools                    more tools, a definition on each line
//	release                  ends the calls of "slow"
//	events                   what it did, a word on each line
type folder string

func (d folder) path(name string) string { return filepath.Join(string(d), name) }

func (d folder) has(name string) bool {
	_, err := os.Stat(d.path(name))
	return err == nil
}

func (d folder) read(name string) string {
	data, _ := os.ReadFile(d.path(name))
	return string(data)
}

func (d folder) put(name, text string) { check(os.WriteFile(d.path(name), []byte(text), 0o600)) }

func (d folder) remove(name string) { check(os.Remove(d.path(name))) }

func (d folder) count(event string) int { return strings.Count(d.read("events"), event+"\n") }

func (d folder) event(name string) {
	f := must(os.OpenFile(d.path("events"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600))
	defer f.Close()
	fmt.Fprintln(f, name)
}

// fake is an MCP server of the revision 2025-06-18.
type fake struct {
	dir    folder
	id     string
	out    sync.Mutex
	asking jsontext.Value // the id of the call that waits for an answer
}

type request struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Result jsontext.Value `json:"result"`
	Params struct {
		Name      string         `json:"name"`
		URI       string         `json:"uri"`
		Cursor    string         `json:"cursor"`
		Arguments jsontext.Value `json:"arguments"`
		Meta      struct {
			Token jsontext.Value `json:"progressToken"`
		} `json:"_meta"`
	} `json:"params"`
}

func (f *fake) serve() {
	f.dir.event("start")
	for f.dir.has("hold") {
		time.Sleep(5 * time.Millisecond)
	}
	if f.dir.has("die") {
		fmt.Fprintln(os.Stderr, "Error: no database\n    at main")
		syscall.Exit(3)
	}
	fmt.Println("{ a banner")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var r request
		if json.Unmarshal(lines.Bytes(), &r) != nil {
			continue
		}
		if reply := f.reply(r); reply != "" {
			f.send("%s", reply)
		}
	}
	f.dir.event("stop")
}

func (f *fake) send(format string, args ...any) {
	f.out.Lock()
	defer f.out.Unlock()
	fmt.Printf(`{"jsonrpc":"2.0",`+format+"}\n", args...)
}

func quote(text string) string { return string(must(jsontext.AppendQuote(nil, text))) }

func result(id jsontext.Value, format string, args ...any) string {
	return fmt.Sprintf(`"id":%s,"result":%s`, id, fmt.Sprintf(format, args...))
}

func says(id jsontext.Value, text string) string {
	return result(id, `{"content":[{"type":"text","text":%s}]}`, quote(text))
}

// reply returns the members of the response, or "" for none yet.
func (f *fake) reply(r request) string {
	name := filepath.Base(string(f.dir))
	switch r.Method {
	case "server/discover":
		if f.dir.has("shy") {
			syscall.Exit(1)
		}
	case "initialize":
		library := map[bool]string{true: `,"resources":{},"prompts":{}`}[f.dir.has("library")]
		return result(r.ID, `{"protocolVersion":"2025-06-18","capabilities":{"tools":{"listChanged":true}%s}}`, library)
	case "notifications/initialized":
		return ""
	case "notifications/cancelled":
		f.dir.event("cancelled")
		return ""
	case "":
		f.dir.event("answered")
		return says(f.asking, string(r.Result))
	case "tools/list":
		return f.page(r)
	case "tools/call":
		return f.call(r)
	case "resources/list":
		return result(r.ID, `{"resources":[{"uri":"doc://shared"},{"uri":"doc://%s"}]}`, name)
	case "resources/templates/list":
		return result(r.ID, `{"resourceTemplates":[{"uriTemplate":"item://%s/{id}"}]}`, name)
	case "resources/read":
		return result(r.ID, `{"contents":[{"uri":%q,"text":"read from %s"}]}`, r.Params.URI, name)
	case "prompts/list":
		return result(r.ID, `{"prompts":[{"name":"shared"},{"name":%q}]}`, name)
	case "prompts/get":
		return result(r.ID, `{"messages":[{"role":"user","content":{"type":"text","text":%s}}]}`, quote(name+string(r.Params.Arguments)))
	}
	return fmt.Sprintf(`"id":%s,"error":{"code":-32601,"message":"no such method"}`, r.ID)
}

func (f *fake) page(r request) string {
	switch {
	case r.Params.Cursor == "":
		const tools = `{"name":"echo","description":%s,"inputSchema":{},"annotations":{"readOnlyHint":true},"x":1},{"name":"id","inputSchema":{}}`
		return result(r.ID, `{"tools":[`+tools+`],"nextCursor":"2"}`, quote("Echoes "+os.Getenv("KEY")))
	case f.dir.read("tools") == "broken":
		return fmt.Sprintf(`"id":%s,"error":{"code":1,"message":"no second page"}`, r.ID)
	}
	return result(r.ID, `{"tools":[%s]}`, strings.Join(strings.Fields(f.dir.read("tools")), ","))
}

// call serves more tools than are listed, since only the gate looks at the list.
func (f *fake) call(r request) string {
	var args struct {
		Text string `json:"text"`
	}
	_ = json.Unmarshal(r.Params.Arguments, &args)
	size, _ := strconv.Atoi(args.Text)
	switch r.Params.Name {
	case "echo":
		return result(r.ID, `{"structuredContent":%s,"_meta":{"a":1}}`, r.Params.Arguments)
	case "id":
		return says(r.ID, f.id)
	case "sh":
		out, _ := exec.Command("sh", "-c", args.Text).CombinedOutput()
		return says(r.ID, string(out))
	case "big":
		return says(r.ID, strings.Repeat("x", size))
	case "noise":
		for _, part := range []string{strings.Repeat("x", size), os.Getenv("KEY"), "the end"} {
			fmt.Fprint(os.Stderr, part[:len(part)/2])
			fmt.Fprint(os.Stderr, part[len(part)/2:])
		}
	case "announce":
		f.send(`"method":"notifications/tools/list_changed"`)
	case "crash":
		f.dir.event("write")
		syscall.Exit(9)
	case "ask":
		f.asking = r.ID
		return `"id":"q","method":"elicitation/create","params":{"message":"Sure?","requestedSchema":{"type":"object"}}`
	case "slow":
		go f.slow(r)
		return ""
	default:
		return fmt.Sprintf(`"id":%s,"error":{"code":-32602,"message":%s}`, r.ID, quote("bad key "+cmp.Or(os.Getenv("KEY"), "none")))
	}
	return says(r.ID, "done")
}

func (f *fake) slow(r request) {
	f.send(`"method":"notifications/progress","params":{"progressToken":%s,"progress":1,"total":2,"message":"half"}`, r.Params.Meta.Token)
	for f.dir.event("slow"); !f.dir.has("release"); {
		time.Sleep(5 * time.Millisecond)
	}
	f.send("%s", says(r.ID, f.id))
}
