package model

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
)

type geminiChunk struct {
	Candidates []struct {
		Content      geminiContent `json:"content"`
		FinishReason string        `json:"finishReason"`
	} `json:"candidates"`
	PromptFeedback struct {
		BlockReason string `json:"blockReason"`
	} `json:"promptFeedback"`
	Usage struct {
		Prompt     int64 `json:"promptTokenCount"`
		Cached     int64 `json:"cachedContentTokenCount"`
		Candidates int64 `json:"candidatesTokenCount"`
		Thoughts   int64 `json:"thoughtsTokenCount"`
	} `json:"usageMetadata"`
	Error jsontext.Value `json:"error"`
}

type geminiReader struct {
	*draft
	parts []geminiPart
	// plain is the unsigned text since the last of parts.
	plain  strings.Builder
	signed bool
}

func (r *geminiReader) event(data []byte) error {
	var chunk geminiChunk
	if err := decode(data, &chunk); err != nil {
		return err
	}
	if present(chunk.Error) {
		return streamFault(chunk.Error)
	}
	if reason := chunk.PromptFeedback.BlockReason; reason != "" {
		return declined("the prompt was blocked: " + reason)
	}
	if u := chunk.Usage; u.Prompt > 0 {
		r.usage = &modelv1.Usage{InputTokens: u.Prompt, CacheReadTokens: u.Cached, OutputTokens: u.Candidates + u.Thoughts, ReasoningTokens: u.Thoughts}
	}
	if len(chunk.Candidates) == 0 {
		return nil
	}
	for _, part := range chunk.Candidates[0].Content.Parts {
		r.part(part)
	}
	return r.finish(chunk.Candidates[0].FinishReason)
}

// part joins pieces of plain text. A signature must stay on the part that it came with.
func (r *geminiReader) part(p geminiPart) {
	if p.Text != nil && !p.Thought {
		if r.say(*p.Text); p.ThoughtSignature == "" {
			r.plain.WriteString(*p.Text)
		}
	}
	if c := p.FunctionCall; c != nil {
		arguments := c.Args
		if !present(arguments) {
			arguments = jsontext.Value("{}") // calls come whole, so none were cut off
		}
		r.addCall(c.ID, c.Name, arguments)
	}
	if p.FunctionCall != nil || p.ThoughtSignature != "" {
		r.endText()
		r.parts, r.signed = append(r.parts, p), r.signed || p.ThoughtSignature != ""
	}
}

func (r *geminiReader) endText() {
	if r.plain.Len() > 0 {
		r.parts = append(r.parts, geminiPart{Text: new(r.plain.String())})
		r.plain.Reset()
	}
}

func (r *geminiReader) finish(reason string) error {
	switch reason {
	case "", "FINISH_REASON_UNSPECIFIED":
	case "STOP", "FUNCTION_CALL": // the second is from servers that copy this API
		r.whole = true
	case "MAX_TOKENS", "CONTINUATION":
		r.whole, r.truncated = true, true
	case "MALFORMED_FUNCTION_CALL", "MALFORMED_RESPONSE", "UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS", "OTHER":
		return retryable("could not finish its reply (%s); try again", reason)
	default:
		return declined(reason)
	}
	return nil
}

func (r *geminiReader) keep(calls []call) (any, bool) {
	if !r.signed {
		return nil, false
	}
	r.endText()
	for i, p := range r.parts {
		if p.FunctionCall != nil {
			r.parts[i].FunctionCall, calls = geminiCallOf(calls[0]), calls[1:]
		}
	}
	return []geminiContent{{"model", r.parts}}, false
}
