package trail

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/parley-agents/parley/scripts/e2e/dashboardtest"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

const (
	recordLink = `/audit/\d+`
	markup     = "<img src=x onerror=alert(1)>"
)

func TestARecordIsFoundAndShownExactly(t *testing.T) {
	harness.BothWays(t, func(t *testing.T, mode harness.Mode) {
		w := start(t, mode)
		live := w.admin.Events("/audit/events?q=9007199254740993")
		live.Until("changed", "trail")
		w.Must("ask", "--thread", "=1+1", harness.Look+` {"order":9007199254740993,"note":"`+markup+`"}`)
		live.Until("changed", "trail")
		w.settle("tool.result", 1)

		list := w.admin.Get("/audit?q=9007199254740993&action=tool.call&agent=assistant").Want(http.StatusOK, harness.Look, "Live")
		detail := w.only(list, recordLink).Want(http.StatusOK, `"order": 9007199254740993`, markup, "Records of this call", "tool.result")
		if strings.Contains(list.Body+detail.Body, markup) {
			t.Error("a tool's arguments became markup")
		}
		for _, query := range []string{"q=9007199254740992", "action=tool&agent=support", "since=2999-01-01T00:00", "until=2001-01-01T00:00"} {
			w.admin.Get("/audit?"+query).Want(http.StatusOK, "No record matches")
		}
		w.admin.Submit("/audit/verify", nil).Want(http.StatusOK, "The audit trail is intact")
	})
}

func TestExportsAreThoseOfTheCommandLine(t *testing.T) {
	w := start(t, harness.Single)
	w.Must("ask", "--thread", "=1+1", harness.Look+` {"order":9007199254740993}`)
	for _, format := range []string{"jsonl", "csv"} {
		file := w.admin.Get("/audit/export?action=tool.call&format="+format).Want(http.StatusOK, "9007199254740993")
		if printed := w.Must("audit", "export", "--action", "tool.call", "--format", format); strings.TrimSpace(file.Body) != printed {
			t.Errorf("the page gave\n%s\nand the command\n%s", file.Body, printed)
		}
		if name := file.Header.Get("Content-Disposition"); !strings.Contains(name, "parley-audit."+format) {
			t.Errorf("the file is %q", name)
		}
	}
	rows, err := csv.NewReader(strings.NewReader(w.admin.Get("/audit/export?action=tool.call&format=csv").Body)).ReadAll()
	if err != nil || len(rows) != 2 || !slices.Contains(rows[1], "'=1+1") {
		t.Errorf("rows: %q (%v)", rows, err)
	}
	if empty := w.admin.Get("/audit/export?action=none"); empty.Body != "" || empty.Header.Get("Content-Disposition") == "" {
		t.Errorf("an empty export: %+v", empty)
	}
}

func TestPagesHoldEachRowOnce(t *testing.T) {
	const threads = 55
	w := start(t, harness.Single)
	for i := range threads {
		w.askOverMCP(fmt.Sprint("t", i), "hello")
	}
	w.settle("conversation.reply", threads)
	for first, row := range map[string]string{"/audit?action=conversation.reply": recordLink, "/exchanges?side=external": conversationLink} {
		page := w.admin.Get(first)
		next := links(page, `[^"]*before=[^"]*`)
		last := w.admin.Get(next[len(next)-1]).Want(http.StatusOK, "First page").Lacks("Next page")
		rows := slices.Concat(links(page, row), links(last, row))
		if slices.Sort(rows); len(rows) != threads || len(slices.Compact(rows)) != threads {
			t.Errorf("%s has %v", first, rows)
		}
	}
}

func TestBadAddressesAndMembersAreRefused(t *testing.T) {
	w := start(t, harness.Single)
	w.admin.Get("/audit?since=yesterday").Want(http.StatusBadRequest, "is not a time")
	w.admin.Get("/audit?before=-1").Want(http.StatusBadRequest, "names no page")
	w.admin.Get("/audit/export?format=xls").Want(http.StatusBadRequest, "use jsonl or csv")
	for _, path := range []string{"/audit/0", "/audit/x", "/audit/99999999999", "/exchanges/none", "/exchanges/none/65536"} {
		w.admin.Get(path).Want(http.StatusNotFound)
	}
	member := dashboardtest.Member(t, w.Stack, "support-lead", "support")
	for _, path := range []string{"/audit", "/audit/65536", "/audit/export", "/audit/events", "/exchanges", "/exchanges/events", "/exchanges/none"} {
		member.Get(path).Want(http.StatusForbidden)
	}
	member.Submit("/audit/verify", nil).Want(http.StatusForbidden)
}
