package chaos

import (
	"context"
	"sync/atomic"
	"time"

	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
)

const (
	lookEvery = 50 * time.Millisecond
	// Nobody can tell that a call did not happen while it is still on its way
	// from a process that was killed a moment ago.
	settleAfter = 500 * time.Millisecond
	// A request that is stuck at a frozen replica is made again.
	askAgainAfter = 2 * time.Second
)

// person approves every call, and settles an unknown outcome by looking at the tool.
type person struct {
	client *client
	ledger *ledger
	traps  *traps
	// noticed is when each attempt was first listed as unknown.
	noticed       map[attempt]time.Time
	done, retried atomic.Int64
	// careless makes the person retry without looking.
	careless atomic.Bool
	away     atomic.Bool
}

type attempt struct {
	call   string
	number uint32
}

func confirmation(id string) string { return "I saw " + id + " happen." }

// attend ignores errors, since whatever still waits is listed again.
func (p *person) attend(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(lookEvery) {
		look, cancel := context.WithTimeout(ctx, askAgainAfter)
		calls, _ := p.client.waiting(look)
		for _, call := range calls {
			switch {
			case p.away.Load():
			case call.GetState() == registryv1.State_STATE_WAITING:
				p.approve(look, call)
			default:
				p.settle(look, call)
			}
		}
		cancel()
	}
}

func (p *person) approve(ctx context.Context, call *registryv1.Record) {
	p.ledger.note(opOf(call.GetArguments()), func(t *tally) { t.approved = true })
	if p.decide(ctx, call, registryv1.Decision_DECISION_APPROVE, "") {
		p.traps.reach(approvalGiven)
	}
}

func (p *person) settle(ctx context.Context, call *registryv1.Record) {
	key, id := attempt{call.GetId(), call.GetAttempts()}, opOf(call.GetArguments())
	if p.noticed[key].IsZero() {
		p.noticed[key] = time.Now()
	}
	switch seen := p.ledger.all()[id]; {
	case seen.running > 0 || time.Since(p.noticed[key]) < settleAfter:
	case seen.committed > 0 && !p.careless.Load():
		if p.decide(ctx, call, registryv1.Decision_DECISION_DONE, confirmation(id)) {
			p.done.Add(1)
		}
	default:
		if call.GetName() != talk {
			p.ledger.note(id, func(t *tally) { t.retries = max(t.retries, int(key.number)) })
		}
		if p.decide(ctx, call, registryv1.Decision_DECISION_RETRY, "") {
			p.retried.Add(1)
		}
	}
}

func (p *person) decide(ctx context.Context, call *registryv1.Record, decision registryv1.Decision, reason string) bool {
	_, err := p.client.approvals.Decide(ctx, &registryv1.DecideRequest{Id: call.GetId(), Decision: decision, Reason: reason})
	return err == nil
}

// settled counts the unknown outcomes that the person has decided.
func (p *person) settled() int64 { return p.done.Load() + p.retried.Load() }
