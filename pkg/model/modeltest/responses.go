package modeltest

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"
)

type responses struct{ openAI }

type responsesRequest struct {
	Model           string   `json:"model"`
	Instructions    string   `json:"instructions"`
	Stream          bool     `json:"stream"`
	Store           *bool    `json:"store"`
	Include         []string `json:"include"`
	PromptCacheKey  string   `json:"prompt_cache_key"`
	MaxOutputTokens int      `json:"max_output_tokens"`
	Reasoning       struct {
		Effort string `json:"effort"`
	} `json:"reasoning"`
	Input []inputItem `json:"input"`
	Tools []struct {
		function
		Type   string `json:"type"`
		Strict *bool  `json:"strict"`
	} `json:"tools"`
}

type inputItem struct {
	Type             string         `json:"type"`
	ID               string         `json:"id"`
	Role             string         `json:"role"`
	Status           string         `json:"status"`
	Content          jsontext.Value `json:"content"`
	CallID           string         `json:"call_id"`
	Name             string         `json:"name"`
	Arguments        string         `json:"arguments"`
	Output           jsontext.Value `json:"output"`
	EncryptedContent string         `json:"encrypted_content"`
	Summary          []struct {
		Type string `json:"type"`
		Text string `json:"text"`
	} `json:"summary"`
}

func (responses) parse(_ *http.Request, body []byte, req *Request) error {
	var in responsesRequest
	err := strict(body, &in)
	req.Model, req.System, req.Reasoning = in.Model, in.Instructions, in.Reasoning.Effort
	err = cmp.Or(err, require(in.Stream && in.Store != nil && !*in.Store, "only streams with store: false are served"))
	for _, t := range in.Tools {
		err = cmp.Or(err, require(t.Type == "function" && t.Strict != nil && !*t.Strict, "a tool is not a function with strict: false"),
			req.addTool(t.Name, t.Parameters))
	}
	for _, item := range in.Input {
		err = cmp.Or(err, item.addTo(req))
	}
	return err
}

func (in inputItem) addTo(req *Request) error {
	switch {
	case in.Type == "function_call_output":
		m := Message{Role: Tool, CallID: in.CallID}
		defer func() { req.addOpenAI(m) }()
		return m.addContent(in.Output, "input_")
	case in.Type == "message" && in.Role == User:
		m := Message{Role: User}
		defer func() { req.addOpenAI(m) }()
		return m.addContent(in.Content, "input_")
	case len(req.Messages) == 0 || req.Last().Role != Assistant || in.Type == "reasoning":
		req.addOpenAI(Message{Role: Assistant})
	}
	return in.addToReply(&req.Messages[len(req.Messages)-1])
}

func (in inputItem) addToReply(m *Message) error {
	switch {
	case in.Type == "reasoning" && in.ID != "" && len(in.Summary) == 1:
		m.thought, m.signature = in.Summary[0].Text, in.EncryptedContent
		return nil
	case in.ID != "" && m.thought == "":
		return fmt.Errorf("the item %s was provided without its required reasoning item", in.ID)
	case in.Type == "function_call":
		m.Calls = append(m.Calls, Call{in.CallID, in.Name, in.Arguments})
		return nil
	case in.Type == "message" && in.Role == Assistant:
		return m.addContent(in.Content, "output_")
	}
	return fmt.Errorf("an item of type %q is not valid", in.Type)
}

func (a answer) outputItems() []obj {
	items := []obj{{"type": "reasoning", "id": "rs_1", "summary": []obj{{"type": "summary_text", "text": thought}}, "encrypted_content": a.signature}}
	if a.Text != "" {
		items = append(items, obj{"type": "message", "id": "msg_1", "role": Assistant, "status": "completed",
			"content": []obj{{"type": "output_text", "text": a.Text, "annotations": []obj{}}}})
	}
	for _, c := range a.Calls {
		items = append(items, obj{"type": "function_call", "id": "fc_" + c.ID, "call_id": c.ID, "name": c.Name, "arguments": c.Arguments})
	}
	return items
}

func (responses) stream(out *events, a answer) {
	out.send(obj{"type": "response.created", "response": obj{"status": "in_progress", "output": []obj{}, "error": nil, "usage": nil}})
	items := a.outputItems()
	for i, item := range items {
		out.send(obj{"type": "response.output_item.added", "output_index": i, "item": obj{"type": item["type"], "id": item["id"]}})
		kind, whole := "response.output_text.delta", a.Text
		if item["type"] != "message" {
			kind = "response.function_call_arguments.delta"
			whole, _ = item["arguments"].(string)
		}
		for _, piece := range pieces(whole) {
			out.send(obj{"type": kind, "output_index": i, "delta": piece})
		}
		if !a.Truncated || i < len(items)-1 {
			out.send(obj{"type": "response.output_item.done", "output_index": i, "item": item})
		}
	}
}

func (responses) end(out *events, a answer) {
	status, reason := "completed", a.reason("", "", "max_output_tokens", "content_filter")
	response := obj{"output": a.outputItems(), "error": nil, "incomplete_details": nil, "usage": obj{
		"input_tokens": a.tokens, "input_tokens_details": obj{"cached_tokens": CachedTokens},
		"output_tokens": OutputTokens, "output_tokens_details": obj{"reasoning_tokens": ReasoningTokens},
	}}
	if reason != "" {
		status, response["incomplete_details"] = "incomplete", obj{"reason": reason}
	}
	response["status"] = status
	out.send(obj{"type": "response." + status, "response": response})
}

func (responses) tooLong(_, _ int) string {
	return "Your input exceeds the context window of this model. Please adjust your input and try again."
}
