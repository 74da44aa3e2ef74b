package model

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
)

// transcript writes messages in the shape that every API wants: no empty reply,
// and one input between replies.
type transcript struct {
	body
	api     api
	pending input
	// asked and sent are the last reply's calls, as stored and as written.
	asked []*modelv1.ToolCall
	sent  []call
	calls int
}

// Memo saves encoding a thread's history again for every request. The zero value
// is ready. It serves one request at a time and holds a copy of the last. It
// knows messages by their addresses, so those it has seen must not be altered;
// any other change, of prompt, model or history, it notices.
type Memo struct {
	prompt *Prompt
	// settled are the messages up to the last reply, and after is the transcript of them.
	settled []*modelv1.Message
	after   transcript
}

func (m *Memo) covers(req Request, origin string) bool {
	return m.prompt == req.Prompt && m.after.origin == origin &&
		len(m.settled) <= len(req.Messages) && slices.Equal(m.settled, req.Messages[:len(m.settled)])
}

func writeHistory(a api, req Request) *body {
	memo, origin := cmp.Or(req.Memo, &Memo{}), req.Endpoint.origin()
	if !memo.covers(req, origin) {
		opening := bytes.NewBuffer(req.Prompt.openings[req.Endpoint.API]())
		*memo = Memo{prompt: req.Prompt, after: transcript{api: a, body: body{Buffer: *opening, origin: origin}}}
	}
	t, done := memo.after, len(memo.settled)
	t.begin(memo.after.Bytes(), req.Messages[done:])
	for i, m := range req.Messages[done:] {
		switch {
		case m.GetRole() == modelv1.Role_ROLE_TOOL:
			t.result(m)
		case m.GetRole() != modelv1.Role_ROLE_ASSISTANT:
			t.pending.user.add(m)
		case !blank(m.GetText()) || len(m.GetCalls()) > 0:
			t.reply(m)
			memo.settled, memo.after = append(memo.settled, req.Messages[len(memo.settled):done+i+1]...), t
		}
	}
	t.flush()
	return &t.body
}

func (t *transcript) result(m *modelv1.Message) {
	r := result{call: call{id: m.GetCallId(), name: m.GetTool()}, failed: m.GetIsError()}
	r.place = slices.IndexFunc(t.asked, func(c *modelv1.ToolCall) bool { return c.GetId() == m.GetCallId() })
	if r.place >= 0 {
		r.call = t.sent[r.place]
	}
	r.add(m)
	t.pending.results = append(t.pending.results, r)
}

func (t *transcript) flush() {
	if len(t.pending.results) == 0 && t.pending.user.text == "" {
		return
	}
	slices.SortStableFunc(t.pending.results, func(a, b result) int { return cmp.Compare(a.place, b.place) })
	t.api.input(&t.body, t.pending)
	t.pending = input{}
	if t.thread == 0 {
		t.thread = t.checksum()
	}
}

func (t *transcript) reply(m *modelv1.Message) {
	text := m.GetText()
	if blank(text) {
		text = ""
	}
	t.flush()
	own := strings.HasPrefix(m.GetOrigin(), t.origin)
	t.asked, t.sent = m.GetCalls(), nil
	for _, c := range t.asked {
		id := c.GetId()
		if t.calls++; !own { // another model's ids may be too long, odd or repeated for this one
			id = fmt.Sprintf("%s%06d", madeID, t.calls)
		}
		t.sent = append(t.sent, acceptable(id, c))
	}
	if own && len(m.GetRaw()) > len("[]") && (m.GetOrigin() == t.origin || m.GetOrigin() == t.seal()) {
		t.splice(m.GetRaw())
	} else {
		t.api.output(&t.body, text, t.sent)
	}
	t.checksum() // so that a Memo need not go over these bytes again
}
