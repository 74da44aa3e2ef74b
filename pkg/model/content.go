package model

import (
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
func (c *content) add(m *modelv1.Message) {
	if blank(m.GetText()) {
		c.say("(no text)")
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
