package audit_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/caller"
	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/rpc"
)

// pages follows a search to its last page.
func (r rig) pages(req *auditv1.SearchRequest) (all []*auditv1.Entry) {
	for req.Caller = caller.Owner(); ; {
		page := must(r.client.Search(r.t.Context(), req))
		if all, req.Before = append(all, page.GetEntries()...), page.GetOlder(); req.GetBefore() == 0 {
			return all
		}
	}
}

func (r rig) found(filter *auditv1.Filter) string {
	return calls(r.pages(&auditv1.SearchRequest{Filter: filter, Limit: 7}))
}

func calls(entries []*auditv1.Entry) string {
	var all []string
	for _, entry := range entries {
		all = append(all, auditlog.Decode(entry.GetRecord()).Call)
	}
	return fmt.Sprint(all)
}

func pick(random *rand.Rand, from ...string) string { return from[random.IntN(len(from))] }

func randomRecord(random *rand.Rand) auditlog.Record {
	return auditlog.Record{
		Action: pick(random, "tool.call", "tool.result", "vault.read"), Agent: pick(random, "", "x", "y", `q"\é`),
		Principal: pick(random, "", "x", "p"), Outcome: pick(random, "", "", "error"), Thread: pick(random, "", "t"+strconv.Itoa(random.IntN(200))),
		Detail: pick(random, "", "red", "green", "red green", "blue"),
	}
}

func hasAll(text, words string) bool {
	return !slices.ContainsFunc(strings.Fields(words), func(word string) bool { return !slices.Contains(strings.Fields(text), word) })
}

func TestSearchAgreesWithReadingEverything(t *testing.T) {
	r, random := start(t, home.Dir(t.TempDir())), rand.New(rand.NewPCG(1, 2))
	for i := range 600 {
		record := randomRecord(random)
		if record.Call = strconv.Itoa(i); random.IntN(20) > 0 && i < 599 {
			r.Deps[rpc.Registry].Audit.Note(record)
			continue
		}
		r.write(record)
		r.list(nil, 1) // so that blocks are filled in several goes
	}
	var all []auditlog.Record
	for _, line := range slices.Backward(drain(r.client.Export(t.Context(), &auditv1.ExportRequest{Caller: caller.Owner()}))) {
		all = append(all, auditlog.Decode([]byte(line)))
	}
	for range 150 {
		f, edge := randomRecord(random), random.IntN(len(all)/2)
		since, until := all[len(all)-1-edge].Time, all[edge/2].Time
		var want []string
		for _, x := range all {
			if x.Action == f.Action && cmp.Or(f.Agent, x.Agent) == x.Agent && cmp.Or(f.Principal, x.Principal) == x.Principal &&
				cmp.Or(f.Outcome, x.Outcome) == x.Outcome && cmp.Or(f.Thread, x.Thread) == x.Thread && hasAll(x.Detail, f.Detail) &&
				x.Time.UnixMicro() >= since.UnixMicro() && x.Time.UnixMicro() < until.UnixMicro() {
				want = append(want, x.Call)
			}
		}
		filter := &auditv1.Filter{
			Action: f.Action, Agent: f.Agent, Principal: f.Principal, Outcome: f.Outcome, Thread: f.Thread, Text: f.Detail,
			Since: timestamppb.New(since), Until: timestamppb.New(until),
		}
		if got := r.found(filter); got != fmt.Sprint(want) {
			t.Fatalf("%v: %s, want %s", filter, got, want)
		}
	}
}

func TestSearchFindsWholeWords(t *testing.T) {
	r := start(t, home.Dir(t.TempDir()))
	for i, value := range []any{
		"Refund\norder 9007199254740993", "ÜBER “Größe”", "请退款给我", map[string]string{"text": `{"log":"first\nsecond"}`}, "refunds",
	} {
		r.write(auditlog.Record{Action: "tool.call", Target: "mcp__shop_get", Call: strconv.Itoa(i), Arguments: must(json.Marshal(value))})
	}
	for text, want := range map[string]string{
		"refund": "[0]", "ORDER, refund": "[0]", "9007199254740993": "[0]", "über größe": "[1]", "退款": "[2]", "second": "[3]",
		"mcp__shop_get": "[4 3 2 1 0]", "refun": "[]", "refund second": "[]", "???": "[]",
	} {
		if got := r.found(&auditv1.Filter{Text: text}); got != want {
			t.Errorf("%q finds %s, want %s", text, got, want)
		}
	}
}

func TestExchangesAreGroupedAsConversations(t *testing.T) {
	r := start(t, home.Dir(t.TempDir()))
	for i, x := range [][4]string{
		{"mcp:shop", "token:1", "support", "hello"}, {"agent:lead", "user:owner", "support", "hello"}, {"mcp:shop", "token:2", "support", "hello"},
		{"agent:support", "user:owner", "a2a:acme", "order"}, {"mcp:shop", "token:1", "support", "again"},
	} {
		r.write(auditlog.Record{Action: auditlog.MessageAction, Caller: x[0], Principal: x[1], Agent: "support", Thread: "t", Target: x[2], Call: strconv.Itoa(i), Detail: x[3]})
		r.call(slices.Repeat([]string{"between"}, 30)...)
	}
	list := func(filter *auditv1.Filter) []*auditv1.Entry {
		return r.pages(&auditv1.SearchRequest{Filter: filter, Limit: 1, ByConversation: true})
	}
	for want, filter := range map[string]*auditv1.Filter{
		"[4 3 2 1]": nil, "[1]": {Side: "internal"}, "[4 3 2]": {Side: "external"}, "[2 1 0]": {Text: "hello"}, "[3]": {Text: "acme"},
	} {
		if got := calls(list(filter)); got != want {
			t.Errorf("%v: %s, want %s", filter, got, want)
		}
	}
	if got := r.found(&auditv1.Filter{Conversation: list(nil)[0].GetConversation()}); got != "[4 0]" {
		t.Errorf("the newest conversation is %s", got)
	}
}

func TestWatchNamesEachNewMatch(t *testing.T) {
	r := start(t, home.Dir(t.TempDir()))
	watch := must(r.client.Watch(t.Context(), &auditv1.WatchRequest{Caller: caller.Owner(), Filter: &auditv1.Filter{Target: "wanted"}}))
	if first := must(watch.Recv()).GetNewest(); first != 0 {
		t.Fatalf("nothing matches, and it names %d", first)
	}
	r.call("other", "wanted", "other")
	id := must(watch.Recv()).GetNewest()
	get := func(id uint64) (*auditv1.GetRecordResponse, error) {
		return r.client.GetRecord(t.Context(), &auditv1.GetRecordRequest{Caller: caller.Owner(), Id: id})
	}
	if got := auditlog.Decode(must(get(id)).GetEntry().GetRecord()); got.Target != "wanted" {
		t.Errorf("record %d is %+v", id, got)
	}
	for _, absent := range []uint64{0, id + 1, 1 << 60} {
		if _, err := get(absent); status.Code(err) != codes.NotFound {
			t.Errorf("record %d: %v", absent, err)
		}
	}
}
