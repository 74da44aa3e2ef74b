package web

import (
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/parley-agents/parley/pkg/webrelay"
)

// cookie is Lax, since people follow magic links and OAuth's redirects from other sites.
func cookie(r *http.Request) *http.Cookie {
	c := &http.Cookie{Name: "parley_session", Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode}
	if c.Secure = webrelay.From(r).GetSecure(); c.Secure {
		c.Name = "__Host-" + c.Name
	}
	return c
}

// Session returns the value of the sign-in cookie, or "".
func Session(r *http.Request) string {
	if c, err := r.Cookie(cookie(r).Name); err == nil {
		return c.Value
	}
	return ""
}

// SetSession signs the browser in.
func SetSession(w http.ResponseWriter, r *http.Request, value string, expires time.Time) {
	c := cookie(r)
	c.Value, c.Expires = value, expires
	// Behind a proxy that replaces Host and is not trusted, only Origin tells of HTTPS.
	c.Secure = c.Secure || strings.HasPrefix(r.Header.Get("Origin"), "https://")
	http.SetCookie(w, c)
}

// ClearSession has the browser forget its sign-in.
func ClearSession(w http.ResponseWriter, r *http.Request) {
	c := cookie(r)
	c.MaxAge = -1
	http.SetCookie(w, c)
}

// Next is where to go after signing in: the request's "next", if it is a path
// on this site, and otherwise "/".
func Next(r *http.Request) string {
	next := r.FormValue("next")
	// Browsers read a backslash as a slash, and skip tabs and line ends.
	if !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || strings.Contains(next, `\`) || strings.ContainsFunc(next, unicode.IsControl) {
		return "/"
	}
	return next
}

func askToSignIn(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Header.Get("Accept") == eventStream:
		w.Header().Set("Content-Type", eventStream)
		_ = writeEvent(w, "reload", "", "signed out")
	case IsHTMX(r):
		http.Error(w, "Your sign-in has ended. Sign in again in another tab, and then try again here.", http.StatusUnauthorized)
	case r.Method == http.MethodGet && r.URL.RequestURI() != "/":
		http.Redirect(w, r, "/signin?next="+url.QueryEscape(r.URL.RequestURI()), http.StatusSeeOther)
	default:
		http.Redirect(w, r, "/signin", http.StatusSeeOther)
	}
}
