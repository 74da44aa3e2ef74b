package web

import (
	"net/http"
	"slices"
	"unicode/utf8"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/webrelay"
)

const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; frame-ancestors 'none'"

func protect(h http.Header) {
	h.Set("Content-Security-Policy", policy+"; form-action 'self'")
	h.Set("Cache-Control", "no-store")
	// Under no-referrer, a browser would send a form's Origin as "null".
	h.Set("Referrer-Policy", "same-origin")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("X-Frame-Options", "DENY")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
}

// AllowFormsToLeave lets a page's forms be answered with a redirect to another
// site, which browsers hold to form-action too.
func AllowFormsToLeave(w http.ResponseWriter) { w.Header().Set("Content-Security-Policy", policy) }

// isCrossSite counts another port of the same host as another site, although
// the browser sends it the same cookies. The deployment's own addresses are
// trusted because a proxy may have replaced Host.
func isCrossSite(r *http.Request) bool {
	site, origin := webrelay.From(r), r.Header.Get("Origin")
	if origin != "" && (origin == site.GetPublicUrl() || origin == site.GetDashboardUrl()) {
		return false
	}
	return new(http.CrossOriginProtection).Check(r) != nil
}

// parseForm refuses what no contract could carry, so that no handler need look.
func parseForm(r *http.Request) error {
	broken := func(text string) bool { return !utf8.ValidString(text) }
	bad := r.ParseForm() != nil || broken(r.URL.Path)
	for name, values := range r.Form {
		bad = bad || broken(name) || slices.ContainsFunc(values, broken)
	}
	if bad {
		return status.Error(codes.InvalidArgument, "The address or the form is not well-formed UTF-8.")
	}
	return nil
}
