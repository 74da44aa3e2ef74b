package peer

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/parley-agents/parley/pkg/digest"
	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
)

// State is where a task stands. Every state that is not named here is Working.
type State string

// The states.
const (
	Working       State = "working"
	InputRequired State = "input-required"
	AuthRequired  State = "auth-required"
	Completed     State = "completed"
	Failed        State = "failed"
	Rejected      State = "rejected"
	Canceled      State = "canceled"
)

func parseState(text string) State {
	state := State(strings.NewReplacer("task_state_", "", "_", "-", "cancelled", "canceled").Replace(strings.ToLower(text)))
	if slices.Contains([]State{InputRequired, AuthRequired, Completed, Failed, Rejected, Canceled}, state) {
		return state
	}
	return Working
}

// maxProgress bounds what is kept of a task's passing remarks.
const maxProgress = 1 << 20

// Task gathers one exchange from any mix of streamed events and polled
// snapshots. A plain message in reply is a completed task with no ID.
type Task struct {
	ID, ContextID string
	// State is empty until the remote has answered.
	State State
	// Question identifies the latest request for input.
	Question string

	// When a task is continued, sent is the id of the message and answered the
	// Question that it replies to, which snapshots go on showing for a moment.
	sent, answered string
	// mayGoOn marks a plain message that names a task, whose events may follow.
	mayGoOn bool

	pieces             []*piece // in the order of their arrival
	byKey              map[string]*piece
	progress, nameless int
}

// piece is an artifact, or a message of the agent's.
type piece struct {
	// name is an artifact's, if it has one.
	name   string
	text   []byte
	images []*modelv1.Image
	// passing marks what was said along the way.
	passing bool
}

func (p *piece) size() int {
	size := len(p.name) + len(p.text)
	for _, image := range p.images {
		size += len(image.GetData())
	}
	return size
}

// size is about how many bytes the task holds.
func (t *Task) size() (size int) {
	for key, p := range t.byKey {
		size += len(key) + p.size()
	}
	return size
}

// Settled reports whether the remote has nothing more to say for now.
func (t *Task) Settled() bool { return t.State != "" && t.State != Working && !t.stale() }

func (t *Task) stale() bool { return t.State == InputRequired && t.Question == t.answered }

func (t *Task) apply(e *event) {
	t.ContextID = cmp.Or(e.ContextID, t.ContextID)
	if e.Status == nil && e.Artifact == nil {
		t.message(e)
		return
	}
	if t.mayGoOn {
		t.State, t.mayGoOn = Working, false
	}
	t.ID, t.State = cmp.Or(t.ID, e.TaskID), cmp.Or(t.State, Working)
	if e.Artifact != nil {
		t.artifact(*e.Artifact, e.Append)
		return
	}
	t.snapshot(e)
	t.State = parseState(e.Status.State)
	if t.State == InputRequired {
		t.Question = e.Status.Message.key()
	}
	if !t.stale() {
		t.remark(&e.Status.Message, t.State == Working)
	}
}

// message is the whole reply, unless a task has begun or it only echoes ours.
func (t *Task) message(m *event) {
	if m.fromUser() && cmp.Or(t.ID, m.TaskID) != "" {
		t.ID = cmp.Or(t.ID, m.TaskID)
	} else {
		t.remark(m, false)
	}
	if t.State = cmp.Or(t.State, Working); t.ID == "" {
		t.State, t.mayGoOn = Completed, m.TaskID != ""
	}
}

func (t *Task) snapshot(e *event) {
	for _, m := range t.sinceAsked(e.History) {
		if m.key() != t.answered {
			t.remark(&m, true)
		}
	}
	if len(e.Artifacts) > 0 {
		t.nameless = 0
	}
	for _, a := range e.Artifacts {
		t.artifact(a, false)
	}
}

// sinceAsked leaves out of a history what belongs to earlier exchanges.
func (t *Task) sinceAsked(history []event) []event {
	for i, m := range slices.Backward(history) {
		if m.fromUser() {
			if t.sent != "" && m.MessageID != t.sent {
				return nil
			}
			return history[i+1:]
		}
	}
	return history
}

func (e *event) fromUser() bool { return strings.HasSuffix(strings.ToLower(e.Role), "user") }

func (e *event) key() string { return digest.Of(e.MessageID, e.text()) }

func (t *Task) remark(m *event, passing bool) {
	text, key := m.text(), m.key()
	if known := t.byKey[key]; known != nil {
		known.passing = known.passing && passing
	} else if text != "" && (!passing || t.progress < maxProgress) {
		p := t.piece(key)
		*p = piece{text: []byte(text), images: imagesIn(slices.Concat(m.Parts, m.Content)), passing: passing}
		t.progress += len(key) + p.size()
	}
}

// artifact joins parts with nothing between, since they may be chunks of one word.
func (t *Task) artifact(a artifact, appended bool) {
	key := "artifact " + a.ID
	if a.ID == "" {
		if !appended || t.nameless == 0 {
			t.nameless++
		}
		key = strconv.Itoa(t.nameless)
	}
	p := t.piece(key)
	if !appended {
		p.text, p.images = nil, nil
	}
	p.name, p.text, p.images = cmp.Or(a.Name, p.name), append(p.text, join(a.Parts, "")...), append(p.images, imagesIn(a.Parts)...)
}

func (t *Task) piece(key string) *piece {
	if t.byKey == nil {
		t.byKey = map[string]*piece{}
	}
	if t.byKey[key] == nil {
		t.byKey[key] = &piece{}
		t.pieces = append(t.pieces, t.byKey[key])
	}
	return t.byKey[key]
}
