package toolregistry

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/approval"
	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/bus"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/toolresult"
)

const maxReason = 4000

var errDecided = status.Error(codes.FailedPrecondition, "it no longer waits: it was decided or cancelled, or it expired")

// Decide is reached only by a person who speaks for themselves: see the table in pkg/rpc.
func (in *inbox) Decide(ctx context.Context, req *registryv1.DecideRequest) (*registryv1.DecideResponse, error) {
	row, err := in.get(ctx, req.GetCaller(), req.GetId())
	switch {
	case err != nil:
		return nil, err
	case !needsPerson(row.Value) || hasExpired(row.Value) || req.Attempts != nil && req.GetAttempts() != row.Value.GetAttempts():
		return nil, errDecided
	}
	next, err := decided(row.Value, req)
	if err != nil {
		return nil, err
	}
	if next.GetRelay() != nil && next.GetState() == approved { // it starts only when its caller is there
		next.Expires = in.gate.records.deadline()
	}
	rule, err := in.ruleFor(ctx, row.Value, req)
	if err != nil {
		return nil, err
	}
	if err := in.deps.Audit.Write(ctx, decisionTrail(row.Value, req)); err != nil {
		return nil, err
	}
	// The rule comes first, so that the turn's very next call finds it.
	if err := in.save(ctx, rule, req.GetCaller()); err != nil {
		return nil, err
	}
	if _, err = in.gate.records.swap(ctx, row, withVerdict(next, verdictOf(req))); errors.Is(err, bus.ErrConflict) {
		overtaken := decisionTrail(row.Value, req)
		overtaken.Outcome, overtaken.Detail = "void", "the call had moved on"
		in.deps.Audit.Note(overtaken)
		if err = errDecided; rule != nil {
			err = errors.Join(err, in.forget(ctx, rule.GetId(), req.GetCaller()))
		}
	}
	return &registryv1.DecideResponse{Rule: rule}, err
}

func decisionTrail(call *registryv1.Record, req *registryv1.DecideRequest) auditlog.Record {
	r := auditlog.By(req.GetCaller(), "approval.decided", call.GetName())
	r.Agent, r.Thread, r.Call, r.Detail = call.GetOrigin().GetAgent(), call.GetOrigin().GetThread(), call.GetId(), req.GetReason()
	r.Outcome = approval.OutcomeOf(req.GetDecision())
	return r
}

func verdictOf(req *registryv1.DecideRequest) *registryv1.Verdict {
	return &registryv1.Verdict{
		Outcome:   approval.OutcomeOf(req.GetDecision()),
		Principal: req.GetCaller().GetPrincipal(), Label: req.GetCaller().GetLabel(), Reason: req.GetReason(), Remembered: req.GetRemember() != nil,
	}
}

// decided is the record that follows from a decision.
func decided(call *registryv1.Record, req *registryv1.DecideRequest) (*registryv1.Record, error) {
	if len(req.GetReason()) > maxReason {
		return nil, status.Errorf(codes.InvalidArgument, "a reason has at most %d bytes; shorten it", maxReason)
	}
	reason := ""
	if req.GetReason() != "" {
		reason = " They said: " + req.GetReason()
	}
	switch state, decision := call.GetState(), req.GetDecision(); {
	case state == waiting && decision == registryv1.Decision_DECISION_APPROVE,
		state == unknown && decision == registryv1.Decision_DECISION_RETRY:
		next := moved(call, approved)
		next.ApprovedBy, next.Question, next.Answer = req.GetCaller().GetPrincipal(), nil, nil
		return next, nil
	case state == waiting && decision == registryv1.Decision_DECISION_REJECT:
		return finished(call, toolresult.Errorf("A person refused this call, so it was not made.%s", reason)), nil
	case state == unknown && decision == registryv1.Decision_DECISION_DONE:
		return finished(call, toolresult.Text("The call's result was lost, but a person confirmed that it took effect."+reason)), nil
	case state == unknown && decision == registryv1.Decision_DECISION_FAILED:
		return finished(call, toolresult.Errorf("The call's outcome was unknown, and a person marked it as failed.%s", reason)), nil
	case state == asked && decision == registryv1.Decision_DECISION_REJECT:
		return answered(call, `{"action":"decline"}`), nil
	case state == asked && decision == registryv1.Decision_DECISION_ANSWER:
		content, err := checkArguments(req.GetAnswer())
		if err != nil {
			return nil, status.Error(codes.InvalidArgument, "the answer must be a JSON object with the fields that the question asks for")
		}
		return answered(call, fmt.Sprintf(`{"action":"accept","content":%s}`, content)), nil
	}
	return nil, status.Errorf(codes.FailedPrecondition, map[registryv1.State]string{
		waiting: "this call waits for approval: `parley approvals approve %s` or `reject`",
		asked:   "this call asks a question: `parley approvals answer %s 'JSON'` or `reject`",
		unknown: "this call's outcome is unknown: `parley approvals settle %s` with --retry, --done or --failed",
	}[call.GetState()], call.GetId())
}

func answered(call *registryv1.Record, response string) *registryv1.Record {
	next := moved(call, approved)
	next.Answer = &toolv1.Answer{Response: []byte(response), State: call.GetQuestion().GetState()}
	return next
}
