package web

import (
	"bytes"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/a-h/templ"
)

// IsHTMX reports whether the answer goes into a page that is already shown.
func IsHTMX(r *http.Request) bool { return r.Header.Get("HX-Request") == "true" }

// IsRefresh reports whether a page is asked for again, for its Live regions.
func IsRefresh(r *http.Request) bool { return r.Header.Get("Parley-Refresh") != "" }

// Shows reports whether a Live region of the answer will be seen, which lets a
// page spare itself the work for one that a refresh does not ask for.
func Shows(r *http.Request, region string) bool {
	asked := strings.Split(r.Header.Get("Parley-Refresh"), ",")
	return !IsRefresh(r) || slices.Contains(asked, url.PathEscape(region))
}

// Text is a form's field, with a browser's CRLF made LF and the space around it dropped.
func Text(r *http.Request, name string) string {
	return strings.TrimSpace(strings.ReplaceAll(r.FormValue(name), "\r\n", "\n"))
}

// Render answers with a page, or a part of one.
func Render(w http.ResponseWriter, r *http.Request, c templ.Component) error {
	return RenderStatus(w, r, http.StatusOK, c)
}

// RenderStatus is Render with a status. Of the errors, htmx shows only 422.
func RenderStatus(w http.ResponseWriter, r *http.Request, code int, c templ.Component) error {
	var page bytes.Buffer
	if err := c.Render(r.Context(), &page); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(code)
	_, _ = w.Write(page.Bytes()) // whoever has gone needs no error page
	return nil
}

// Redirect has the browser load another page.
func Redirect(w http.ResponseWriter, r *http.Request, address string) error {
	if IsHTMX(r) {
		w.Header().Set("HX-Redirect", address)
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
	// http.Redirect would clean the path, and could so change where it leads.
	w.Header().Set("Location", address)
	w.WriteHeader(http.StatusSeeOther)
	return nil
}

// Done ends a change: the browser shows path, and the notice, if any, as a
// toast. If it is at path already, the page is drawn again in place.
func Done(w http.ResponseWriter, r *http.Request, path, notice string) error {
	if !IsHTMX(r) {
		return Redirect(w, r, path)
	}
	w.Header().Set("Parley-Done", path)
	w.Header().Set("Parley-Notice", url.PathEscape(notice))
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// Here is the path and query of the page from which a form was sent, or else fallback.
func Here(r *http.Request, fallback string) string {
	if page, err := url.Parse(r.Header.Get("HX-Current-URL")); err == nil && page.Path != "" && !strings.HasPrefix(page.Path, "//") {
		return page.RequestURI()
	}
	return fallback
}
