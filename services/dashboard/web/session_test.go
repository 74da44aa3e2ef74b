package web_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/parley-agents/parley/services/dashboard/web"
)

func TestNextStaysOnTheSite(t *testing.T) {
	for next, want := range map[string]string{
		"/chat?agent=a": "/chat?agent=a", "": "/", "https://other.example": "/", "//other.example": "/",
		`/\other.example`: "/", "/\t/other.example": "/", "javascript:a": "/",
	} {
		if got := web.Next(httptest.NewRequest(http.MethodGet, "/signin?next="+url.QueryEscape(next), nil)); got != want {
			t.Errorf("Next(%q) = %q, want %q", next, got, want)
		}
	}
}
