package model

import (
	"github.com/go-json-experiment/json/jsontext"
)

type responsesEvent struct {
	Type     string         `json:"type"`
	Delta    jsontext.Value `json:"delta"`
	Item     jsontext.Value `json:"item"`
	Error    jsontext.Value `json:"error"`
	Response response       `json:"response"`
}

type response struct {
	Output            []jsontext.Value `json:"output"`
	Error             jsontext.Value   `json:"error"`
	IncompleteDetails struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	Usage struct {
		Input         int64        `json:"input_tokens"`
		Output        int64        `json:"output_tokens"`
		InputDetails  tokenDetails `json:"input_tokens_details"`
		OutputDetails tokenDetails `json:"output_tokens_details"`
	} `json:"usage"`
}

type outputItem struct {
	responsesCall
	EncryptedContent string `json:"encrypted_content"`
	Content          []struct {
		Text    string `json:"text"`
		Refusal string `json:"refusal"`
	} `json:"content"`
	raw jsontext.Value
}

type responsesReader struct {
	*draft
	items []outputItem
	// streaming means that text has come since the last item was done.
	streaming bool
}

func (r *responsesReader) event(data []byte) error {
	var e responsesEvent
	if err := decode(data, &e); err != nil {
		return err
	}
	switch {
	case e.Type == "error" || present(e.Error):
		return streamFault(data)
	case e.Type == "response.failed":
		return streamFault(e.Response.Error)
	case e.Type == "response.output_text.delta" || e.Type == "response.refusal.delta":
		r.stream(string(unquote(e.Delta)))
	case e.Type == "response.output_item.done":
		return r.item(e.Item)
	case e.Type == "response.completed" || e.Type == "response.incomplete":
		r.truncated = e.Type == "response.incomplete"
		return r.finish(&e.Response)
	}
	return nil
}

// stream sets each message of a reply apart from the one before.
func (r *responsesReader) stream(text string) {
	if !r.streaming && r.text.Len() > 0 {
		r.say("\n\n")
	}
	r.streaming = true
	r.say(text)
}

func (r *responsesReader) item(raw jsontext.Value) error {
	item := outputItem{raw: raw}
	if err := decode(raw, &item); err != nil {
		return err
	}
	switch {
	case item.Type == "function_call":
		r.addCall(item.CallID, item.Name, []byte(item.Arguments))
	case item.Type == "message" && !r.streaming:
		for _, part := range item.Content {
			r.stream(part.Text + part.Refusal)
		}
	}
	r.items, r.streaming = append(r.items, item), r.streaming && item.Type != "message"
	return nil
}

func (r *responsesReader) finish(resp *response) error {
	if resp.IncompleteDetails.Reason == "content_filter" {
		return declined("its content filter stopped the reply")
	}
	// An item that was cut off is never announced as done.
	for _, raw := range resp.Output[min(len(r.items), len(resp.Output)):] {
		if err := r.item(raw); err != nil {
			return err
		}
	}
	u := resp.Usage
	r.usage, r.whole, r.ended = openAIUsage(u.Input, u.Output, u.InputDetails, u.OutputDetails), true, true
	return nil
}

func (r *responsesReader) keep(calls []call) (any, bool) {
	var items []any
	end := 0 // reasoning is refused without the item that it led to
	for _, item := range r.items {
		switch item.Type {
		case "reasoning":
			if item.EncryptedContent == "" && len(item.Content) == 0 { // a bare id, of something that was not stored
				return nil, false
			}
			items = append(items, item.raw)
		case "function_call":
			items, calls = append(items, functionCall(item.ID, calls[0])), calls[1:]
			end = len(items)
		case "message":
			items = append(items, item.raw)
			end = len(items)
		}
	}
	if end == 0 || r.streaming {
		return nil, false
	}
	return items[:end], false
}
