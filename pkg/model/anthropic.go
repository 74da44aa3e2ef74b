package model

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	anthropicVersion = "2026-10-21"
	// anthropicOutput stands in for a limit, which this API insists on.
	anthropicOutput = 32_000
)

// anthropicAPI is Anthropic's Messages API.
type anthropicAPI struct{}

type typed struct {
	Type string `json:"type"`
}

type anthropicTool struct {
	Name         string         `json:"name"`
	Description  string         `json:"description,omitzero"`
	InputSchema  jsontext.Value `json:"input_schema"`
	CacheControl typed          `json:"cache_control,omitzero"`
}

// anthropicMessage holds blocks of the types below.
type anthropicMessage struct {
	Role    string `json:"role"`
	Content []any  `json:"content"`
}

type textBlock struct {
	Type         string `json:"type"`
	Text         string `json:"text"`
	CacheControl typed  `json:"cache_control,omitzero"`
}

type imageBlock struct {
	Type   string      `json:"type"`
	Source imageSource `json:"source"`
}

type imageSource struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

type toolUseBlock struct {
	Type  string         `json:"type"`
	ID    string         `json:"id"`
	Name  string         `json:"name"`
	Input jsontext.Value `json:"input"`
}

type toolResultBlock struct {
	Type      string `json:"type"`
	ToolUseID string `json:"tool_use_id"`
	IsError   bool   `json:"is_error,omitzero"`
	Content   []any  `json:"content"`
}

type thinkingBlock struct {
	Type      string `json:"type"`
	Thinking  string `json:"thinking"`
	Signature string `json:"signature"`
}

type anthropicSettings struct {
	Model     string `json:"model"`
	MaxTokens int    `json:"max_tokens"`
	Stream    bool   `json:"stream"`
	// CacheControl caches the request up to its last block.
	CacheControl typed `json:"cache_control"`
	Thinking     typed `json:"thinking,omitzero"`
	OutputConfig struct {
		Effort string `json:"effort"`
	} `json:"output_config,omitzero"`
}

func (anthropicAPI) reader(d *draft) reader { return &anthropicReader{draft: d} }

func (anthropicAPI) locate(u *url.URL, _ string) {
	u.Path = strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/messages"), "/v1") + "/v1/messages"
}

// authorize sends the key both ways, for servers that copy the API's older version.
func (anthropicAPI) authorize(h http.Header, key string) {
	h.Set("Anthropic-Version", anthropicVersion)
	if bearer(h, key); key != "" {
		h.Set("X-Api-Key", key)
	}
}

// open marks the tools and the system prompt for the cache, where other threads find them.
func (anthropicAPI) open(b *body, system string, tools []tool) {
	if len(tools) > 0 {
		declared := convert(tools, func(t tool) anthropicTool {
			t = t.withPlainNames()
			return anthropicTool{Name: t.name, Description: t.description, InputSchema: t.schema.value()}
		})
		declared[len(declared)-1].CacheControl.Type = "ephemeral"
		b.member("tools", declared)
	}
	if system != "" {
		b.member("system", []textBlock{{"text", system, typed{"ephemeral"}}})
	}
	b.openList("messages")
}

func (anthropicAPI) input(b *body, in input) {
	m := &anthropicMessage{Role: "user"}
	for _, r := range in.results {
		if r.failed && len(r.images) > 0 { // an error may hold only text
			r.text, r.failed = r.labelled(), false
		}
		m.Content = append(m.Content, &toolResultBlock{"tool_result", r.call.id, r.failed, anthropicBlocks(nil, r.content)})
	}
	m.Content = anthropicBlocks(m.Content, in.user)
	b.add(m)
}

func anthropicBlocks(blocks []any, c content) []any {
	if c.text != "" {
		blocks = append(blocks, &textBlock{Type: "text", Text: c.text})
	}
	for _, i := range c.images {
		blocks = append(blocks, &imageBlock{"image", imageSource{"base64", i.mediaType, i.data}})
	}
	return blocks
}

func (anthropicAPI) output(b *body, text string, calls []call) {
	m := &anthropicMessage{"assistant", anthropicBlocks(nil, content{text: text})}
	for _, c := range calls {
		m.Content = append(m.Content, toolUse(c))
	}
	b.add(m)
}

func toolUse(c call) *toolUseBlock { return &toolUseBlock{"tool_use", c.id, c.name, c.arguments} }

func (anthropicAPI) settings(req Request, _ *url.URL, _ *body) any {
	s := &anthropicSettings{
		Model: req.Endpoint.Model, MaxTokens: cmp.Or(req.Endpoint.MaxOutputTokens, anthropicOutput),
		Stream: true, CacheControl: typed{"ephemeral"},
	}
	if req.Reasoning != "" {
		s.Thinking.Type, s.OutputConfig.Effort = "adaptive", req.Reasoning
	}
	return s
}
