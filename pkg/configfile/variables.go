package configfile

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/parley-agents/parley/pkg/document"
)

var (
	hostVariable = regexp.MustCompile(`\$\{((env|input|command|config|file):[^-}][^}]*|userHome|workspace(Folder|Root|FolderBasename)|pathSeparator|/)\}`)
	envVariable  = regexp.MustCompile(`^[A-Za-z_]\w*(:-.*)?$`)
	notInName    = regexp.MustCompile(`[^A-Za-z0-9]+`)
)

// translateVariables leaves only ${NAME}, ${NAME:-default} and ${vault:NAME}.
func (d *decoder) translateVariables(entry *document.Node, folder string) {
	entry.Walk(func(n *document.Node) {
		n.Text = hostVariable.ReplaceAllStringFunc(n.Text, func(variable string) string {
			text, ok := translateVariable(variable, folder)
			if !ok {
				d.fail(n.Line, entry.Key, fmt.Errorf("%s has no meaning here; use ${NAME}, ${NAME:-default} or ${vault:NAME}", shorten(variable)))
			}
			return text
		})
	})
}

func translateVariable(variable, folder string) (text string, ok bool) {
	switch kind, name, _ := strings.Cut(variable[2:len(variable)-1], ":"); {
	case kind == "env" && envVariable.MatchString(name):
		return "${" + name + "}", true
	case kind == "input" && SecretName(name) != "":
		return "${vault:" + SecretName(name) + "}", true
	case kind == "userHome":
		return "${HOME}", true
	case kind == "pathSeparator" || kind == "/":
		return "/", true
	case !strings.HasPrefix(kind, "workspace"):
		return variable, false
	case folder == "":
		return variable, true
	case kind == "workspaceFolderBasename":
		return filepath.Base(folder), true
	default:
		return folder, true
	}
}

// SecretName makes a name for the vault out of any words.
func SecretName(words ...string) string {
	name := strings.Trim(notInName.ReplaceAllString(strings.Join(words, "_"), "_"), "_")
	return strings.ToUpper(name[:min(len(name), 100)])
}
