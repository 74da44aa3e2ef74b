package model

import (
	"net/http"
	"net/url"

	"github.com/go-json-experiment/json/jsontext"
)

// chatAPI is OpenAI's chat completions, which most other servers speak too.
type chatAPI struct{}

type chatTool struct {
	Type     string   `json:"type"`
	Function function `json:"function"`
}

// function is a tool in both of OpenAI's APIs.
type function struct {
	Name        string         `json:"name"`
	Description string         `json:"description,omitempty"`
	Parameters  jsontext.Value `json:"parameters"`
}

type chatMessage struct {
	Role             string            `json:"role"`
	Content          string            `json:"content"`
	ToolCallID       string            `json:"tool_call_id,omitzero"`
	ToolCalls        []chatCall        `json:"tool_calls,omitzero"`
	ReasoningContent string            `json:"reasoning_content,omitzero"`
	Reasoning        string            `json:"reasoning,omitzero"`
	ReasoningDetails []reasoningDetail `json:"reasoning_details,omitzero"`
}

type chatCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	// ExtraContent holds Gemini's thought signature, when it is reached through this API.
	ExtraContent jsontext.Value `json:"extra_content,omitzero"`
}

type chatParts struct {
	Role    string     `json:"role"`
	Content []chatPart `json:"content"`
}

type chatPart struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitzero"`
	ImageURL struct {
		URL string `json:"url"`
	} `json:"image_url,omitzero"`
}

type chatSettings struct {
	Model         string `json:"model"`
	Stream        bool   `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	MaxTokens           int    `json:"max_tokens,omitzero"`
	MaxCompletionTokens int    `json:"max_completion_tokens,omitzero"`
	ReasoningEffort     string `json:"reasoning_effort,omitzero"`
}

func (chatAPI) locate(u *url.URL, _ string)         { locateOpenAI(u, "/chat/completions") }
func (chatAPI) authorize(h http.Header, key string) { bearer(h, key) }
func (chatAPI) reader(d *draft) reader              { return &chatReader{draft: d} }

func (chatAPI) open(b *body, system string, tools []tool) {
	if len(tools) > 0 {
		b.member("tools", convert(tools, func(t tool) chatTool {
			return chatTool{"function", function{t.name, t.description, t.schema.value()}}
		}))
	}
	b.openList("messages")
	if system != "" {
		b.add(&chatMessage{Role: "system", Content: system})
	}
}

func (chatAPI) input(b *body, in input) {
	for _, r := range in.results {
		b.add(&chatMessage{Role: "tool", ToolCallID: r.call.id, Content: r.labelled()})
	}
	switch user := in.withResultImages(); {
	case len(user.images) > 0:
		b.add(&chatParts{"user", append([]chatPart{{Type: "text", Text: user.text}}, convert(user.images, chatImage)...)})
	case user.text != "":
		b.add(&chatMessage{Role: "user", Content: user.text})
	}
}

func chatImage(i image) chatPart {
	part := chatPart{Type: "image_url"}
	part.ImageURL.URL = i.dataURL()
	return part
}

func (chatAPI) output(b *body, text string, calls []call) { b.add(chatReply(text, calls)) }

func chatReply(text string, calls []call) *chatMessage {
	return &chatMessage{Role: "assistant", Content: text, ToolCalls: convert(calls, func(c call) chatCall {
		out := chatCall{ID: c.id, Type: "function"}
		out.Function.Name, out.Function.Arguments = c.name, string(c.arguments)
		return out
	})}
}

func (chatAPI) settings(req Request, base *url.URL, _ *body) any {
	s := &chatSettings{Model: req.Endpoint.Model, Stream: true, ReasoningEffort: req.Reasoning}
	s.StreamOptions.IncludeUsage = true
	// OpenAI refuses the old name, and other servers ignore the new one.
	if isOpenAI(base.Hostname()) {
		s.MaxCompletionTokens = req.Endpoint.MaxOutputTokens
	} else {
		s.MaxTokens = req.Endpoint.MaxOutputTokens
	}
	return s
}

// convert maps a slice, and returns nil for an empty one.
func convert[From, To any](from []From, f func(From) To) []To {
	var to []To
	for _, item := range from {
		to = append(to, f(item))
	}
	return to
}
