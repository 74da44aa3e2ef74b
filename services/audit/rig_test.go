package audit_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"google.golang.org/grpc"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/caller"
	"github.com/parley-agents/parley/pkg/config"
	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/pkg/service/servicetest"
	"github.com/parley-agents/parley/services/audit"
)

type rig struct {
	*servicetest.Stack
	t      *testing.T
	dir    home.Dir
	bus    *bus.Conn
	client auditv1.AuditServiceClient
}

func start(t *testing.T, dir home.Dir) rig {
	return startAll(t, dir, service.Named(rpc.Audit, audit.New))
}

func startWithoutAudit(t *testing.T, dir home.Dir) rig { return startAll(t, dir) }

func startAll(t *testing.T, dir home.Dir, specs ...service.Spec) rig {
	s := servicetest.Start(t, dir, config.Default(), append([]service.Spec{service.Named(rpc.Vault, newKeyKeeper)}, specs...)...)
	gateway := s.Deps[rpc.Gateway]
	return rig{s, t, dir, gateway.Bus, auditv1.NewAuditServiceClient(gateway.RPC.Conn(rpc.Audit))}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (r rig) write(records ...auditlog.Record) {
	for _, record := range records {
		must(0, r.Deps[rpc.Registry].Audit.Write(r.t.Context(), record))
	}
}

// call writes a record of a call of the tool target.
func (r rig) call(targets ...string) {
	for _, target := range targets {
		r.write(auditlog.Record{Action: "tool.call", Target: target})
	}
}

func (r rig) verify() *auditv1.VerifyResponse {
	return must(r.client.Verify(r.t.Context(), &auditv1.VerifyRequest{Caller: caller.Owner()}))
}

func (r rig) expectIntact() {
	r.t.Helper()
	if report := r.verify(); len(report.GetProblems()) > 0 {
		r.t.Fatalf("problems: %v", report.GetProblems())
	}
}

func (r rig) expectProblem(sequence uint64, cause string) {
	r.t.Helper()
	problems := r.verify().GetProblems()
	for _, p := range problems {
		if p.GetFirst() <= sequence && sequence <= p.GetLast() && strings.Contains(p.GetCause(), cause) {
			return
		}
	}
	r.t.Errorf("want %q at %d, got %v", cause, sequence, problems)
}

func (r rig) list(filter *auditv1.Filter, limit uint32) []string {
	return drain(r.client.List(r.t.Context(), &auditv1.ListRequest{Caller: caller.Owner(), Filter: filter, Limit: limit}))
}

func drain[T any](stream grpc.ServerStreamingClient[T], err error) (records []string) {
	for err == nil {
		var resp *T
		resp, err = stream.Recv()
		for _, record := range any(resp).(interface{ GetRecords() [][]byte }).GetRecords() {
			records = append(records, string(record))
		}
	}
	if !errors.Is(err, io.EOF) {
		panic(err)
	}
	return records
}

func targets(records []string) string {
	var all []string
	for _, r := range auditlog.Records([]byte(strings.Join(records, "\n"))) {
		all = append(all, r.Target)
	}
	return fmt.Sprint(all)
}

// calling serves as one node and calls as another.
type calling struct {
	rpc.Node
	as rpc.Node
}

func (c calling) Conn(service string) grpc.ClientConnInterface { return c.as.Conn(service) }
