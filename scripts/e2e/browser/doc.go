// Package browser drives the dashboard in Chromium, as a person would: by the
// words on the page. Its files need the build tag interop.
package browser
