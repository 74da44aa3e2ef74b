// Package ui is the dashboard's look: its layouts, components, style sheet and
// script. Whatever text a component is given stays text, and no component
// needs an inline script or style.
package ui

import (
	"context"
	"embed"
	"strings"

	"github.com/parley-agents/parley/pkg/caller"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
)

// Assets holds the files that every page loads, under assets/.
//
//go:embed assets
var Assets embed.FS

// htmxConfig keeps htmx from adding a style sheet or an extension, and a
// refresh from closing what a person has opened or removing a Secret.
const htmxConfig = `{"includeIndicatorCSS":false,"extensions":"none","history":"reload",` +
	`"morphIgnore":["data-htmx-powered","open"],"morphSkip":"[hx-morph-skip],:has(>[data-secret])"}`

// Page describes a whole page to a layout.
type Page struct {
	Title string
	// Assets names the area's own .css and .js files that the page loads.
	Assets []string
	// Events is the address of the page's own stream, if it needs one.
	Events string
	// Fill gives the content the whole window, with no margin, to lay out itself.
	Fill bool
}

// Frame is what a layout needs to know of the request.
type Frame struct {
	// Caller is nil when nobody is signed in.
	Caller *callerv1.Caller
	Path   string
	// Asset turns a file's name into its versioned address.
	Asset func(name string) string
	// Waiting counts the approvals that wait for Caller, or is -1 if that is not known.
	Waiting func() int
}

type frameKey struct{}

// WithFrame returns a context in which layouts can be rendered.
func WithFrame(ctx context.Context, f Frame) context.Context {
	return context.WithValue(ctx, frameKey{}, f)
}

func frame(ctx context.Context) Frame { return ctx.Value(frameKey{}).(Frame) }

// CountWaiting is how many approvals wait for the person who sees the page, or -1.
func CountWaiting(ctx context.Context) int { return frame(ctx).Waiting() }

// Topic is a kind of change on which a Live region is drawn again.
type Topic string

// The topics that every page can use. Routes.Topic adds others.
const (
	ApprovalsChanged Topic = "approvals"
	ConfigChanged    Topic = "config"
	ToolsChanged     Topic = "tools"
	VaultChanged     Topic = "vault"
	// Tick comes every three seconds while the page can be seen, for what no event announces.
	Tick Topic = "tick"
)

func joinTopics(topics []Topic) string {
	names := make([]string, len(topics))
	for i, topic := range topics {
		names[i] = string(topic)
	}
	return strings.Join(names, " ")
}

// section is one entry of the navigation. Its icon is an SVG path, 24 units square.
type section struct {
	label, href, icon string
	members           bool
}

func sections(c *callerv1.Caller) (visible []section) {
	for _, s := range []section{
		{"Overview", "/", "M4 4h6v8H4zM14 4h6v4h-6zM14 12h6v8h-6zM4 16h6v4H4z", false},
		{"Chat", "/chat", "M4 5h16v11H10l-4 4v-4H4z", true},
		{"Approvals", "/approvals", "M12 3l8 3v6c0 4-3 7.5-8 9-5-1.5-8-5-8-9V6zM8.5 12l2.5 2.5 4.5-5", true},
		{"Agents", "/agents", "M5 8h14v11H5zM12 8V4M9.5 12.5v2M14.5 12.5v2M2 12v3M22 12v3", false},
		{"Agent to Agent", "/exchanges", "M4 8h15M15 4l4 4-4 4M20 16H5M9 12l-4 4 4 4", false},
		{"MCP servers", "/servers", "M4 4h16v7H4zM4 13h16v7H4zM7.5 7.5h1M7.5 16.5h1", false},
		{"Audit", "/audit", "M6 3h9l4 4v14H6zM9.5 11h6M9.5 15h6", false},
		{"Config", "/config", "M4 7h9M17 7h3M4 17h3M11 17h9M13 4.5h4v5h-4zM7 14.5h4v5H7z", false},
	} {
		if s.members || caller.IsAdmin(c) {
			visible = append(visible, s)
		}
	}
	return visible
}

func (s section) holds(path string) bool {
	return path == s.href || strings.HasPrefix(path, s.href+"/")
}
