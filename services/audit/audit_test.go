package audit_test

import (
	"context"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/caller"
	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/service"
	"github.com/parley-agents/parley/pkg/service/servicetest"
	"github.com/parley-agents/parley/services/audit"
)

func filterBy(action string) *auditv1.Filter { return &auditv1.Filter{Action: action} }

func TestListFiltersAndKeepsTheNewest(t *testing.T) {
	r := start(t, home.Dir(t.TempDir()))
	r.write(
		auditlog.Record{Action: "tool.call", Target: "a", Agent: "x", Principal: "p", Thread: "t"},
		auditlog.Record{Action: "tool.result", Target: "b", Agent: "y", Principal: "x"},
	)
	middle := timestamppb.Now()
	r.Deps[rpc.Registry].Audit.Note(auditlog.Record{Action: "vault.read", Target: "c", Agent: "x"})
	r.write(auditlog.Record{Action: "tool.call", Target: "d", Principal: "p", Arguments: []byte(`{"n":9007199254740993}`)})
	for _, c := range []struct {
		filter *auditv1.Filter
		limit  uint32
		want   string
	}{
		{filterBy("tool"), 9, "[a b d]"}, {filterBy("tool"), 2, "[b d]"}, {filterBy("tool.call"), 9, "[a d]"}, {filterBy("too"), 9, "[]"},
		{&auditv1.Filter{Agent: "x"}, 9, "[a c]"}, {&auditv1.Filter{Agent: "x", Principal: "p"}, 9, "[a]"},
		{&auditv1.Filter{Thread: "t"}, 9, "[a]"}, {&auditv1.Filter{Target: "c"}, 9, "[c]"}, {&auditv1.Filter{Action: "tool", Since: middle}, 9, "[d]"},
	} {
		if got := targets(r.list(c.filter, c.limit)); got != c.want {
			t.Errorf("%v, limit %d: %s, want %s", c.filter, c.limit, got, c.want)
		}
	}
	if got := r.list(filterBy("tool"), 1)[0]; !strings.Contains(got, "9007199254740993") {
		t.Errorf("record: %s", got)
	}
}

func TestListExportAndTailAgree(t *testing.T) {
	const records = 700
	r := start(t, home.Dir(t.TempDir()))
	r.call("0")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	tail := must(r.client.Tail(ctx, &auditv1.TailRequest{Caller: caller.Owner(), Filter: filterBy("tool"), Limit: records}))
	for i := 1; i < records; i++ {
		r.call(strconv.Itoa(i))
	}
	var tailed []string
	for len(tailed) < records {
		for _, record := range must(tail.Recv()).GetRecords() {
			tailed = append(tailed, string(record))
		}
	}
	exported := drain(r.client.Export(ctx, &auditv1.ExportRequest{Caller: caller.Owner(), Filter: filterBy("tool")}))
	if listed := r.list(filterBy("tool"), 2*records); len(listed) != records || !slices.Equal(listed, exported) || !slices.Equal(listed, tailed) {
		t.Errorf("listed %d, exported %d, tailed %d", len(listed), len(exported), len(tailed))
	}
}

func TestJunkStopsNothingButFailsVerify(t *testing.T) {
	r := start(t, home.Dir(t.TempDir()))
	r.call("before")
	var last uint64
	for _, junk := range []*nats.Msg{
		{}, {Data: []byte("\xff\x00")}, {Data: []byte("[1]\n{\n")}, {Data: []byte(`{"action":7}`)}, {Data: []byte(strings.Repeat("[", 100_000))},
		{Header: nats.Header{"Parley-Number": {"-1"}}},
		{Header: nats.Header{"Nats-Sequence": {"1"}, "Nats-Num-Pending": {"0"}, "Nats-Subject": {"x"}}},
		{Header: nats.Header{"Nats-Sequence": {"x"}, "Nats-Time-Stamp": {"x"}}},
		{Header: nats.Header{"Status": {"404"}}},
		{Header: nats.Header{"Status": {"204"}, "Description": {"EOB"}}},
	} {
		junk.Subject = bus.AuditSubject(rpc.Audit)
		last = must(r.bus.Publish(t.Context(), junk))
		r.list(nil, 1)
	}
	r.call("after")
	if got := targets(r.list(filterBy("tool"), 10)); got != "[before after]" {
		t.Errorf("listed %s", got)
	}
	r.expectProblem(last, "inserted")
}

func TestCheckpointsComeOnlyWithNews(t *testing.T) {
	r := signedTrail(t)
	signed := r.verify().GetCheckpoints()
	r.Stop()
	r = start(t, r.dir)
	if again := r.verify().GetCheckpoints(); signed == 0 || again != signed {
		t.Errorf("%d checkpoints became %d with nothing new", signed, again)
	}
	r.call("news")
	r.Stop()
	after := startWithoutAudit(t, r.dir).Audited("audit.checkpoint")
	if len(after) != int(signed)+1 {
		t.Errorf("%d checkpoints became %d at shutdown", signed, len(after))
	}
}

func TestNewRecordsAreSignedUnasked(t *testing.T) {
	r := signedTrail(t)
	r.call("new")
	want := must(r.bus.Last(t.Context(), bus.AuditStream, bus.AuditSubject(rpc.Registry))).Sequence
	servicetest.Eventually(t, "the head covers the record", func() bool {
		var head struct {
			Sequence uint64 `json:"sequence"`
		}
		must(0, json.Unmarshal(must(os.ReadFile(r.dir.Data("audit", "head.json"))), &head))
		return head.Sequence >= want
	})
}

// replica runs beside the audit service, under its name for all that it calls and writes.
func replica(name string, dir home.Dir, first *service.Deps) service.Spec {
	return service.Named(name, func(d service.Deps) *audit.Service {
		d.Home, d.Audit, d.RPC = dir, first.Audit, calling{d.RPC, first.RPC}
		return audit.New(d)
	})
}

func TestReplicasVerifyWhileRecordsArrive(t *testing.T) {
	dir := home.Dir(t.TempDir())
	var first service.Deps
	r := startAll(t, dir, service.Named(rpc.Audit, func(d service.Deps) *audit.Service {
		first = d
		return audit.New(d)
	}), replica("same-home", dir, &first), replica("other-home", home.Dir(t.TempDir()), &first))
	var all sync.WaitGroup
	for _, name := range []string{rpc.Audit, "same-home", "other-home"} {
		replica := r
		replica.client = auditv1.NewAuditServiceClient(r.Deps[rpc.Gateway].RPC.Conn(name))
		all.Go(func() {
			for range 10 {
				r.call(name, name)
				if problems := replica.verify().GetProblems(); len(problems) > 0 {
					t.Errorf("%s: %v", name, problems)
				}
			}
			if listed := replica.list(&auditv1.Filter{Target: name}, 100); len(listed) != 20 {
				t.Errorf("%s lists %d", name, len(listed))
			}
		})
	}
	all.Wait()
}

func TestVerifyPassesAfterAFailedPublish(t *testing.T) {
	r := signedTrail(t)
	cfg := must(r.bus.JS.Stream(t.Context(), bus.AuditStream)).CachedInfo().Config
	full := cfg
	full.MaxMsgSize = 1
	must(r.bus.JS.UpdateStream(t.Context(), full))
	writer := r.Deps[rpc.Registry].Audit
	writer.Note(auditlog.Record{Action: "tool.result", Target: "kept"})
	if writer.Write(t.Context(), auditlog.Record{Action: "tool.call", Target: "refused"}) == nil {
		t.Fatal("a record that was not stored was acknowledged")
	}
	must(r.bus.JS.UpdateStream(t.Context(), cfg))
	servicetest.Eventually(t, "the note is stored", func() bool { return targets(r.list(filterBy("tool"), 2)) == "[charlie kept]" })
	r.expectIntact()
}

func TestStreamDeniesDeleteAndPurge(t *testing.T) {
	r := signedTrail(t)
	stream := must(r.bus.JS.Stream(t.Context(), bus.AuditStream))
	if stream.Purge(t.Context()) == nil || stream.DeleteMsg(t.Context(), 1) == nil {
		t.Error("the stream let records go")
	}
}
