package model

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
)

type chatChunk struct {
	Choices []struct {
		Delta chatDelta `json:"delta"`
		// Message is the whole reply, from a server that does not stream.
		Message      *chatDelta `json:"message"`
		FinishReason string     `json:"finish_reason"`
	} `json:"choices"`
	Usage *struct {
		Input         int64        `json:"prompt_tokens"`
		Output        int64        `json:"completion_tokens"`
		InputDetails  tokenDetails `json:"prompt_tokens_details"`
		OutputDetails tokenDetails `json:"completion_tokens_details"`
	} `json:"usage"`
	Error jsontext.Value `json:"error"`
}

// tokenDetails is the same in both of OpenAI's APIs.
type tokenDetails struct {
	Cached     int64 `json:"cached_tokens"`
	CacheWrite int64 `json:"cache_write_tokens"`
	Reasoning  int64 `json:"reasoning_tokens"`
}

func openAIUsage(input, output int64, in, out tokenDetails) *modelv1.Usage {
	return &modelv1.Usage{
		InputTokens: input, OutputTokens: output,
		CacheReadTokens: in.Cached, CacheWriteTokens: in.CacheWrite, ReasoningTokens: out.Reasoning,
	}
}

type chatDelta struct {
	// Content is a string or a list of parts.
	Content          jsontext.Value    `json:"content"`
	Refusal          string            `json:"refusal"`
	ReasoningContent string            `json:"reasoning_content"`
	Reasoning        string            `json:"reasoning"`
	ReasoningDetails []reasoningDetail `json:"reasoning_details"`
	ToolCalls        []chatCallDelta   `json:"tool_calls"`
}

type chatCallDelta struct {
	Index    *int   `json:"index"`
	ID       string `json:"id"`
	Function struct {
		Name string `json:"name"`
		// Arguments is a piece of text, or the whole object.
		Arguments jsontext.Value `json:"arguments"`
	} `json:"function"`
	ExtraContent jsontext.Value `json:"extra_content"`
}

// reasoningDetail is how OpenRouter carries any model's reasoning.
type reasoningDetail struct {
	Type      string         `json:"type"`
	Index     *int           `json:"index,omitzero"`
	Text      string         `json:"text,omitzero"`
	Summary   string         `json:"summary,omitzero"`
	Signature string         `json:"signature,omitzero"`
	Others    jsontext.Value `json:",embed"`
}

type chatReader struct {
	*draft
	begun                       bool
	reasoningContent, reasoning strings.Builder
	details                     []reasoningDetail
	// firsts holds the piece that began each call.
	firsts []chatCallDelta
}

func (r *chatReader) event(data []byte) error {
	if strings.TrimSpace(string(data)) == "[DONE]" {
		r.whole, r.ended = r.begun, r.begun
		return nil
	}
	var chunk chatChunk
	if err := decode(data, &chunk); err != nil {
		return err
	}
	if present(chunk.Error) {
		return streamFault(chunk.Error)
	}
	if u := chunk.Usage; u != nil {
		r.usage = openAIUsage(u.Input, u.Output, u.InputDetails, u.OutputDetails)
	}
	if len(chunk.Choices) == 0 {
		return nil
	}
	choice := &chunk.Choices[0]
	if choice.Message != nil && !r.begun && !present(choice.Delta.Content) {
		choice.Delta, r.whole = *choice.Message, true
		for i := range choice.Delta.ToolCalls {
			choice.Delta.ToolCalls[i].Index = &i
		}
	}
	r.begun = true
	r.delta(&choice.Delta)
	return r.finish(choice.FinishReason)
}

func (r *chatReader) finish(reason string) error {
	switch reason {
	case "":
		return nil
	case "content_filter":
		return declined("its content filter stopped the reply")
	case "error", "abort", "insufficient_system_resource":
		return retryable("gave up in the middle of its reply (%s); try again", reason)
	}
	r.whole, r.truncated = true, r.truncated || reason == "length" || reason == "model_length"
	return nil
}

func (r *chatReader) delta(d *chatDelta) {
	switch d.Content.Kind() {
	case '"':
		r.say(string(unquote(d.Content)))
	case '[':
		for _, part := range parse[[]chatPart](d.Content) {
			r.say(part.Text)
		}
	}
	r.say(d.Refusal)
	r.reasoningContent.WriteString(d.ReasoningContent)
	r.reasoning.WriteString(d.Reasoning)
	for _, detail := range d.ReasoningDetails {
		r.detail(detail)
	}
	for _, piece := range d.ToolCalls {
		r.call(piece)
	}
}

func unquote(v jsontext.Value) []byte {
	text, _ := jsontext.AppendUnquote(nil, v) // bad UTF-8 is replaced
	return text
}

// detail joins the pieces of one block of reasoning, which its signature covers whole.
func (r *chatReader) detail(d reasoningDetail) {
	if n := len(r.details); n > 0 && d.Type != "reasoning.encrypted" {
		if last := &r.details[n-1]; last.Type == d.Type && last.Signature == "" && sameIndex(last.Index, d.Index) {
			last.Text, last.Summary, last.Signature = last.Text+d.Text, last.Summary+d.Summary, d.Signature
			return
		}
	}
	r.details = append(r.details, d)
}

func sameIndex(a, b *int) bool { return a == nil || b == nil || *a == *b }

func (r *chatReader) call(piece chatCallDelta) {
	arguments := []byte(piece.Function.Arguments)
	if piece.Function.Arguments.Kind() == '"' {
		arguments = unquote(piece.Function.Arguments)
	} else if !present(piece.Function.Arguments) {
		arguments = nil
	}
	i := r.continued(piece, arguments)
	if i < 0 {
		r.addCall(piece.ID, piece.Function.Name, arguments)
		r.firsts = append(r.firsts, piece)
		return
	}
	c := r.calls[i]
	c.Id, c.Name, c.Arguments = cmp.Or(c.Id, piece.ID), cmp.Or(c.Name, piece.Function.Name), append(c.Arguments, arguments...)
	if present(piece.ExtraContent) {
		r.firsts[i].ExtraContent = piece.ExtraContent
	}
}

// continued finds the call that a piece belongs to, or -1 if it begins one.
// Servers leave out the index or the id, give every call index 0, or repeat the
// name in every piece; but a call always begins with its name.
func (r *chatReader) continued(piece chatCallDelta, arguments []byte) int {
	found := -1
	for i, first := range slices.Backward(r.firsts) {
		if !sameIndex(first.Index, piece.Index) {
			continue
		}
		if found < 0 || first.ID == piece.ID {
			found = i
		}
		if piece.ID == "" || first.ID == piece.ID {
			break
		}
	}
	if found < 0 || piece.Function.Name == "" || r.calls[found].Name == "" {
		return found
	}
	c := r.calls[found]
	finished := jsontext.Value(c.Arguments).IsValid() && (len(arguments) > 0 || piece.ID == "" && piece.Index == nil)
	if piece.ID != "" && piece.ID != c.Id || piece.Function.Name != c.Name || finished {
		return -1
	}
	return found
}

func (r *chatReader) keep(calls []call) (any, bool) {
	m := chatReply(r.text.String(), calls)
	m.ReasoningContent, m.Reasoning, m.ReasoningDetails = r.reasoningContent.String(), r.reasoning.String(), r.details
	reasoned := m.ReasoningContent != "" || m.Reasoning != "" || len(r.details) > 0
	for i, first := range r.firsts {
		if present(first.ExtraContent) {
			m.ToolCalls[i].ExtraContent, reasoned = first.ExtraContent, true
		}
	}
	if !reasoned {
		return nil, false
	}
	return []*chatMessage{m}, slices.ContainsFunc(r.details, func(d reasoningDetail) bool { return d.Signature != "" })
}
