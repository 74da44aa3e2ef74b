package web

import (
	"net/http"
	"net/url"
	"strconv"
)

const pageRows = 100

// Page is a part of a list, and the addresses for ui.Pager.
type Page[Row any] struct {
	Rows        []Row
	First, Next string
}

// PageOf returns the part of a list in memory that the request's "from" asks for.
func PageOf[Row any](r *http.Request, all []Row) Page[Row] {
	start, _ := strconv.Atoi(r.FormValue("from"))
	if start < 0 || start >= len(all) {
		start = 0
	}
	end := min(start+pageRows, len(all))
	page := Page[Row]{Rows: all[start:end]}
	if start > 0 {
		page.First = r.URL.EscapedPath()
	}
	if end < len(all) {
		page.Next = r.URL.EscapedPath() + "?" + url.Values{"from": {strconv.Itoa(end)}}.Encode()
	}
	return page
}
