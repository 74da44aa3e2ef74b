package model

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
)

type anthropicEvent struct {
	Type         string         `json:"type"`
	Index        int            `json:"index"`
	ContentBlock jsontext.Value `json:"content_block"`
	Delta        anthropicDelta `json:"delta"`
	Usage        anthropicUsage `json:"usage"`
	Message      struct {
		Usage anthropicUsage `json:"usage"`
	} `json:"message"`
}

// anthropicDelta is the start of a block, a piece of one, or the end of the message.
type anthropicDelta struct {
	Type        string         `json:"type"`
	ID          string         `json:"id"`
	Name        string         `json:"name"`
	Input       jsontext.Value `json:"input"`
	Text        string         `json:"text"`
	Thinking    string         `json:"thinking"`
	Signature   string         `json:"signature"`
	PartialJSON string         `json:"partial_json"`
	StopReason  string         `json:"stop_reason"`
	StopDetails struct {
		Explanation string `json:"explanation"`
	} `json:"stop_details"`
}

// anthropicUsage counts from the start of the message. Input leaves out what was cached.
type anthropicUsage struct {
	Input         int64 `json:"input_tokens"`
	CacheRead     int64 `json:"cache_read_input_tokens"`
	CacheWrite    int64 `json:"cache_creation_input_tokens"`
	Output        int64 `json:"output_tokens"`
	OutputDetails struct {
		Thinking int64 `json:"thinking_tokens"`
	} `json:"output_tokens_details"`
}

// streamedBlock is a block as it began, and what has been added since.
type streamedBlock struct {
	index int
	raw   jsontext.Value
	start anthropicDelta
	// text is its text or its thinking.
	text      []byte
	signature string
	call      *modelv1.ToolCall
}

type anthropicReader struct {
	*draft
	blocks   []*streamedBlock
	uncached int64
}

func (r *anthropicReader) event(data []byte) error {
	var e anthropicEvent
	if err := decode(data, &e); err != nil {
		return err
	}
	switch e.Type {
	case "error":
		return streamFault(data)
	case "message_start":
		r.count(e.Message.Usage)
	case "content_block_start":
		return r.begin(e.Index, e.ContentBlock)
	case "content_block_delta":
		return r.extend(e.Index, &e.Delta)
	case "message_delta":
		r.count(e.Usage)
		return r.stop(&e.Delta)
	case "message_stop":
		r.whole, r.ended = true, true
	}
	return nil
}

func (r *anthropicReader) count(u anthropicUsage) {
	total := r.usage
	r.uncached = cmp.Or(u.Input, r.uncached)
	total.CacheReadTokens = cmp.Or(u.CacheRead, total.CacheReadTokens)
	total.CacheWriteTokens = cmp.Or(u.CacheWrite, total.CacheWriteTokens)
	total.InputTokens = r.uncached + total.CacheReadTokens + total.CacheWriteTokens
	total.OutputTokens = cmp.Or(u.Output, total.OutputTokens)
	total.ReasoningTokens = cmp.Or(u.OutputDetails.Thinking, total.ReasoningTokens)
}

func (r *anthropicReader) begin(index int, raw jsontext.Value) error {
	b := &streamedBlock{index: index, raw: raw}
	if err := decode(raw, &b.start); err != nil {
		return err
	}
	if b.start.Type == "tool_use" {
		b.call = r.addCall(b.start.ID, b.start.Name, nil)
		if len(parseObject(b.start.Input)) > 0 { // a gateway that had the whole call
			b.call.Arguments = b.start.Input
		}
	}
	r.blocks = append(r.blocks, b)
	return r.extend(index, &b.start)
}

func (r *anthropicReader) extend(index int, d *anthropicDelta) error {
	for _, b := range slices.Backward(r.blocks) {
		if b.index != index {
			continue
		}
		r.say(d.Text)
		b.text, b.signature = append(append(b.text, d.Text...), d.Thinking...), b.signature+d.Signature
		if b.call != nil {
			b.call.Arguments = append(b.call.Arguments, d.PartialJSON...)
		}
		return nil
	}
	return fmt.Errorf("block %d was never begun", index)
}

func (r *anthropicReader) stop(d *anthropicDelta) error {
	if d.StopReason == "refusal" {
		return declined(cmp.Or(d.StopDetails.Explanation, "a safety filter stopped the reply"))
	}
	r.truncated = r.truncated || d.StopReason == "max_tokens" || d.StopReason == "model_context_window_exceeded"
	return nil
}

func (r *anthropicReader) keep(calls []call) (any, bool) {
	m, reasoned := anthropicMessage{Role: "assistant"}, false
	end := 0 // a message may not end with thinking
	for _, b := range r.blocks {
		switch {
		case b.start.Type == "thinking" && b.signature != "":
			m.Content, reasoned = append(m.Content, &thinkingBlock{"thinking", string(b.text), b.signature}), true
		case b.start.Type == "redacted_thinking":
			m.Content, reasoned = append(m.Content, b.raw), true
		case b.start.Type == "text" && !blank(string(b.text)):
			m.Content = append(m.Content, &textBlock{Type: "text", Text: string(b.text)})
			end = len(m.Content)
		case b.call != nil:
			m.Content, calls = append(m.Content, toolUse(calls[0])), calls[1:]
			end = len(m.Content)
		}
	}
	if m.Content = m.Content[:end]; !reasoned || end == 0 {
		return nil, false
	}
	return []anthropicMessage{m}, true
}
