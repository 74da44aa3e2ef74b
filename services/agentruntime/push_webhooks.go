package agentruntime

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/egress"
	taskv1 "github.com/parley-agents/parley/pkg/gen/parley/task/v1"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
)

const (
	webhooksTable   = "webhooks"
	webhooksPerTask = 5
	// A webhook is forgotten this long after it was last set or told.
	webhookLife = 90 * 24 * time.Hour
)

// webhooks stores where tasks' changes are posted. A task has a fixed number of
// slots, each a key of the table, so no race gives it more.
type webhooks struct {
	config *config.Live
	table  *bus.Table[taskv1.StoredWebhook, *taskv1.StoredWebhook]
	seal   *webhookSeal
	guard  *egress.Guard
}

// slot is one of a task's places for a webhook. Its hook is nil if it is free.
type slot struct {
	bus.Row[taskv1.StoredWebhook]
	hook *taskv1.Webhook
}

func newWebhooks(deps service.Deps) *webhooks {
	table := bus.NewTable[taskv1.StoredWebhook](deps.Bus, webhooksTable)
	table.MaxAge = webhookLife
	return &webhooks{
		config: deps.Config, table: table, guard: egress.New(egress.Network{}),
		seal: &webhookSeal{vault: vaultv1.NewVaultServiceClient(deps.RPC.Conn(rpc.Vault))},
	}
}

func (w *webhooks) slots(ctx context.Context, t *task) ([]slot, error) {
	slots := make([]slot, webhooksPerTask)
	for i := range slots {
		row, err := w.table.Get(ctx, fmt.Sprintf("%s.%d", t.id(), i))
		if slots[i].Row = row; err == nil && row.Value != nil {
			slots[i].hook, err = w.seal.open(ctx, row.Value)
		}
		if err != nil {
			return nil, err
		}
	}
	return slots, nil
}

func slotOf(slots []slot, id string) int {
	return slices.IndexFunc(slots, func(s slot) bool { return s.hook.GetId() == id })
}

// set stores a vetted webhook. The same one again changes nothing, and is not told twice.
func (w *webhooks) set(ctx context.Context, t *task, hook *taskv1.Webhook) error {
	sealed, err := w.seal.seal(ctx, t.id(), hook)
	if err != nil {
		return err
	}
	stored := &taskv1.StoredWebhook{Caller: t.req.GetCaller(), Agent: t.req.GetAgent(), Task: t.id(), Sealed: sealed, Told: taskv1.State_STATE_WORKING}
	return w.change(ctx, t, func(slots []slot) error {
		i := slotOf(slots, hook.GetId())
		if i < 0 {
			i = slotOf(slots, "")
		}
		if i < 0 {
			return status.Errorf(codes.InvalidArgument, "a task has at most %d push configurations; delete one first", webhooksPerTask)
		}
		if proto.Equal(slots[i].hook, hook) {
			return nil
		}
		return w.put(ctx, slots[i].Row, stored)
	})
}

func (w *webhooks) remove(ctx context.Context, t *task, id string) error {
	return w.change(ctx, t, func(slots []slot) error {
		if i := slotOf(slots, id); i >= 0 && id != "" {
			return w.put(ctx, slots[i].Row, nil)
		}
		return nil
	})
}

// change starts over if another writer came first.
func (w *webhooks) change(ctx context.Context, t *task, write func([]slot) error) error {
	for {
		slots, err := w.slots(ctx, t)
		if err == nil {
			err = write(slots)
		}
		if !errors.Is(err, bus.ErrConflict) {
			return err
		}
	}
}

func (w *webhooks) put(ctx context.Context, row bus.Row[taskv1.StoredWebhook], value *taskv1.StoredWebhook) error {
	_, err := w.table.Put(ctx, row.Key, value, row.Revision)
	return err
}
