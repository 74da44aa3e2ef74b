package agentruntime

import (
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/a2awire"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	taskv1 "github.com/parley-agents/parley/pkg/gen/parley/task/v1"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	"github.com/parley-agents/parley/services/agentruntime/journal"
)

// taskDoor is the door whose turns are tasks.
const taskDoor = "a2a"

// task is one turn, as far as it has been read.
type task struct {
	key  journal.Key
	turn uint64
	req  *threadv1.Request

	read    uint64
	state   taskv1.State
	text    string
	updated time.Time
}

func newTask(key journal.Key, turn uint64, req *threadv1.Request, at time.Time) *task {
	return &task{key: key, turn: turn, req: req, read: turn, state: taskv1.State_STATE_WORKING, updated: at}
}

func taskID(key journal.Key, turn uint64) string {
	return string(key) + "-" + strconv.FormatUint(turn, 10)
}

func parseTaskID(id string) (key journal.Key, turn uint64, ok bool) {
	head, tail, _ := strings.Cut(id, "-")
	turn, err := strconv.ParseUint(tail, 10, 63)
	key = journal.Key(head)
	return key, turn, err == nil && key.Valid() && taskID(key, turn) == id
}

// isTask leaves out the turns of peers, which run for the same caller.
func isTask(req *threadv1.Request) bool {
	return req.GetCaller().GetDoor() == taskDoor && len(req.GetCaller().GetVia()) == 0
}

func threadPrefix(who *callerv1.Caller) string { return who.GetDoor() + "::" + who.GetLabel() + "::" }

func (t *task) id() string { return taskID(t.key, t.turn) }

func (t *task) ended() bool { return a2awire.Ended(t.state) }

// apply takes in an entry of the task's thread.
func (t *task) apply(m journal.Message) {
	if m.Entry.GetTurn() != t.turn {
		return
	}
	t.updated = m.Time
	if ended := endOf(m.Entry); ended != nil {
		t.state, t.text = stateAfter(ended), endedFor(t.req, ended).GetText()
	}
}

func endOf(entry *threadv1.Entry) *threadv1.Ended {
	for _, event := range entry.GetEvents() {
		if ended := event.GetEnded(); ended != nil {
			return ended
		}
	}
	return nil
}

func stateAfter(ended *threadv1.Ended) taskv1.State {
	switch ended.GetOutcome() {
	case threadv1.Outcome_OUTCOME_DONE:
		return taskv1.State_STATE_DONE
	case threadv1.Outcome_OUTCOME_CANCELLED:
		return taskv1.State_STATE_CANCELLED
	default:
		return taskv1.State_STATE_FAILED
	}
}

// view is all that the task's caller may know of it.
func (t *task) view(withMessage bool) *taskv1.Task {
	view := &taskv1.Task{
		Id: t.id(), Context: strings.TrimPrefix(t.req.GetThread(), threadPrefix(t.req.GetCaller())),
		State: t.state, Text: t.text, Updated: timestamppb.New(t.updated),
	}
	if withMessage {
		view.Message = &taskv1.Message{Id: t.req.GetId()[contentDigits:], Text: t.req.GetText(), Images: t.req.GetImages()}
	}
	return view
}
