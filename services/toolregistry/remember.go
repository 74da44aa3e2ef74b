package toolregistry

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/approval"
	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/caller"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	"github.com/parley-agents/parley/pkg/shellcmd"
)

const ruleIDLength = 12

// ruleFor is the rule that a decision asks to save, if any.
func (in *inbox) ruleFor(ctx context.Context, call *registryv1.Record, req *registryv1.DecideRequest) (*registryv1.Rule, error) {
	remember := req.GetRemember()
	if remember == nil {
		return nil, nil
	}
	switch who := req.GetCaller(); {
	case req.GetDecision() != registryv1.Decision_DECISION_APPROVE:
		return nil, status.Error(codes.InvalidArgument, "only an approval can be remembered")
	case !approval.Rememberable(call):
		return nil, status.Errorf(codes.FailedPrecondition, "%s changes Parley itself, so it always asks; approve it once", call.GetName())
	case !approval.MayRemember(who, call):
		return nil, status.Error(codes.PermissionDenied, "only an administrator saves a rule for other callers; approve it once")
	}
	p, ok := policyOf(in.deps.Config.Current(), call)
	if t, err := in.gate.find(ctx, call); err == nil && ok && p.asks(t) == askAlways {
		return nil, status.Errorf(codes.FailedPrecondition,
			`%s says approval: "always" for %s, which no saved rule overrides; approve it once, or change the file`, p.file(), t.name)
	}
	rule := &registryv1.Rule{
		Id: strings.ToLower(rand.Text()[:ruleIDLength]), Agent: call.GetOrigin().GetAgent(), Audience: approval.Audience(req.GetCaller(), call),
		Ref: proto.CloneOf(call.GetRef()), Name: call.GetName(), Created: timestamppb.Now(), CreatedBy: req.GetCaller().GetPrincipal(),
	}
	if rule.GetAudience() == call.GetCaller().GetPrincipal() {
		rule.AudienceLabel = call.GetCaller().GetLabel()
	}
	if err := narrow(rule, call, remember); err != nil {
		return nil, err
	}
	return rule, nil
}

func narrow(rule *registryv1.Rule, call *registryv1.Record, remember *registryv1.Remember) error {
	if remember.GetThisThread() {
		if call.GetRelay() != nil {
			return status.Error(codes.InvalidArgument, "a re-published call belongs to no thread")
		}
		rule.ThreadKey, rule.Thread = call.GetOrigin().GetThreadKey(), call.GetOrigin().GetThread()
	}
	if remember.GetTtl() != nil {
		rule.Expires = timestamppb.New(time.Now().Add(remember.GetTtl().AsDuration()))
	}
	if remember.GetWholeServer() {
		if rule.Ref.GetServer() == "" {
			return status.Errorf(codes.InvalidArgument, "%s is built in, and belongs to no server", call.GetName())
		}
		rule.Ref.Tool = ""
		rule.Name = plainName(rule.Ref) + "*"
	}
	args := parseArguments(call.GetArguments())
	rule.Arguments = map[string][]byte{}
	for _, name := range remember.GetArguments() {
		if rule.Arguments[name] = args.value(name); rule.Arguments[name] == nil {
			return status.Errorf(codes.InvalidArgument, "this call has no argument %q", name)
		}
	}
	if remember.GetSameHost() {
		if rule.Host = args.host(); rule.Host == "" {
			return status.Error(codes.InvalidArgument, `this call has no "url" argument with a host`)
		}
	}
	if prefix := remember.GetCommandPrefix(); prefix != "" {
		commands, plain := shellcmd.Plain(prefix)
		if !plain || len(commands) != 1 || !shellcmd.AllStartWith(args.text("command"), commands[0]) {
			return status.Errorf(codes.InvalidArgument, "a prefix is plain words that every command in this call's \"command\" starts with, and %q is not", prefix)
		}
		rule.CommandPrefix = commands[0]
	}
	return nil
}

func (in *inbox) save(ctx context.Context, rule *registryv1.Rule, who *callerv1.Caller) error {
	if rule == nil {
		return nil
	}
	if err := in.auditRule(ctx, "rule.saved", rule, who); err != nil {
		return err
	}
	_, err := in.gate.rules.table.Put(ctx, ruleKey(rule.GetAgent(), rule.GetId()), rule, 0)
	return err
}

func (in *inbox) auditRule(ctx context.Context, action string, rule *registryv1.Rule, who *callerv1.Caller) error {
	record := auditlog.By(who, action, rule.GetId())
	record.Agent, record.Detail = rule.GetAgent(), protojson.MarshalOptions{UseProtoNames: true}.Format(rule)
	return in.deps.Audit.Write(ctx, record)
}

func (in *inbox) ListRules(ctx context.Context, req *registryv1.ListRulesRequest) (*registryv1.ListRulesResponse, error) {
	resp := &registryv1.ListRulesResponse{}
	for row, err := range in.gate.rules.table.All(ctx, ">") {
		if err != nil {
			return nil, err
		}
		if !hasLapsed(row.Value) && holds(req.GetCaller(), row.Value) {
			resp.Rules = append(resp.Rules, row.Value)
		}
	}
	return resp, nil
}

// holds reports whether who may see and forget a rule.
func holds(who *callerv1.Caller, rule *registryv1.Rule) bool {
	return caller.IsAdmin(who) || rule.GetAudience() == who.GetPrincipal()
}

func (in *inbox) ForgetRule(ctx context.Context, req *registryv1.ForgetRuleRequest) (*registryv1.ForgetRuleResponse, error) {
	return &registryv1.ForgetRuleResponse{}, in.forget(ctx, req.GetId(), req.GetCaller())
}

func (in *inbox) forget(ctx context.Context, id string, who *callerv1.Caller) error {
	for row, err := range in.gate.rules.table.All(ctx, ">") {
		if err != nil {
			return err
		}
		if row.Value.GetId() != id || !holds(who, row.Value) {
			continue
		}
		if err = in.auditRule(ctx, "rule.forgotten", row.Value, who); err == nil {
			_, err = in.gate.rules.table.Put(ctx, row.Key, nil, row.Revision)
		}
		return err
	}
	return status.Errorf(codes.NotFound, "there is no rule %.50q; `parley approvals rules` shows them", id)
}
