package audit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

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

const moment = 100 * time.Millisecond

func (r rig) keep(span time.Duration) {
	cfg := config.Default()
	cfg.Deployment.Retention.AuditDays = span.Hours() / 24
	r.Configure(cfg)
}

func (r rig) stream() *jetstream.StreamInfo {
	return must(r.bus.JS.Stream(r.t.Context(), bus.AuditStream)).CachedInfo()
}

func (r rig) awaitExpiry() {
	r.keep(moment)
	servicetest.Eventually(r.t, "the old calls are gone, and the rest verifies", func() bool {
		return len(r.list(filterBy("tool"), 1)) == 0 && len(r.verify().GetProblems()) == 0
	})
}

// expiredTrail has lost alpha, bravo and charlie to retention, which is now off.
func expiredTrail(t *testing.T) rig {
	r := signedTrail(t)
	servicetest.Eventually(t, "retention has left a sound trail", func() bool {
		r.awaitExpiry()
		r.keep(0)
		r.Stop() // no sweep is under way after this
		r = start(t, r.dir)
		return len(r.verify().GetProblems()) == 0
	})
	return r
}

func TestRetentionRemovesOnlyWhatIsOld(t *testing.T) {
	t.Parallel()
	r := expiredTrail(t)
	r.keep(time.Hour)
	r.call("young")
	r.expectIntact()
	exported := drain(r.client.Export(t.Context(), &auditv1.ExportRequest{Caller: caller.Owner(), Filter: filterBy("tool")}))
	if got := targets(exported) + targets(r.list(filterBy("tool"), 9)); got != "[young][young]" {
		t.Errorf("exported and listed: %s", got)
	}
	if expired, info := r.verify().GetExpired(), r.stream(); expired < 3 || info.Config.MaxAge != 0 {
		t.Errorf("released up to %d, and NATS is left with an age limit of %s", expired, info.Config.MaxAge)
	}
}

func TestNothingExpiresWhileParleyIsOff(t *testing.T) {
	t.Parallel()
	r := expiredTrail(t)
	r.call("last words")
	r.Stop()
	off := startWithoutAudit(t, r.dir)
	off.keep(moment)
	time.Sleep(2 * moment) // the record grows older than the retention
	if len(off.Audited("tool.call")) != 1 {
		t.Error("a record went without having been released")
	}
	off.keep(0)
	off.Stop()
	r = start(t, r.dir)
	r.expectIntact()
	r.awaitExpiry()
}

func TestOtherLossesShowAfterRetention(t *testing.T) {
	t.Parallel()
	t.Run("start", func(t *testing.T) {
		t.Parallel()
		r := expiredTrail(t)
		r.call("delta")
		floor, cfg := r.verify().GetExpired(), r.stream().Config
		for _, cfg.MaxMsgs = range []int64{1, -1} {
			must(r.bus.JS.UpdateStream(t.Context(), cfg))
		}
		r.keep(time.Hour)
		r.expectProblem(floor+1, "removed")
	})
	for name, c := range map[string]struct {
		edit  func([]byte, int, int) []byte
		cause string
	}{
		"middle": {slices.Delete[[]byte], "removed"},
		"end":    {func(block []byte, from, _ int) []byte { return block[:from] }, "cut off"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := expiredTrail(t)
			r.call("delta", "echo")
			sequence := must(r.bus.Last(t.Context(), bus.AuditStream, bus.AuditSubject(rpc.Registry))).Sequence
			r.call("foxtrot")
			r.expectIntact()
			r.editBlock("echo", true, c.edit).expectProblem(sequence, c.cause)
		})
	}
}

func TestACheckpointIsNoExpiry(t *testing.T) {
	r := signedTrail(t)
	forged := r.Audited("audit.checkpoint")[0]
	forged.Action = "audit.expire"
	must(0, r.Deps[rpc.Audit].Audit.Write(t.Context(), forged))
	report := r.verify()
	if problems := report.GetProblems(); report.GetExpired() != 0 || len(problems) != 1 || !strings.Contains(problems[0].GetCause(), "an expiry that is") {
		t.Errorf("report: %v", report)
	}
}

func TestDamageIsNamedWhenItExpires(t *testing.T) {
	t.Parallel()
	r := signedTrail(t).editBlock("bravo", false, alterAndRepair)
	r.call("later")
	r.expectProblem(2, "altered")
	seen := must(r.client.Tail(t.Context(), &auditv1.TailRequest{Caller: caller.Owner(), Filter: filterBy("audit.expire"), Limit: 1}))
	r.keep(moment)
	if record := auditlog.Decode(must(seen.Recv()).GetRecords()[0]); record.Outcome != "damaged" || !strings.Contains(record.Detail, "sequence 2 was altered") {
		t.Errorf("the expiry: %+v", record)
	}
}

func TestReplicasShareRetention(t *testing.T) {
	t.Parallel()
	var first service.Deps
	r := startAll(t, home.Dir(t.TempDir()), service.Named(rpc.Audit, func(d service.Deps) *audit.Service {
		first = d
		return audit.New(d)
	}), replica("other", home.Dir(t.TempDir()), &first))
	other := r
	other.client = auditv1.NewAuditServiceClient(r.Deps[rpc.Gateway].RPC.Conn("other"))
	r.call(slices.Repeat([]string{"old"}, 150)...)
	if listed := other.list(filterBy("tool"), 200); len(listed) != 150 {
		t.Fatalf("listed %d", len(listed))
	}
	r.awaitExpiry()
	other.awaitExpiry()
}

func TestALimitThatACrashLeftIsLiftedAndAccountedFor(t *testing.T) {
	t.Parallel()
	r := signedTrail(t)
	r.Stop()
	off := startWithoutAudit(t, r.dir)
	info := off.stream()
	info.Config.MaxAge, info.Config.Duplicates = moment, 0
	must(off.bus.JS.UpdateStream(t.Context(), info.Config))
	servicetest.Eventually(t, "NATS has erased the trail", func() bool { return off.stream().State.Msgs == 0 })
	gone := off.stream().State.LastSeq
	info.Config.MaxAge = time.Hour // so that no more goes, however slow the start
	must(off.bus.JS.UpdateStream(t.Context(), info.Config))
	off.Stop()

	r = start(t, r.dir)
	servicetest.Eventually(t, "the loss is recorded", func() bool { return len(r.Audited("audit.overrun")) > 0 })
	want := fmt.Sprintf("sequences 1 to %d are gone, and the stream was found with an age limit of 1h0m0s", gone)
	if got, limit := r.Audited("audit.overrun")[0].Detail, r.stream().Config.MaxAge; got != want || limit != 0 {
		t.Errorf("recorded %q, and left a limit of %s", got, limit)
	}
	r.expectProblem(gone, "removed")
}
