package model

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// responsesAPI is OpenAI's Responses API, with nothing stored at OpenAI.
type responsesAPI struct{}

type responsesTool struct {
	Type string `json:"type"`
	function
	// Strict is on unless it is turned off, and then makes every parameter required.
	Strict bool `json:"strict"`
}

// responsesMessage and responsesResult hold a string, or parts if there are images.
type responsesMessage[T string | []responsesPart] struct {
	Type    string `json:"type"`
	Role    string `json:"role"`
	Content T      `json:"content"`
}

type responsesResult[T string | []responsesPart] struct {
	Type   string `json:"type"`
	CallID string `json:"call_id"`
	Output T      `json:"output"`
}

type responsesPart struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitzero"`
	ImageURL string `json:"image_url,omitzero"`
	Detail   string `json:"detail,omitzero"`
}

type responsesCall struct {
	Type string `json:"type"`
	// ID ties the call to the reasoning before it, and is refused without that.
	ID        string `json:"id,omitzero"`
	CallID    string `json:"call_id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

type responsesSettings struct {
	Model           string   `json:"model"`
	Stream          bool     `json:"stream"`
	Store           bool     `json:"store"`
	Include         []string `json:"include,omitzero"`
	PromptCacheKey  string   `json:"prompt_cache_key"`
	MaxOutputTokens int      `json:"max_output_tokens,omitzero"`
	Reasoning       struct {
		Effort string `json:"effort"`
	} `json:"reasoning,omitzero"`
}

func (responsesAPI) locate(u *url.URL, _ string)         { locateOpenAI(u, "/responses") }
func (responsesAPI) authorize(h http.Header, key string) { bearer(h, key) }
func (responsesAPI) reader(d *draft) reader              { return &responsesReader{draft: d} }

func (responsesAPI) open(b *body, system string, tools []tool) {
	if len(tools) > 0 {
		b.member("tools", convert(tools, func(t tool) responsesTool {
			return responsesTool{Type: "function", function: function{t.name, t.description, t.schema.value()}}
		}))
	}
	if system != "" {
		b.member("instructions", system)
	}
	b.openList("input")
}

func (responsesAPI) input(b *body, in input) {
	for _, r := range in.results {
		if len(r.images) > 0 {
			b.add(&responsesResult[[]responsesPart]{"function_call_output", r.call.id, responsesParts(r.labelled(), r.images)})
		} else {
			b.add(&responsesResult[string]{"function_call_output", r.call.id, r.labelled()})
		}
	}
	if len(in.user.images) > 0 {
		b.add(&responsesMessage[[]responsesPart]{"message", "user", responsesParts(in.user.text, in.user.images)})
	} else if in.user.text != "" {
		b.add(&responsesMessage[string]{"message", "user", in.user.text})
	}
}

func responsesParts(text string, images []image) []responsesPart {
	return append([]responsesPart{{Type: "input_text", Text: text}}, convert(images, func(i image) responsesPart {
		return responsesPart{Type: "input_image", ImageURL: i.dataURL(), Detail: "auto"}
	})...)
}

func (responsesAPI) output(b *body, text string, calls []call) {
	if text != "" {
		b.add(&responsesMessage[string]{"message", "assistant", text})
	}
	for _, c := range calls {
		b.add(functionCall("", c))
	}
}

func functionCall(item string, c call) *responsesCall {
	return &responsesCall{"function_call", item, c.id, c.name, string(c.arguments)}
}

func (responsesAPI) settings(req Request, _ *url.URL, b *body) any {
	e := req.Endpoint
	s := &responsesSettings{Model: e.Model, Stream: true, PromptCacheKey: fmt.Sprintf("parley-%x", b.thread), MaxOutputTokens: e.MaxOutputTokens}
	s.Reasoning.Effort = req.Reasoning
	if !strings.HasPrefix(e.Model, "gpt-4") { // which does not reason, and refuses to be asked
		s.Include = []string{"reasoning.encrypted_content"}
	}
	return s
}
