package agentruntime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/config"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	"github.com/parley-agents/parley/pkg/model"
	"github.com/parley-agents/parley/pkg/pause"
	"github.com/parley-agents/parley/services/agentruntime/journal"
)

const (
	modelAttempts = 6
	firstBackoff  = 500 * time.Millisecond
	// A provider that asks for a longer pause is not waited for.
	longestPause = 5 * time.Minute
	cutOffNote   = "\n\n[The reply was cut off at the model's output limit.]"
)

// think asks the model what to do next, and stores its answer.
func (w *worker) think(ctx, work context.Context, cfg *config.Config, agent *config.Agent) error {
	if err := w.checkLimits(work, agent.Limits); err != nil {
		return err
	}
	setup, endpoint, err := w.endpoint(work, cfg)
	if err != nil {
		return err
	}
	if w.nearlyFull(setup, endpoint) {
		return w.compact(ctx, work, endpoint, agent.Limits)
	}
	request := model.Request{
		Endpoint: endpoint, Prompt: setup.prompt, Messages: w.thread.History.Messages, Memo: &w.thread.History.Memo, Reasoning: agent.Reasoning,
		OnText: func(text string) { w.tell(&threadv1.Live{Kind: &threadv1.Live_Text{Text: text}}) },
	}
	began := timestamppb.Now()
	reply, err := w.generate(work, agent.Limits, request)
	if failure, ok := errors.AsType[*model.Error](err); ok && !failure.Retryable && !failure.ContextExceeded {
		if plain, changed := w.thread.History.WithoutImages(); changed {
			request.Messages = plain
			reply, err = w.generate(work, agent.Limits, request)
		}
	}
	if exceedsContext(err) && w.thread.History.Compactable() > 0 {
		return w.compact(ctx, work, endpoint, agent.Limits)
	} else if err != nil {
		return err
	}
	if w.turn.Steps == 0 && reply.Message.GetText() == "" && len(reply.Message.GetCalls()) == 0 && !reply.Truncated {
		return errors.New("the model's reply was empty; ask again")
	}
	w.record(&threadv1.Event{Began: began, Kind: &threadv1.Event_Output{Output: &threadv1.Output{Message: reply.Message, Usage: reply.Usage}}})
	if len(reply.Message.GetCalls()) > 0 {
		w.fresh = true
		return w.commit(ctx)
	}
	text := reply.Message.GetText()
	if reply.Truncated {
		text += cutOffNote
	}
	return w.end(ctx, threadv1.Outcome_OUTCOME_DONE, text)
}

func (w *worker) endpoint(ctx context.Context, cfg *config.Config) (*setup, model.Endpoint, error) {
	setup, err := w.setups.load(ctx, w.turn.Setup)
	if err != nil {
		return nil, model.Endpoint{}, err
	}
	endpoint, err := model.Resolve(ctx, cfg.Deployment.Models, setup.model, w.secrets)
	if endpoint.ContextTokens == 0 {
		endpoint.ContextTokens = usualContextTokens
	}
	return setup, endpoint, err
}

func (w *worker) checkLimits(ctx context.Context, limits config.Limits) error {
	switch {
	case limits.Steps > 0 && w.turn.Steps >= limits.Steps:
		return fmt.Errorf("the turn took %d steps without an answer (limits.steps)", w.turn.Steps)
	case limits.RepeatedFailures > 0 && w.turn.Repeats >= limits.RepeatedFailures:
		return fmt.Errorf("the model made the same failing call %d times (limits.repeated_failures)", w.turn.Repeats)
	}
	return w.budgets.check(ctx, w.turn.Request, limits)
}

// spent is what a reply cost, by estimate if the provider does not say.
func (w *worker) spent(reply model.Reply) int64 {
	counted := reply.Usage.GetInputTokens() + reply.Usage.GetOutputTokens()
	return cmp.Or(counted, int64(w.thread.History.Tokens(0)+proto.Size(reply.Message)/journal.BytesPerToken))
}

func exceedsContext(err error) bool {
	failure, ok := errors.AsType[*model.Error](err)
	return ok && failure.ContextExceeded
}

// generate calls the model until it answers or is not worth calling again, and
// charges what it used.
func (w *worker) generate(ctx context.Context, limits config.Limits, req model.Request) (model.Reply, error) {
	for attempt := 1; ; attempt++ {
		reply, err := w.askModel(ctx, req)
		if err == nil {
			if err := w.budgets.charge(ctx, w.turn.Request, limits, w.spent(reply)); err != nil {
				w.log.Warn("tokens were not counted against their budget", "agent", w.turn.Request.GetAgent(), "error", err)
			}
			return reply, nil
		}
		failure, ok := errors.AsType[*model.Error](err)
		if !ok || !failure.Retryable || attempt == modelAttempts || failure.RetryAfter > longestPause {
			return reply, err
		}
		w.tellRetry(err)
		backoff := firstBackoff << (attempt - 1)
		if err := pause.For(ctx, max(failure.RetryAfter, backoff/2+rand.N(backoff/2))); err != nil {
			return reply, err
		}
	}
}

func (w *worker) askModel(ctx context.Context, req model.Request) (model.Reply, error) {
	req.OnText = w.withRecap(req.OnText)
	ctx, op := w.telemetry.Model(ctx, req.Endpoint.Name)
	reply, err := w.models.Generate(ctx, req)
	if op.Used(reply.Usage); err != nil {
		op.End("error", true)
	} else {
		op.End("ok", false)
	}
	return reply, err
}
