package a2aoutbound

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/digest"
	remotev1 "github.com/parley-agents/parley/pkg/gen/parley/remote/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/services/a2aoutbound/peer"
)

// The tables' keys:
//
//	remote        thread.<thread>.<principal, agent, remote>  Conversation
//	remote        context.<remote's host, id>                 Claim
//	remote_tasks  task.<remote's host, id>                    Claim
const (
	tableName     = "remote"
	taskTableName = "remote_tasks"

	conversationPrefix = "thread."
)

// taskLife bounds the claims on tasks, of which nearly every message makes one.
const taskLife = 90 * 24 * time.Hour

// idKind says what a remote's id names.
type idKind string

const (
	contextID idKind = "context"
	taskID    idKind = "task"
)

// saveWithin bounds the writes that follow a reply, which outlast the call's own limit.
const saveWithin = 10 * time.Second

var errUnchanged = errors.New("unchanged")

// memory is what outlasts a restart. Its tables are made by the first call that needs them.
type memory struct {
	conversations *bus.Table[remotev1.Conversation, *remotev1.Conversation]
	claims        map[idKind]*bus.Table[remotev1.Claim, *remotev1.Claim]
	exists        atomic.Bool
}

func newMemory(conn *bus.Conn) *memory {
	tasks := bus.NewTable[remotev1.Claim](conn, taskTableName)
	tasks.MaxAge = taskLife
	return &memory{
		conversations: bus.NewTable[remotev1.Conversation](conn, tableName),
		claims:        map[idKind]*bus.Table[remotev1.Claim, *remotev1.Claim]{contextID: bus.NewTable[remotev1.Claim](conn, tableName), taskID: tasks},
	}
}

func (m *memory) ensure(ctx context.Context) (err error) {
	if !m.exists.Load() {
		if err = errors.Join(m.conversations.Ensure(ctx), m.claims[taskID].Ensure(ctx)); err == nil {
			m.exists.Store(true)
		}
	}
	return err
}

// thread is one thread's part of the memory, for one remote.
type thread struct {
	*memory
	key, host string
	self      *remotev1.Claim
}

func (m *memory) thread(req *toolv1.CallRequest, r *remote) thread {
	self := &remotev1.Claim{Principal: req.GetCaller().GetPrincipal(), ThreadKey: req.GetOrigin().GetThreadKey(), Thread: req.GetOrigin().GetThread()}
	return thread{
		memory: m, self: self, host: strings.ToLower(r.base.Hostname()) + ":" + cmp.Or(r.base.Port(), "443"),
		key: conversationPrefix + digest.Of(self.GetThreadKey()) + "." + digest.Of(self.GetPrincipal(), r.agent, r.Name, r.base.String()),
	}
}

func (t thread) conversation(ctx context.Context) (*remotev1.Conversation, error) {
	if err := t.ensure(ctx); err != nil {
		return nil, err
	}
	row, err := t.conversations.Get(ctx, t.key)
	return row.Value, err
}

func (t thread) advance(ctx context.Context, to *remotev1.Conversation) error {
	return change(ctx, t.conversations, t.key, func(*remotev1.Conversation) *remotev1.Conversation { return to })
}

func (t thread) claimKey(kind idKind, id string) string {
	return string(kind) + "." + digest.Of(t.host, id)
}

// claim is nil for an id that no thread was given.
func (t thread) claim(ctx context.Context, kind idKind, id string) (*remotev1.Claim, error) {
	if err := t.ensure(ctx); err != nil || id == "" {
		return nil, err
	}
	row, err := t.claims[kind].Get(ctx, t.claimKey(kind, id))
	return row.Value, err
}

func (t thread) owns(claim *remotev1.Claim) bool {
	return claim.GetPrincipal() == t.self.GetPrincipal() && claim.GetThreadKey() == t.self.GetThreadKey()
}

// stakeContext claims a context, unless another thread has.
func (t thread) stakeContext(ctx context.Context, id string) error {
	if id == "" {
		return nil
	}
	return change(ctx, t.claims[contextID], t.claimKey(contextID, id), func(old *remotev1.Claim) *remotev1.Claim { return cmp.Or(old, t.self) })
}

// stakeTask does the same for a task, and notes what an answer to it will need.
// A fresh task is this thread's in any case: a remote that restarts may reuse ids.
func (t thread) stakeTask(ctx context.Context, task *peer.Task, fresh bool) error {
	if task.ID == "" {
		return nil
	}
	return change(ctx, t.claims[taskID], t.claimKey(taskID, task.ID), func(old *remotev1.Claim) *remotev1.Claim {
		if fresh || old == nil {
			old = t.self
		}
		next := proto.CloneOf(old)
		next.ContextId, next.Question = task.ContextID, cmp.Or(task.Question, old.GetQuestion())
		return next
	})
}

// change spares the disk a write that would change nothing.
func change[T any, M bus.Message[T]](ctx context.Context, table *bus.Table[T, M], key string, next func(M) M) error {
	_, err := table.Update(ctx, key, func(old M) (M, error) {
		if value := next(old); !proto.Equal(value, old) {
			return value, nil
		}
		return nil, errUnchanged
	})
	if errors.Is(err, errUnchanged) {
		return nil
	}
	return err
}

// remember stores a task's ids. A message moves the thread's conversation to its
// task. With none sent, a look at the task only opens or closes its question.
func (c *call) remember(ctx context.Context, task *peer.Task, sent *peer.Message) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveWithin)
	defer cancel()
	t, now := c.thread, &remotev1.Conversation{ContextId: task.ContextID}
	if sent != nil {
		now.ContextId = cmp.Or(task.ContextID, sent.ContextID)
	}
	asks := task.State == peer.InputRequired && task.Settled()
	if asks {
		now.TaskId = task.ID
	}
	c.logUnsaved(errors.Join(
		t.ensure(ctx),
		t.stakeTask(ctx, task, sent != nil && sent.TaskID == ""),
		t.stakeContext(ctx, now.GetContextId()),
		change(ctx, t.conversations, t.key, func(old *remotev1.Conversation) *remotev1.Conversation {
			if sent != nil || old.GetTaskId() == task.ID || asks && c.mayFollow(ctx, task.ContextID) {
				return now
			}
			return old
		}),
	))
}

// mayFollow reports whether the thread's later messages may go to a context.
func (c *call) mayFollow(ctx context.Context, id string) bool {
	claim, err := c.thread.claim(ctx, contextID, id)
	return err == nil && c.thread.owns(claim)
}

// logUnsaved keeps a failure to remember from costing the model a reply that has come.
func (c *call) logUnsaved(err error) {
	if err != nil {
		c.deps.Log.Warn("a remote conversation's ids were not saved", "agent", c.remote.agent, "remote", c.remote.Name, "error", err)
	}
}
