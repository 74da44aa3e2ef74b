package modeltest

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"
)

type anthropic struct{}

type typed struct {
	Type string `json:"type"`
}

type anthropicRequest struct {
	Model        string `json:"model"`
	MaxTokens    int    `json:"max_tokens"`
	Stream       bool   `json:"stream"`
	CacheControl typed  `json:"cache_control"`
	Thinking     typed  `json:"thinking"`
	OutputConfig struct {
		Effort string `json:"effort"`
	} `json:"output_config"`
	System   []block `json:"system"`
	Messages []struct {
		Role    string  `json:"role"`
		Content []block `json:"content"`
	} `json:"messages"`
	Tools []struct {
		Name         string         `json:"name"`
		Description  string         `json:"description"`
		InputSchema  jsontext.Value `json:"input_schema"`
		CacheControl typed          `json:"cache_control"`
	} `json:"tools"`
}

type block struct {
	Type         string         `json:"type"`
	Text         string         `json:"text"`
	Thinking     string         `json:"thinking"`
	Signature    string         `json:"signature"`
	ID           string         `json:"id"`
	Name         string         `json:"name"`
	Input        jsontext.Value `json:"input"`
	ToolUseID    string         `json:"tool_use_id"`
	IsError      bool           `json:"is_error"`
	Content      []block        `json:"content"`
	CacheControl typed          `json:"cache_control"`
	Source       struct {
		Type      string `json:"type"`
		MediaType string `json:"media_type"`
		Data      []byte `json:"data"`
	} `json:"source"`
}

func (anthropic) key(h http.Header) string { return openAI{}.key(h) }

func (anthropic) parse(r *http.Request, body []byte, req *Request) error {
	var in anthropicRequest
	var system Message
	err := strict(body, &in)
	err = cmp.Or(err, system.addBlocks(in.System), require(in.Stream, "only streams are served"),
		require(in.MaxTokens > 0, "max_tokens is required"), require(r.Header.Get("Anthropic-Version") != "", "anthropic-version is required"))
	req.Model, req.System, req.Reasoning = in.Model, system.Text, in.OutputConfig.Effort
	for _, t := range in.Tools {
		err = cmp.Or(err, req.addTool(t.Name, t.InputSchema))
	}
	for _, m := range in.Messages {
		err = cmp.Or(err, require(m.Role == User || m.Role == Assistant, "unknown role "+m.Role),
			require(len(m.Content) > 0, "a message has no content"), req.addAnthropic(m.Role, m.Content))
	}
	return err
}

// addAnthropic takes results only at the start of a user's message.
func (r *Request) addAnthropic(role string, blocks []block) (err error) {
	for ; role == User && len(blocks) > 0 && blocks[0].Type == "tool_result"; blocks = blocks[1:] {
		m := Message{Role: Tool, CallID: blocks[0].ToolUseID, IsError: blocks[0].IsError}
		err = cmp.Or(err, m.addBlocks(blocks[0].Content))
		err = cmp.Or(err, require(!m.IsError || m.Text != "" && m.Images == 0, "an error result must hold text, and only text"))
		r.Messages = append(r.Messages, m)
	}
	if len(blocks) > 0 {
		m := Message{Role: role}
		err = cmp.Or(err, m.addBlocks(blocks), require(blocks[len(blocks)-1].Type != "thinking", "the final block cannot be thinking"))
		r.Messages = append(r.Messages, m)
	}
	return err
}

func (m *Message) addBlocks(blocks []block) (err error) {
	for i, b := range blocks {
		switch reply := m.Role == Assistant; {
		case b.Type == "text":
			err = cmp.Or(err, m.addText(b.Text))
		case b.Type == "image" && !reply && b.Source.Type == "base64":
			err = cmp.Or(err, m.addImage(b.Source.MediaType, b.Source.Data))
		case b.Type == "thinking" && reply && i == 0:
			m.thought, m.signature = b.Thinking, b.Signature
		case b.Type == "tool_use" && reply:
			m.Calls = append(m.Calls, Call{b.ID, b.Name, string(b.Input)})
		default:
			return fmt.Errorf("a block of type %q is out of place", b.Type)
		}
	}
	return err
}

func (anthropic) stream(out *events, a answer) {
	usage := obj{"input_tokens": a.tokens - CachedTokens, "cache_read_input_tokens": CachedTokens, "output_tokens": 1}
	out.send(obj{"type": "message_start", "message": obj{"id": "msg_1", "role": Assistant, "content": []obj{}, "usage": usage}})
	out.send(obj{"type": "ping"})
	index := 0
	send := func(start obj, deltas []obj) {
		out.send(obj{"type": "content_block_start", "index": index, "content_block": start})
		for _, delta := range deltas {
			out.send(obj{"type": "content_block_delta", "index": index, "delta": delta})
		}
		out.send(obj{"type": "content_block_stop", "index": index})
		index++
	}
	send(obj{"type": "thinking", "thinking": "", "signature": ""},
		append(deltas("thinking_delta", "thinking", thought), obj{"type": "signature_delta", "signature": a.signature}))
	send(obj{"type": "text", "text": ""}, deltas("text_delta", "text", a.Text))
	for _, c := range a.Calls {
		send(obj{"type": "tool_use", "id": c.ID, "name": c.Name, "input": obj{}}, deltas("input_json_delta", "partial_json", c.Arguments))
	}
}

func deltas(kind, field, whole string) (all []obj) {
	for _, piece := range pieces(whole) {
		all = append(all, obj{"type": kind, field: piece})
	}
	return all
}

func (anthropic) end(out *events, a answer) {
	out.send(obj{"type": "message_delta", "delta": obj{"stop_reason": a.reason("end_turn", "tool_use", "max_tokens", "refusal"), "stop_details": nil},
		"usage": obj{"output_tokens": OutputTokens, "output_tokens_details": obj{"thinking_tokens": ReasoningTokens}}})
	out.send(obj{"type": "message_stop"})
}

func (anthropic) fault(status int, message string) obj {
	kinds := map[int]string{400: "invalid_request", 401: "authentication", 404: "not_found", 429: "rate_limit", 529: "overloaded"}
	return obj{"type": "error", "error": obj{"type": cmp.Or(kinds[status], "api") + "_error", "message": message}}
}

func (anthropic) tooLong(tokens, limit int) string {
	return fmt.Sprintf("prompt is too long: %d tokens > %d maximum", tokens, limit)
}
