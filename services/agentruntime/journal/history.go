package journal

import (
	"fmt"

	"google.golang.org/protobuf/proto"

	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	"github.com/parley-agents/parley/pkg/model"
)

const (
	// BytesPerToken is how text is counted until a provider has counted it.
	BytesPerToken = 4
	imageTokens   = 1600
	messageTokens = 8

	summaryOpening = "The conversation so far was too long to keep, so this summary stands in for it:\n\n"
	summaryMidTurn = "\n\nThe summary includes your work so far on the request that follows. Go on from there, and do not redo what is done."
	cancelledNote  = "[I cancelled that request. Do not go on with it unless I ask again.]"
)

// History is what the model is sent: everything since the last compaction.
// Every call in it has exactly one result by the time the model is asked again.
type History struct {
	Messages []*modelv1.Message
	// Memo holds Messages as they were last encoded.
	Memo model.Memo

	request   int // where the running turn's request is in Messages
	size      int
	estimated int // tokens, by size alone
	counted   int // the provider's last count, and the estimate of what followed
	kept      int // the estimate just after the running turn's last compaction, or of its request
}

// Tokens estimates the size of a request with this history and a prompt of promptTokens.
func (h *History) Tokens(promptTokens int) int { return max(h.counted, promptTokens+h.estimated) }

// Compactable estimates the tokens that a compaction would replace.
func (h *History) Compactable() int { return h.estimated - h.kept }

func tokensOf(m *modelv1.Message) int {
	bytes := len(m.GetText())
	for _, call := range m.GetCalls() {
		bytes += len(call.GetName()) + len(call.GetArguments())
	}
	return messageTokens + bytes/BytesPerToken + imageTokens*len(m.GetImages())
}

func (h *History) add(messages ...*modelv1.Message) {
	for _, m := range messages {
		h.Messages = append(h.Messages, m)
		h.count(m, 1)
	}
}

func (h *History) count(m *modelv1.Message, sign int) {
	tokens := sign * tokensOf(m)
	h.size, h.estimated, h.counted = h.size+sign*(256+2*proto.Size(m)), h.estimated+tokens, h.counted+tokens
}

func (h *History) begin(turn *Turn) {
	h.request = len(h.Messages)
	h.add(&modelv1.Message{Role: modelv1.Role_ROLE_USER, Text: turn.Request.GetText(), Images: turn.Request.GetImages()})
	h.kept = tokensOf(h.Messages[h.request])
}

func (h *History) output(output *threadv1.Output) {
	h.add(output.GetMessage())
	if usage := output.GetUsage(); usage.GetInputTokens() > 0 {
		h.counted = int(usage.GetInputTokens() + usage.GetOutputTokens())
	}
}

// end sees to it that a request with no reply is not taken up later. One that got
// no answer at all is dropped, since it may be the very thing that the model refuses.
func (h *History) end(turn *Turn) {
	switch outcome := turn.Ended.GetOutcome(); {
	case turn.Setup == "" || outcome == threadv1.Outcome_OUTCOME_DONE:
	case turn.Steps == 0:
		h.count(h.Messages[h.request], -1)
		h.Messages = h.Messages[:h.request]
	case outcome == threadv1.Outcome_OUTCOME_CANCELLED:
		h.add(&modelv1.Message{Role: modelv1.Role_ROLE_USER, Text: cancelledNote})
	}
}

// WithoutImages describes the images in tools' results instead of showing them,
// for a model that takes none. It reports whether there were any.
func (h *History) WithoutImages() (messages []*modelv1.Message, changed bool) {
	for _, m := range h.Messages {
		if m.GetRole() == modelv1.Role_ROLE_TOOL && len(m.GetImages()) > 0 {
			text := fmt.Sprintf("%s\n[%d image(s), which this model cannot be shown]", m.GetText(), len(m.GetImages()))
			m, changed = &modelv1.Message{Role: m.GetRole(), Text: text, CallId: m.GetCallId(), Tool: m.GetTool(), IsError: m.GetIsError()}, true
		}
		messages = append(messages, m)
	}
	return messages, changed
}

// LastStep is the running turn's last output with its results, and their tokens.
func (h *History) LastStep(turn *Turn) (messages []*modelv1.Message, tokens int) {
	if turn.Steps > 0 && len(h.Messages)-h.request > 1 {
		messages = h.Messages[len(h.Messages)-len(turn.Calls)-1:]
	}
	for _, m := range messages {
		tokens += tokensOf(m)
	}
	return messages, tokens
}

func (h *History) compact(turn *Turn, compacted *threadv1.Compacted) {
	text := summaryOpening + compacted.GetSummary()
	if turn.Steps > 0 {
		text += summaryMidTurn
	}
	step, _ := h.LastStep(turn)
	*h = History{}
	h.add(&modelv1.Message{Role: modelv1.Role_ROLE_USER, Text: text})
	if h.begin(turn); compacted.GetKeepsStep() {
		h.add(step...)
	}
	h.kept = h.estimated
}
