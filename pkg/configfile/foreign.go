package configfile

import (
	"errors"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/document"
)

// restrictive matches keys by which another host, or a guess at Parley's
// format, may narrow what a server does.
var restrictive = regexp.MustCompile(`(?i)tool|sand|jail|confin|isolat|allow|deny|block|clude|abled?$|^off$|activ|net|read|write|permi|restrict`)

// translate rewrites an entry as other hosts spell it into Parley's spelling.
func (d *decoder) translate(entry *document.Node, in Workspace) {
	if entry.Get("httpUrl") != nil && entry.Get("type") == nil && entry.Get("transport") == nil {
		entry.Put("type", document.Text("http"))
	}
	entry.Children = slices.DeleteFunc(entry.Children, isDecoration)
	for _, n := range entry.Children {
		respell(n)
	}
	d.dropStrangers(entry.Key, entry, keysOf(reflect.TypeFor[config.Server]()))
	if oauth := entry.Get("oauth"); oauth.Is(document.Object) {
		d.translateOAuth(join(entry.Key, "oauth"), oauth)
	}
	d.translateVariables(entry, in)
}

// isDecoration reports whether a key only describes a server, or lets it do
// more in another host than it may do here.
func isDecoration(n *document.Node) bool {
	return isComment(n.Key) || slices.Contains([]string{
		"autoApprove", "alwaysAllow", "trust", "timeout", "description", "name", "title", "version", "gallery",
		"dev", "source", "icon", "iconPath", "watchPaths", "autoStart", "alwaysLoad",
	}, n.Key)
}

// isComment reports whether a key is one of those that people use for remarks in JSON.
func isComment(key string) bool {
	return strings.HasPrefix(key, "//") || strings.TrimLeft(key, "_$") == "comment"
}

func respell(n *document.Node) {
	switch n.Key {
	case "serverUrl", "httpUrl":
		n.Key = "url"
	case "type", "transport", "transportType":
		n.Key, n.Text = "type", transportName(n.Text)
	case "auth":
		n.Key = "oauth"
	case "enabled", "isActive":
		if n.Is(document.Bool) {
			n.Key, n.Text = "disabled", strconv.FormatBool(n.Text == "false")
		}
	}
}

func transportName(name string) string {
	switch name = plain(name); name {
	case "streamablehttp", "httpstream":
		return "http"
	case "local":
		return "stdio"
	case "remote":
		return ""
	default:
		return name
	}
}

func (d *decoder) translateOAuth(path string, oauth *document.Node) {
	keys := keysOf(reflect.TypeFor[config.OAuth]())
	oauth.Take("enabled") // sign-in starts when the server asks for it
	for _, n := range oauth.Children {
		if i := slices.IndexFunc(keys, func(key string) bool { return plain(key) == plain(n.Key) }); i >= 0 {
			n.Key = keys[i]
		}
	}
	d.dropStrangers(path, oauth, keys)
}

// dropStrangers takes out the keys that are neither known nor misspelt. One
// that seems to restrict the server is an error, lest it run with more rights
// than its file meant.
func (d *decoder) dropStrangers(path string, object *document.Node, keys []string) {
	object.Children = slices.DeleteFunc(object.Children, func(n *document.Node) bool {
		switch {
		case Suggest(n.Key, keys) != "":
			return false
		case n.Is(document.Null), excludesNothing(n):
		case restrictive.MatchString(n.Key):
			d.fail(n.Line, join(path, n.Key), errors.New("Parley cannot apply this; narrow a server with its sandbox, and its tools in agent.json5"))
		default:
			d.warn(n.Line, join(path, n.Key), "is not a key that Parley uses, and is ignored")
		}
		return true
	})
}

// excludesNothing recognises the empty lists that hosts write by themselves.
func excludesNothing(n *document.Node) bool {
	return slices.Contains([]string{"disabledtools", "excludetools"}, plain(n.Key)) && !saysSomething(n)
}

// saysSomething reports whether a value holds more than nulls, falses and empty text.
func saysSomething(n *document.Node) (says bool) {
	if n != nil {
		n.Walk(func(n *document.Node) { says = says || n.Text != "" && n.Text != "false" })
	}
	return says
}
