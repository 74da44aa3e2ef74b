// Package a2awire translates between A2A's objects and Parley's own. It does no
// I/O: in particular, it never fetches what a part points to.
package a2awire

import (
	"github.com/a2aproject/a2a-go/v2/a2a"

	taskv1 "github.com/parley-agents/parley/pkg/gen/parley/task/v1"
)

const waitingText = "The agent waits for its owner to decide. No credential is wanted from you, and the task resumes by itself: " +
	"get it again, or subscribe to it. A message to this task is no approval, and is not passed to the agent."

// State is A2A's name for a state.
func State(state taskv1.State) a2a.TaskState {
	switch state {
	case taskv1.State_STATE_WORKING:
		return a2a.TaskStateWorking
	case taskv1.State_STATE_WAITING:
		return a2a.TaskStateAuthRequired
	case taskv1.State_STATE_DONE:
		return a2a.TaskStateCompleted
	case taskv1.State_STATE_FAILED:
		return a2a.TaskStateFailed
	case taskv1.State_STATE_CANCELLED:
		return a2a.TaskStateCanceled
	default:
		return a2a.TaskStateUnspecified
	}
}

// StateOf undoes State. It reports false for a state that no task of ours has.
func StateOf(state a2a.TaskState) (taskv1.State, bool) {
	for number := range taskv1.State_name {
		if State(taskv1.State(number)) == state {
			return taskv1.State(number), true
		}
	}
	return taskv1.State_STATE_UNSPECIFIED, false
}

// Ended reports whether a task in this state will never change again.
func Ended(state taskv1.State) bool { return State(state).Terminal() }

// Task renders a task. The reply is its one artifact, and appears nowhere else.
func Task(t *taskv1.Task) *a2a.Task {
	task := &a2a.Task{
		ID: a2a.TaskID(t.GetId()), ContextID: t.GetContext(),
		Status: a2a.TaskStatus{State: State(t.GetState()), Timestamp: new(t.GetUpdated().AsTime())},
	}
	switch statusID := t.GetId() + "-" + string(task.Status.State); t.GetState() {
	case taskv1.State_STATE_DONE:
		task.Artifacts = []*a2a.Artifact{{ID: "reply", Name: "reply", Parts: a2a.ContentParts{a2a.NewTextPart(t.GetText())}}}
	case taskv1.State_STATE_WAITING:
		task.Status.Message = message(task, statusID, a2a.MessageRoleAgent, waitingText)
	case taskv1.State_STATE_FAILED, taskv1.State_STATE_CANCELLED:
		task.Status.Message = message(task, statusID, a2a.MessageRoleAgent, t.GetText())
	}
	if m := t.GetMessage(); m != nil {
		first := message(task, m.GetId(), a2a.MessageRoleUser, m.GetText())
		for _, image := range m.GetImages() {
			first.Parts = append(first.Parts, &a2a.Part{Content: a2a.Raw(image.GetData()), MediaType: image.GetMediaType()})
		}
		task.History = []*a2a.Message{first}
	}
	return task
}

func message(task *a2a.Task, id string, role a2a.MessageRole, text string) *a2a.Message {
	return &a2a.Message{ID: id, Role: role, TaskID: task.ID, ContextID: task.ContextID, Parts: a2a.ContentParts{a2a.NewTextPart(text)}}
}

// Updates is the events that bring an earlier copy of a task up to t.
func Updates(t *taskv1.Task) (events []a2a.Event) {
	task := Task(t)
	for _, artifact := range task.Artifacts {
		events = append(events, &a2a.TaskArtifactUpdateEvent{TaskID: task.ID, ContextID: task.ContextID, Artifact: artifact, LastChunk: true})
	}
	return append(events, &a2a.TaskStatusUpdateEvent{TaskID: task.ID, ContextID: task.ContextID, Status: task.Status})
}
