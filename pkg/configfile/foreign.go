package configfile

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/parley-agents/parley/pkg/document"
)

var (
	hostVariable = regexp.MustCompile(`\$\{(env:[^}]*|input:[^}]*|command:[^}]*|config:[^}]*|userHome|workspace(Folder|Root|FolderBasename)|pathSeparator|/)\}`)
	envVariable  = regexp.MustCompile(`^[A-Za-z_]\w*(:-.*)?$`)
	notInName    = regexp.MustCompile(`\W+`)
)

// translate rewrites an entry as other hosts spell it into Parley's spelling.
// A key that it does not know stays, and is an error: it may be a misspelt
// sandbox, or another host's way to restrict the server.
func (d *decoder) translate(entry *document.Node, folder string) {
	if entry.Get("httpUrl") != nil && entry.Get("type") == nil {
		entry.Children = append(entry.Children, &document.Node{Kind: document.String, Key: "type", Line: entry.Line, Text: "http"})
	}
	entry.Children = slices.DeleteFunc(entry.Children, func(n *document.Node) bool { return !d.translateKey(entry.Key, n) })
	if oauth := entry.Get("oauth"); oauth.Is(document.Object) {
		oauth.Take("enabled") // sign-in starts when the server asks for it
	}
	entry.Walk(func(n *document.Node) {
		n.Text = hostVariable.ReplaceAllStringFunc(n.Text, func(variable string) string {
			text, err := translateVariable(variable[2:len(variable)-1], folder)
			if err != nil {
				d.fail(n.Line, entry.Key, err)
			}
			return text
		})
	})
}

func (d *decoder) translateKey(server string, n *document.Node) (keep bool) {
	switch n.Key {
	case "serverUrl", "httpUrl":
		n.Key = "url"
	case "type", "transport", "transportType":
		n.Key, n.Text = "type", transportName(n.Text)
	case "enabled", "isActive":
		if n.Is(document.Bool) {
			n.Key, n.Text = "disabled", fmt.Sprint(n.Text == "false")
		}
	case "disabledTools", "excludeTools", "includeTools", "enabledTools", "allowedTools":
		if saysSomething(n) {
			d.fail(n.Line, join(server, n.Key), errors.New("Parley chooses tools by agent; remove it, and use tools or disabled_tools in agent.json5"))
		}
		return false
	case "envFile":
		d.fail(n.Line, join(server, n.Key), errors.New("is not read; put the variables in env, and secrets in the vault"))
		return false
	case "autoApprove", "alwaysAllow", "trust", "timeout", "description", "name", "title", "version", "gallery",
		"dev", "source", "icon", "iconPath", "watchPaths", "autoStart", "alwaysLoad":
		return false
	}
	return !isComment(n.Key)
}

// isComment reports whether a key is one of those that people use for remarks in JSON.
func isComment(key string) bool {
	return strings.HasPrefix(key, "//") || strings.TrimLeft(key, "_$") == "comment"
}

func transportName(name string) string {
	switch plain := strings.ToLower(strings.NewReplacer("-", "", "_", "").Replace(name)); plain {
	case "streamablehttp", "httpstream":
		return "http"
	case "local":
		return "stdio"
	case "remote":
		return ""
	default:
		return plain
	}
}

func translateVariable(name, folder string) (string, error) {
	switch kind, rest, _ := strings.Cut(name, ":"); {
	case kind == "env" && envVariable.MatchString(rest):
		return "${" + rest + "}", nil
	case kind == "input" && rest != "":
		return "${vault:" + SecretName(rest) + "}", nil
	case name == "userHome":
		return "${HOME}", nil
	case name == "pathSeparator" || name == "/":
		return "/", nil
	case name == "workspaceFolderBasename":
		return filepath.Base(folder), nil
	case name == "workspaceFolder" || name == "workspaceRoot":
		return folder, nil
	default:
		return "", fmt.Errorf("${%s:…} has no meaning here; use ${NAME}, ${NAME:-default} or ${vault:NAME}", kind)
	}
}

// SecretName makes a name for the vault out of any words.
func SecretName(words ...string) string {
	return strings.ToUpper(strings.Trim(notInName.ReplaceAllString(strings.Join(words, "_"), "_"), "_"))
}
