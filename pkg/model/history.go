package model

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
)

// madeID begins the call ids that Parley makes up. They are nine letters and
// digits, which is the one form that every provider takes.
const madeID = "pid"

func newID() string { return madeID + rand.Text()[:6] }

// call is a tool call in a form that no provider refuses in a history.
type call struct {
	id, name  string
	arguments jsontext.Value
}

func acceptable(id string, c *modelv1.ToolCall) call {
	out := call{id, c.GetName(), c.GetArguments()}
	if !validName(out.name) {
		out.name = "invalid_tool_name"
	}
	if out.arguments.Kind() != '{' || !out.arguments.IsValid() {
		out.arguments = jsontext.Value("{}")
	}
	return out
}

// content is text that is not blank, with images that every provider can show.
type content struct {
	text   string
	images []image
}

type image struct {
	mediaType string
	data      []byte
}

func (i image) dataURL() string {
	return "data:" + i.mediaType + ";base64," + base64.StdEncoding.EncodeToString(i.data)
}

// maxImage is 5 MiB in base64, the lowest of the providers' limits.
const maxImage = 5 << 20 / 4 * 3

// add appends a message. An image that a provider would refuse becomes a note,
// for it would be refused again in every later turn of the thread.
func (c *content) add(m *modelv1.Message, ifBlank string) {
	if blank(m.GetText()) {
		c.say(ifBlank)
	} else {
		c.say(m.GetText())
	}
	for _, i := range m.GetImages() {
		kind := http.DetectContentType(i.GetData())
		if len(i.GetData()) <= maxImage && slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, kind) {
			c.images = append(c.images, image{kind, i.GetData()})
		} else {
			c.say(fmt.Sprintf("(An image of %d bytes is left out: only PNG, JPEG, GIF and WebP up to 3.75 MiB can be shown.)", len(i.GetData())))
		}
	}
}

func (c *content) say(text string) {
	if c.text != "" {
		c.text += "\n\n"
	}
	c.text += text
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }

type result struct {
	content
	call   call
	failed bool
	// place is that of the call in its message.
	place int
}

// labelled is the text for an API that has no other way to say that a call failed.
func (r result) labelled() string {
	if r.failed {
		return "Error: " + r.text
	}
	return r.text
}

// input is all that lies between two replies: results in the order of their
// calls, and then the user's messages as one.
type input struct {
	results []result
	user    content
}

// withResultImages is the user's part, for an API whose results hold only text.
func (in input) withResultImages() content {
	var all content
	for _, r := range in.results {
		if len(r.images) > 0 {
			all.say(fmt.Sprintf("(Attached: %d image(s) that %s returned.)", len(r.images), r.call.name))
			all.images = append(all.images, r.images...)
		}
	}
	if in.user.text != "" {
		all.say(in.user.text)
	}
	all.images = append(all.images, in.user.images...)
	return all
}

// transcript writes messages in the shape that every API wants: no empty reply,
// and one input between replies.
type transcript struct {
	*body
	api     api
	pending input
	// asked and sent are the last reply's calls, as stored and as written.
	asked []*modelv1.ToolCall
	sent  []call
	calls int
}

func (b *body) history(a api, messages []*modelv1.Message) {
	t := transcript{body: b, api: a}
	for _, m := range messages {
		switch m.GetRole() {
		case modelv1.Role_ROLE_ASSISTANT:
			t.reply(m)
		case modelv1.Role_ROLE_TOOL:
			t.result(m)
		default:
			t.pending.user.add(m, "(no text)")
		}
	}
	t.flush()
}

func (t *transcript) result(m *modelv1.Message) {
	r := result{call: call{id: m.GetCallId(), name: m.GetTool()}, failed: m.GetIsError()}
	r.place = slices.IndexFunc(t.asked, func(c *modelv1.ToolCall) bool { return c.GetId() == m.GetCallId() })
	if r.place >= 0 {
		r.call = t.sent[r.place]
	}
	r.add(m, "(no text)")
	t.pending.results = append(t.pending.results, r)
}

func (t *transcript) flush() {
	if len(t.pending.results) == 0 && t.pending.user.text == "" {
		return
	}
	slices.SortStableFunc(t.pending.results, func(a, b result) int { return cmp.Compare(a.place, b.place) })
	t.api.input(t.body, t.pending)
	t.pending = input{results: t.pending.results[:0]}
	if t.thread == 0 {
		t.thread = t.checksum()
	}
}

func (t *transcript) reply(m *modelv1.Message) {
	text := m.GetText()
	if blank(text) {
		if text = ""; len(m.GetCalls()) == 0 {
			return
		}
	}
	t.flush()
	own := strings.HasPrefix(m.GetOrigin(), t.origin)
	t.asked, t.sent = m.GetCalls(), t.sent[:0]
	for _, c := range t.asked {
		id := c.GetId()
		if t.calls++; !own { // another model's ids may be too long, odd or repeated for this one
			id = fmt.Sprintf("%s%06d", madeID, t.calls)
		}
		t.sent = append(t.sent, acceptable(id, c))
	}
	if own && len(m.GetRaw()) > len("[]") && (m.GetOrigin() == t.origin || m.GetOrigin() == t.seal()) {
		t.splice(m.GetRaw())
	} else {
		t.api.output(t.body, text, t.sent)
	}
}
