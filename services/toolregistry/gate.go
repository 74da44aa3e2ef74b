package toolregistry

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/config"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/pkg/telemetry"
	"github.com/parley-agents/parley/pkg/toolresult"
)

// A call waits for a server that has been starting for less than this.
const startPatience = 2 * time.Minute

// gate decides every call.
type gate struct {
	registryv1.UnimplementedRegistryServiceServer
	config    *config.Live
	bus       *bus.Conn
	audit     *auditlog.Writer
	telemetry *telemetry.Recorder
	auth      authv1.AuthServiceClient
	providers providers
	catalogs  *catalogs
	rules     *rules
	records   *records
	flights   *flights
	claims    *bus.Table[registryv1.Claim, *registryv1.Claim]
	tickets   *bus.Table[registryv1.Ticket, *registryv1.Ticket]
	// restored is the last revision of the records that came from a backup.
	restored uint64
}

func newGate(deps service.Deps, providers providers) *gate {
	pins := &pins{table: bus.NewTable[registryv1.Pins](deps.Bus, "pins"), audit: deps.Audit}
	return &gate{
		config: deps.Config, bus: deps.Bus, audit: deps.Audit, telemetry: deps.Telemetry, providers: providers,
		auth:     authv1.NewAuthServiceClient(deps.RPC.Conn(rpc.Auth)),
		catalogs: newCatalogs(providers, pins, deps.Config, deps.Log),
		rules:    &rules{table: bus.NewTable[registryv1.Rule](deps.Bus, "rules")},
		records: &records{
			table: bus.NewTable[registryv1.Record](deps.Bus, bus.CallsTable), bus: deps.Bus, audit: deps.Audit, config: deps.Config,
			vault: vaultv1.NewVaultServiceClient(deps.RPC.Conn(rpc.Vault)),
		},
		flights: newFlights(deps.Bus),
		claims:  bus.NewTable[registryv1.Claim](deps.Bus, "claims"),
		tickets: newTickets(deps.Bus),
	}
}

// refusal is the gate's no. It reaches the caller as the call's result.
type refusal struct {
	reason string
	// missing means that the caller reaches no such tool.
	missing bool
}

func (r refusal) Error() string { return r.reason }

func (r refusal) result() *toolv1.Result {
	return toolresult.Errorf("The call was not made: %s.", r.reason)
}

func (g *gate) Call(req *registryv1.CallRequest, stream registryv1.RegistryService_CallServer) error {
	ctx, out := stream.Context(), answers{stream}
	if rpc.Peer(ctx) == rpc.Gateway && caller.IsOutside(req.GetCaller()) {
		return g.relay(ctx, req, out)
	}
	if req.GetRelay() != nil {
		return status.Error(codes.InvalidArgument, "only an outside caller's own call is a relay")
	}
	if fromTurn := rpc.Peer(ctx) == rpc.Runtime; fromTurn != (req.GetId() != "") || fromTurn != (req.GetOrigin().GetAgent() != "") {
		return status.Error(codes.InvalidArgument, "a turn's call has an id and an agent, and a person's own call has neither")
	}
	if req.GetAgain() {
		row, err := g.records.table.Get(ctx, req.GetId())
		if err != nil {
			return err
		}
		if row.Value != nil {
			return g.advance(ctx, row, out)
		}
	}
	call, err := newCall(req)
	if err != nil {
		err = refusal{reason: err.Error()}
	} else {
		err = g.admit(ctx, call, req.GetRestored(), out)
	}
	if no, ok := errors.AsType[refusal](err); ok {
		g.noteRefusal(call, no)
		return out.result(no.result())
	}
	return err
}

func (g *gate) noteRefusal(call *registryv1.Record, no refusal) {
	record := trail("tool.refused", call)
	record.Arguments, record.Detail = call.GetArguments(), no.reason
	g.audit.Note(record)
}

// admit takes a call that the gate has no record of.
func (g *gate) admit(ctx context.Context, call *registryv1.Record, restored bool, out answers) error {
	if call.GetName() == searchToolName {
		return g.search(ctx, call, out)
	}
	t, ask, err := g.check(ctx, call)
	if err != nil {
		return err
	}
	t.describe(call)
	var row recordRow
	switch {
	case ask:
		row, err = g.records.put(ctx, recordRow{}, g.records.awaiting(call, waiting))
	case t.reads() || call.GetId() == "":
		return g.runUnrecorded(ctx, call, out)
	case restored:
		row, err = g.doubt(ctx, recordRow{}, call)
	default:
		row, err = g.runRecorded(ctx, recordRow{}, call, out)
	}
	if err != nil {
		return err
	}
	return g.advance(ctx, row, out)
}

// check is the one judgement of reach and policy. It is made when a call
// arrives, and again when one that had to wait starts.
func (g *gate) check(ctx context.Context, call *registryv1.Record) (t *tool, ask bool, err error) {
	if t, err = g.find(ctx, call); err != nil {
		return nil, false, err
	}
	if call.GetId() == "" && call.GetRelay() == nil {
		if !caller.IsAdmin(call.GetCaller()) {
			return nil, false, refusal{reason: "only an administrator calls tools directly"}
		}
		return t, false, nil
	}
	if err := g.requireAdmin(ctx, call, t); err != nil {
		return nil, false, err
	}
	p, ok := policyOf(g.config.Current(), call)
	if !ok || !p.reaches(t) {
		return nil, false, noSuchTool(call)
	}
	if t.library != nil {
		call.Relay.Servers = p.servers
	}
	switch asks := p.asks(t); {
	case asks == askNever || call.GetApprovedBy() != "":
		return t, false, nil
	case asks == askAlways || t.schemaChanged:
		return t, true, nil
	}
	rule, err := g.rules.covering(ctx, call, t)
	if rule != nil {
		call.ApprovedBy = byRule + rule.GetId()
	}
	return t, rule == nil, err
}

// noSuchTool reads the same whether the tool is missing or out of reach.
func noSuchTool(call *registryv1.Record) error {
	return refusal{reason: fmt.Sprintf("no tool named %.100q is available", call.GetName()), missing: true}
}

// find looks a tool up by its identity once that is known, and by name until then.
func (g *gate) find(ctx context.Context, call *registryv1.Record) (*tool, error) {
	if relay := call.GetRelay(); relay != nil && relay.GetMethod() != methodCall {
		return libraryTool(call)
	}
	pick := func(c *catalog) *tool {
		if call.GetRef() != nil {
			return c.byRef[keyOf(call.GetRef())]
		}
		return c.byName[call.GetName()]
	}
	project := call.GetOrigin().GetProject()
	cat, err := g.catalogs.current(ctx, project)
	if err == nil && pick(cat) == nil {
		_, err = g.catalogs.fresh(ctx, project)
	}
	if err == nil && pick(cat) == nil {
		cat, err = g.catalogs.await(ctx, project, func(c *catalog) (until time.Time) {
			if pick(c) == nil && c.awaits(call.GetName()) {
				_, until = c.startingServers(startPatience)
			}
			return until
		})
	}
	if err != nil {
		return nil, err
	}
	if t := pick(cat); t != nil {
		return t, nil
	}
	return nil, noSuchTool(call)
}

// search answers search_tools from the tools that the caller reaches.
func (g *gate) search(ctx context.Context, call *registryv1.Record, out answers) error {
	cat, err := g.catalogs.current(ctx, call.GetOrigin().GetProject())
	if err != nil {
		return err
	}
	cfg, agent := g.config.Current(), call.GetOrigin().GetAgent()
	if agent == "" {
		agent = config.DefaultAgent
	}
	p, ok := policyFor(cfg, call.GetCaller(), agent)
	if !ok {
		return noSuchTool(call)
	}
	if err := g.auditCall(ctx, call); err != nil {
		return err
	}
	result := cat.view(cfg.Revision, p).search().answer(call.GetArguments())
	g.audit.Note(resultTrail(call, result))
	return out.result(result)
}

// auditCall comes before every call. After an error the call is not made.
func (g *gate) auditCall(ctx context.Context, call *registryv1.Record) error {
	record := trail("tool.call", call)
	if record.Arguments = g.records.auditable(ctx, call); call.GetApprovedBy() != "" {
		record.Detail = "approved by " + call.GetApprovedBy()
	}
	if responses := call.GetRelay().GetResponses(); len(responses) > 0 {
		record.Detail = strings.TrimPrefix(record.Detail+"; with the input "+string(responses), "; ")
	}
	return g.audit.Write(ctx, record)
}
