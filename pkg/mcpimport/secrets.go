package mcpimport

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/configfile"
	"github.com/parley-agents/parley/pkg/document"
)

// Secret is a value for the vault.
type Secret struct{ Name, Value string }

// Entry returns the server's entry for mcp.json, in which each secret has given
// way to a reference. Every attempt after the first has other names for them.
func (s Server) Entry(attempt int) (json []byte, secrets []Secret) {
	x := &extractor{detector: newDetector(), server: s.Name}
	if attempt > 1 {
		x.suffix = "_" + strconv.Itoa(attempt)
	}
	entry := x.copy(s.entry, "")
	for _, secret := range s.given {
		entry.Section(secret.section).Put(secret.key, document.Text(x.hideWhole(secret.key, secret.value)))
	}
	return entry.JSON(), x.secrets
}

// Same reports whether two servers are one, secrets included.
func (s Server) Same(other Server) bool {
	a, _ := configfile.Server(s.entry, configfile.Workspace{})
	b, _ := configfile.Server(other.entry, configfile.Workspace{})
	return config.Equal(a, b)
}

type extractor struct {
	detector       *detector
	server, suffix string
	secrets        []Secret
}

// copy copies a value that goes by a name: its key, or the option before it.
func (x *extractor) copy(n *document.Node, name string) *document.Node {
	out := &document.Node{Kind: n.Kind, Key: n.Key, Text: n.Text}
	if n.Is(document.String) || n.Is(document.Number) {
		if out.Text = x.hide(name, n.Text); out.Text != n.Text {
			out.Kind = document.String
		}
	}
	option := ""
	for _, child := range n.Children {
		out.Children = append(out.Children, x.copy(child, cmp.Or(child.Key, valueOf(option, child.Text))))
		option = child.Text
	}
	return out
}

// valueOf returns the option if arg is its value, as in --token VALUE.
func valueOf(option, arg string) string {
	if strings.HasPrefix(option, "-") && !strings.Contains(option, "=") && !strings.HasPrefix(arg, "-") {
		return option
	}
	return ""
}

func (x *extractor) hide(name, text string) string {
	var out strings.Builder
	at := 0
	for _, span := range x.detector.find(name, text) {
		out.WriteString(text[at:span.from] + "${vault:" + x.store(span.name, text[span.from:span.to]) + "}")
		at = span.to
	}
	return out.String() + text[at:]
}

// hideWhole leaves only a scheme such as Bearer, or a reference that is all of the rest.
func (x *extractor) hideWhole(name, text string) string {
	scheme := x.detector.scheme.FindString(text)
	if rest := text[len(scheme):]; rest != "" && (!strings.HasPrefix(rest, "${") || x.detector.reference.FindString(rest) != rest) {
		return scheme + "${vault:" + x.store(name, rest) + "}"
	}
	return text
}

func (x *extractor) store(label, value string) string {
	prefix := configfile.SecretName(x.server)
	// Without MCP_, a server called openai would make the key that agents use for models.
	base := configfile.SecretName("MCP", prefix, strings.TrimPrefix(configfile.SecretName(label), prefix+"_"))
	if i := slices.IndexFunc(x.secrets, func(s Secret) bool { return s.Value == value }); i >= 0 {
		return x.secrets[i].Name
	}
	name := base + x.suffix
	for n := 2; slices.ContainsFunc(x.secrets, func(s Secret) bool { return s.Name == name }); n++ {
		name = base + strconv.Itoa(n) + x.suffix
	}
	x.secrets = append(x.secrets, Secret{name, value})
	return name
}
