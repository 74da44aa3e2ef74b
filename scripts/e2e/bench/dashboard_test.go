//go:build bench

package bench

import (
	"context"
	"flag"
	"fmt"
	"html"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/bus/embedded"
	"github.com/parley-agents/parley/pkg/digest"
	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/secret"
	"github.com/parley-agents/parley/scripts/e2e/dashboardtest"
)

var (
	auditRecords = flag.Int("records", 1_000_000, "how many audit records TestDashboard adds")
	chatThreads  = flag.Int("threads", 100_000, "how many threads TestDashboard makes")
)

func TestDashboard(t *testing.T) {
	r := newRig(t, "trusted").start()
	conn := r.Dial()
	inParallel(*chatThreads, func(i int) error { return ask(t.Context(), conn, strconv.Itoa(i), "hello") })
	r.Must("down")
	r.fillTrail(*auditRecords)
	r.start()
	size := fmt.Sprintf("dashboard, %d records, %d threads: ", *auditRecords, *chatThreads)
	report(size+"indexing the trail", timed(1, func() { r.Must("audit", "list", "-n", "1") }).Seconds(), "s")
	report(size+"indexing the threads", timed(1, func() { r.Must("threads", "list", "--limit", "1") }).Seconds(), "s")

	admin, wanted := dashboardtest.Admin(t, r.Stack), searches(*auditRecords)
	slowest, slowestFirst := map[string]time.Duration{}, time.Duration(0)
	crawl(append(slices.Sorted(maps.Keys(wanted)), "/"), func(address string) (page *dashboardtest.Page) {
		get := func() { page = admin.Get(address) }
		slowestFirst = max(slowestFirst, timed(1, get))
		took, area := timed(5, get), areaOf(address)
		t.Logf("%7.2f ms  %s", ms(took), address)
		slowest[area] = max(slowest[area], took)
		return page.Want(http.StatusOK, wanted[address])
	})
	for _, area := range slices.Sorted(maps.Keys(slowest)) {
		atMost(t, "dashboard: the slowest page or search of "+area, ms(slowest[area]), 50, "ms")
	}
	report(size+"the slowest first visit", ms(slowestFirst), "ms")
}

// searches has the addresses that no link leads to, and what each must show.
func searches(records int) map[string]string {
	const none = "No record matches"
	middle := records / 2 / recordsACall
	return map[string]string{
		"/audit?q=parcel":                       "parcel",
		"/audit?q=rare":                         "rare",
		"/audit?q=absent":                       none,
		"/audit?q=parcel+shipped":               none, // each is in every block, and no record has both
		"/audit?action=tool.call&outcome=ok":    none,
		"/audit?agent=agent-0&q=rare":           "tool.call",
		"/audit?outcome=error":                  "tool.result",
		"/audit?principal=token:absent":         none,
		"/audit?until=2001-01-01T00:00":         none,
		"/audit?call=" + callOf(0):              "tool.result",
		"/audit?thread=" + threadOf(middle):     "tool.result",
		"/audit?before=1000000":                 "Paused",
		"/exchanges?q=parcel":                   "parcel",
		"/exchanges?q=rare":                     "rare",
		"/exchanges?q=absent":                   "No conversation matches",
		"/exchanges?side=internal&q=parcel":     "No conversation matches",
		"/exchanges?side=external&before=65536": "No conversations", // past the last page
		"/chat?whose=all":                       "hello",
		"/chat?whose=all&q=hello":               "hello",
		"/chat?whose=all&q=77":                  "hello",
		"/chat?whose=all&q=absent":              "No thread",
		"/chat?q=hello":                         "No thread", // none is this person's
	}
}

var (
	pageLink = regexp.MustCompile(`(?:href|hx-get)="(/[^"#]*)`)
	// A download is no page, and the doctor starts a server to examine it.
	notAPage = regexp.MustCompile(`^/assets/|^/audit/export|/doctor`)
	variable = regexp.MustCompile(`[0-9a-f]{16,}|\d+`)
)

// crawl visits the addresses, and then one of each shape that links lead to, so that no new page is left out.
func crawl(addresses []string, visit func(string) *dashboardtest.Page) {
	seen := map[string]bool{}
	for i := 0; i < len(addresses); i++ {
		for _, match := range pageLink.FindAllStringSubmatch(visit(addresses[i]).Body, -1) {
			if link := html.UnescapeString(match[1]); !seen[shapeOf(link)] && !notAPage.MatchString(link) {
				seen[shapeOf(link)], addresses = true, append(addresses, link)
			}
		}
	}
}

func areaOf(address string) string { return "/" + strings.Split(must(url.Parse(address)).Path, "/")[1] }

// shapeOf leaves out of an address its ids and its parameters' values.
func shapeOf(address string) string {
	u := must(url.Parse(address))
	return variable.ReplaceAllString(u.Path, "#") + "?" + strings.Join(slices.Sorted(maps.Keys(u.Query())), "&")
}

// fillTrail adds records with the real writer, while the stack is down.
func (r *rig) fillTrail(records int) {
	log := hclog.NewNullLogger()
	server := must(embedded.Start(home.Dir(r.Home).Data(), log))
	defer server.Stop()
	conn := must(server.Connect(rpc.Registry, log))
	defer conn.Close()
	writer := auditlog.NewWriter(rpc.Registry, conn, &secret.Mask{}, log)
	ctx, stop := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	running.Go(func() { writer.Run(ctx) })
	defer running.Wait()
	defer stop()
	for i := range records / recordsACall {
		for j, record := range recordsOf(i) {
			if i%8 == 0 && j == 0 { // messages of the size that load makes, and a bound on what waits
				must(0, writer.Write(ctx, record))
			} else {
				writer.Note(record)
			}
		}
	}
}

const recordsACall = 4

func callOf(i int) string   { return digest.Of(strconv.Itoa(i)) }
func threadOf(i int) string { return "mcp::shop::" + strconv.Itoa(i*2/5) }

// recordsOf is an outside caller's turn with one tool call. One in 5,000 is rare, and fails.
func recordsOf(i int) []auditlog.Record {
	word, outcome := "usual", "ok"
	if i%5000 == 0 {
		word, outcome = "rare", "error"
	}
	agent := "agent-" + strconv.Itoa(i*2/5%7)
	base := auditlog.Record{Caller: "mcp:shop", Principal: "token:3f9a1c0b7d2e4a65", Agent: agent, Thread: threadOf(i), Call: callOf(i)}
	message, call, result, reply := base, base, base, base
	message.Action, message.Target = auditlog.MessageAction, agent
	message.Arguments = fmt.Appendf(nil, `"Where is the %s parcel of order %d? The customer has asked twice."`, word, i)
	call.Action, call.Target, call.Arguments = "tool.call", "mcp__shop_get_order", fmt.Appendf(nil, `{"order":%d,"kind":"%s parcel"}`, i, word)
	result.Action, result.Target, result.Outcome = "tool.result", call.Target, outcome
	result.Result = fmt.Appendf(nil, `{"content":[{"type":"text","text":"Order %d was shipped, tracking number %s."}]}`, i, callOf(-i)[:12])
	reply.Action, reply.Target, reply.Outcome = auditlog.ReplyAction, agent, "done"
	reply.Result = fmt.Appendf(nil, `"Order %d was shipped, and should arrive within two days."`, i)
	return []auditlog.Record{message, call, result, reply}
}
