package web_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/parley-agents/parley/services/dashboard/web"
)

func TestPageOf(t *testing.T) {
	type shape struct {
		rows        int
		first, next string
	}
	for from, want := range map[string]shape{
		"": {100, "", "/list?from=100"}, "100": {100, "/list", "/list?from=200"}, "200": {1, "/list", ""},
		"201": {100, "", "/list?from=100"}, "-1": {100, "", "/list?from=100"}, "x": {100, "", "/list?from=100"},
	} {
		page := web.PageOf(httptest.NewRequest(http.MethodGet, "/list?from="+from, nil), make([]int, 201))
		if got := (shape{len(page.Rows), page.First, page.Next}); got != want {
			t.Errorf("from %q: got %v, want %v", from, got, want)
		}
	}
}
