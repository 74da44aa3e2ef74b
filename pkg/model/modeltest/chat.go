package modeltest

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// chat reasons as DeepSeek does, and wants roles to alternate as many chat templates do.
type chat struct{ openAI }

type chatRequest struct {
	Model         string `json:"model"`
	Stream        bool   `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	MaxTokens       int           `json:"max_tokens"`
	ReasoningEffort string        `json:"reasoning_effort"`
	Messages        []chatMessage `json:"messages"`
	Tools           []struct {
		Type     string   `json:"type"`
		Function function `json:"function"`
	} `json:"tools"`
}

type chatMessage struct {
	Role             string         `json:"role"`
	Content          jsontext.Value `json:"content"`
	ReasoningContent string         `json:"reasoning_content"`
	ToolCallID       string         `json:"tool_call_id"`
	ToolCalls        []struct {
		ID       string `json:"id"`
		Type     string `json:"type"`
		Function struct {
			Name      string `json:"name"`
			Arguments string `json:"arguments"`
		} `json:"function"`
	} `json:"tool_calls"`
}

func (chat) parse(_ *http.Request, body []byte, req *Request) error {
	var in chatRequest
	err := strict(body, &in)
	req.Model, req.Reasoning = in.Model, in.ReasoningEffort
	err = cmp.Or(err, require(in.Stream && in.StreamOptions.IncludeUsage, "only streams with usage are served"),
		require(in.Tools == nil || len(in.Tools) > 0, "tools is empty"))
	for _, t := range in.Tools {
		err = cmp.Or(err, require(t.Type == "function", "a tool is not a function"), req.addTool(t.Function.Name, t.Function.Parameters))
	}
	for _, m := range in.Messages {
		err = cmp.Or(err, m.addTo(req))
	}
	return err
}

func (in chatMessage) addTo(req *Request) error {
	m := Message{Role: in.Role, CallID: in.ToolCallID}
	m.thought, m.signature, _ = strings.Cut(in.ReasoningContent, "\n")
	err := cmp.Or(m.addContent(in.Content, ""), require(in.ToolCalls == nil || len(in.ToolCalls) > 0, "tool_calls is empty"))
	for _, c := range in.ToolCalls {
		err = cmp.Or(err, require(c.Type == "function", "a call is not a function"))
		m.Calls = append(m.Calls, Call{c.ID, c.Function.Name, c.Function.Arguments})
	}
	switch first := len(req.Messages) == 0; {
	case m.Role == "system" && first:
		req.System = m.Text
	case m.Role == User && !first && req.Last().Role == User:
		return fmt.Errorf("conversation roles must alternate")
	case m.Role == User || m.Role == Assistant || m.Role == Tool:
		req.addOpenAI(m)
	default:
		return fmt.Errorf("the role %q is out of place", m.Role)
	}
	return err
}

func chatChunk(delta obj, finish any) obj {
	return obj{"id": "chatcmpl-1", "object": "chat.completion.chunk", "choices": []obj{{"index": 0, "delta": delta, "finish_reason": finish}}}
}

func (chat) stream(out *events, a answer) {
	out.send(chatChunk(obj{"role": Assistant, "content": nil, "reasoning_content": thought + "\n"}, nil))
	out.send(chatChunk(obj{"reasoning_content": a.signature}, nil))
	for _, piece := range pieces(a.Text) {
		out.send(chatChunk(obj{"content": piece}, nil))
	}
	for i, c := range a.Calls {
		out.send(chatChunk(obj{"tool_calls": []obj{{"index": i, "id": c.ID, "type": "function", "function": obj{"name": c.Name, "arguments": ""}}}}, nil))
		for _, piece := range pieces(c.Arguments) {
			out.send(chatChunk(obj{"tool_calls": []obj{{"index": i, "function": obj{"arguments": piece}}}}, nil))
		}
	}
}

func (chat) end(out *events, a answer) {
	out.send(chatChunk(obj{}, a.reason("stop", "tool_calls", "length", "content_filter")))
	out.send(obj{"choices": []obj{}, "usage": obj{
		"prompt_tokens": a.tokens, "prompt_tokens_details": obj{"cached_tokens": CachedTokens},
		"completion_tokens": OutputTokens, "completion_tokens_details": obj{"reasoning_tokens": ReasoningTokens},
	}})
	out.line("[DONE]")
}

func (chat) tooLong(tokens, limit int) string {
	return fmt.Sprintf("This model's maximum context length is %d tokens. However, your messages resulted in %d tokens. "+
		"Please reduce the length of the messages.", limit, tokens)
}

// reason picks the API's word for why a reply ended.
func (a answer) reason(done, calls, truncated, refused string) string {
	switch {
	case a.Refused:
		return refused
	case a.Truncated:
		return truncated
	case len(a.Calls) > 0:
		return calls
	}
	return done
}
