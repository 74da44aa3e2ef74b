package chat

import (
	"maps"
	"net/http"
	"net/url"

	"github.com/parley-agents/parley/pkg/caller"
	runtimev1 "github.com/parley-agents/parley/pkg/gen/parley/runtime/v1"
	"github.com/parley-agents/parley/services/dashboard/ui"
	"github.com/parley-agents/parley/services/dashboard/web"
)

const (
	listedThreads = 40
	// threadsChanged is told to a page when one of its thread's turns begins, waits or ends.
	threadsChanged ui.Topic = "threads"
)

// threadList is a page of threads, and the query that chose it:
//
//	q      a search
//	whose  "all" for everyone's
//	page   where the page starts
//	list   set when a phone shows the list in place of the thread
type threadList struct {
	*runtimev1.ListThreadsResponse
	path  string
	query url.Values
}

func (p pages) threads(r *http.Request) (l threadList, err error) {
	who := web.Caller(r)
	l = threadList{path: r.URL.Path, query: r.URL.Query()}
	req := &runtimev1.ListThreadsRequest{Caller: who, Limit: listedThreads, Search: r.FormValue("q"), PageToken: r.FormValue("page")}
	if !l.everyones() || !caller.IsAdmin(who) {
		req.Principal = who.GetPrincipal()
	}
	l.ListThreadsResponse, err = p.runtime.ListThreads(r.Context(), req)
	return l, err
}

func (l threadList) everyones() bool { return l.query.Get("whose") == "all" }

// link is path with the list's query, and these changes to it. An empty value removes its name.
func (l threadList) link(path string, changes url.Values) string {
	query := maps.Clone(l.query)
	maps.Copy(query, changes)
	maps.DeleteFunc(query, func(name string, _ []string) bool { return query.Get(name) == "" })
	return (&url.URL{Path: path, RawQuery: query.Encode()}).String()
}

func (l threadList) open(t *runtimev1.Thread) string {
	return l.link(address(t.GetKey()), url.Values{"list": nil, "agent": nil})
}

func (l threadList) page(token string) string {
	return l.link(l.path, url.Values{"list": {"1"}, "page": {token}})
}

func (l threadList) segments() []ui.Tab {
	whose := func(value string) string {
		return l.link(l.path, url.Values{"list": {"1"}, "page": nil, "whose": {value}})
	}
	return []ui.Tab{{Label: "Mine", Href: whose(""), Current: !l.everyones()}, {Label: "Everyone’s", Href: whose("all"), Current: l.everyones()}}
}
