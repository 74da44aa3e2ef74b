package a2aoutbound

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/parley-agents/parley/pkg/digest"
	"github.com/parley-agents/parley/pkg/egress"
	remotev1 "github.com/parley-agents/parley/pkg/gen/parley/remote/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/toolresult"
	"github.com/parley-agents/parley/services/a2aoutbound/peer"
)

type sendArguments struct {
	Agent           string `json:"agent"`
	Message         string `json:"message"`
	ContextID       string `json:"context_id,omitzero"`
	TaskID          string `json:"task_id,omitzero"`
	NewConversation bool   `json:"new_conversation,omitzero"`
}

func (a sendArguments) name() string { return a.Agent }

func (a sendArguments) check(limit int) error {
	switch length := utf8.RuneCountInString(a.Message); {
	case strings.TrimSpace(a.Message) == "":
		return errors.New("the message is empty")
	case length > limit:
		return fmt.Errorf("nothing was sent: the message has %d characters, and remote_agents.max_message_chars allows %d; shorten it", length, limit)
	case a.NewConversation && a.ContextID+a.TaskID != "":
		return errors.New("a new conversation takes no context_id or task_id")
	}
	return cmp.Or(checkID(a.ContextID), checkID(a.TaskID))
}

func checkID(id string) error {
	if len(id) > peer.MaxID {
		return fmt.Errorf("an id has at most %d bytes; use one that the remote agent gave", peer.MaxID)
	}
	return nil
}

func (c *call) send(ctx context.Context, args sendArguments) (*toolv1.Result, error) {
	if err := args.check(c.remote.rules.MaxMessageChars); err != nil {
		return nil, err
	}
	if err := c.screen(ctx, args.Message+"\n"+args.ContextID+"\n"+args.TaskID); err != nil {
		return nil, err
	}
	m, err := c.address(ctx, args)
	if err != nil {
		return nil, err
	}
	client, err := c.remote.connect(ctx)
	if err != nil {
		return nil, c.remote.unreachable(err)
	}
	if err := c.deps.Audit.Write(ctx, c.messageTrail(client.Endpoint, m.Text)); err != nil {
		return nil, fmt.Errorf("nothing was sent, since it could not be audited: %w", err)
	}
	client.Began = func(task *peer.Task) { c.remember(ctx, task, &m) }
	task, err := client.Send(ctx, m)
	if task.ID == "" && err != nil {
		return c.unacknowledged(ctx, m, err)
	}
	c.remember(ctx, task, &m)
	return c.reply(task, err), nil
}

// address puts a message in its conversation. A call that a person has retried
// keeps its message's id, by which the remote may know it.
func (c *call) address(ctx context.Context, args sendArguments) (peer.Message, error) {
	m := peer.Message{ID: digest.Of("message", cmp.Or(c.req.GetId(), rand.Text())), Text: args.Message, ContextID: args.ContextID, TaskID: args.TaskID}
	last, err := c.thread.conversation(ctx)
	if err != nil || args.NewConversation {
		return m, err
	}
	if err := c.admit(ctx, true, reference{contextID, m.ContextID, last.GetContextId()}, reference{taskID, m.TaskID, last.GetTaskId()}); err != nil {
		return m, err
	}
	if m.TaskID == "" && (m.ContextID == "" || m.ContextID == last.GetContextId()) {
		m.ContextID, m.TaskID = last.GetContextId(), last.GetTaskId()
	}
	claim, err := c.thread.claim(ctx, taskID, m.TaskID)
	m.ContextID, m.Answers = cmp.Or(m.ContextID, claim.GetContextId()), claim.GetQuestion()
	return m, err
}

// unacknowledged tells apart a message that never left, one that was turned
// down, and one whose fate nobody knows.
func (c *call) unacknowledged(ctx context.Context, m peer.Message, err error) (*toolv1.Result, error) {
	r := c.remote
	r.forget(err)
	if _, unsent := errors.AsType[*peer.UnsentError](err); unsent {
		c.noteReply("unsent", r.mask(err.Error()))
		return nil, r.unreachable(err)
	}
	answer, answered := errors.AsType[*peer.RemoteError](err)
	if _, redirected := errors.AsType[*egress.RedirectError](err); !redirected && (!answered || !answer.Definite()) {
		c.noteReply("unknown", r.mask(err.Error()))
		return nil, &unknownOutcome{fmt.Sprintf("%s may have received the message, but did not acknowledge it.\n%s", r.Name, r.explain(err))}
	}
	c.noteReply("error", r.mask(err.Error()))
	advice := ""
	switch {
	case peer.IsUnauthorized(err):
		advice = " It did not accept our credential. " + r.checkAdvice()
	case answered && !answer.Passing() && m.TaskID != "":
		advice = " The next message will start a new task."
		c.logUnsaved(c.thread.advance(ctx, &remotev1.Conversation{ContextId: m.ContextID}))
	case answered && !answer.Passing() && m.ContextID != "":
		advice = " If it no longer knows this conversation, set new_conversation."
	}
	return toolresult.Errorf("%s answered with an error.%s\n%s", r.Name, advice, r.explain(err)), nil
}

type getArguments struct {
	Agent  string `json:"agent"`
	TaskID string `json:"task_id"`
}

func (a getArguments) name() string { return a.Agent }

func (c *call) getTask(ctx context.Context, args getArguments) (*toolv1.Result, error) {
	if args.TaskID == "" {
		return nil, errors.New("task_id is empty; use the one that " + sendTool + " returned")
	}
	if err := cmp.Or(checkID(args.TaskID), c.screen(ctx, args.TaskID)); err != nil {
		return nil, err
	}
	if err := c.admit(ctx, false, reference{kind: taskID, id: args.TaskID}); err != nil {
		return nil, err
	}
	client, err := c.remote.connect(ctx)
	if err != nil {
		return nil, c.remote.unreachable(err)
	}
	task, err := client.Wait(ctx, args.TaskID)
	if task.State == "" {
		c.remote.forget(err)
		return toolresult.Errorf("The task could not be fetched from %s.\n%s", c.remote.Name, c.remote.explain(err)), nil
	}
	c.remember(ctx, task, nil)
	return c.reply(task, err), nil
}
