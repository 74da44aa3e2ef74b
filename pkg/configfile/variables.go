package configfile

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/document"
	"github.com/parley-agents/parley/pkg/home"
)

var (
	hostVariable = regexp.MustCompile(`\$\{((env|input|command|config|file):[^-}][^}]*|userHome|workspace(Folder|Root|FolderBasename)|pathSeparator|/)\}`)
	envVariable  = regexp.MustCompile(`^[A-Za-z_]\w*(:-.*)?$`)
	notInName    = regexp.MustCompile(`[^A-Za-z0-9]+`)
)

// Workspace is what ${workspaceFolder} stands for. The zero value leaves it as it is.
type Workspace struct {
	Folder string
	// standIn means that the file has no folder of its own.
	standIn bool
}

// GlobalWorkspace is for the home's mcp.json. The folder in which its servers
// start would not do: that is all of the user's home.
func GlobalWorkspace(dir home.Dir) Workspace {
	return Workspace{Folder: dir.Path("agents", config.DefaultAgent, "workspace"), standIn: true}
}

// translateVariables leaves only ${NAME}, ${NAME:-default} and ${vault:NAME}.
func (d *decoder) translateVariables(entry *document.Node, in Workspace) {
	entry.Walk(func(n *document.Node) {
		n.Text = hostVariable.ReplaceAllStringFunc(n.Text, func(variable string) string {
			if in.standIn && strings.HasPrefix(variable, "${workspace") {
				d.warn(n.Line, entry.Key, "outside a project, "+variable+" is the default agent's workspace, "+
					"which a confined server cannot see; write the folder that you mean")
			}
			text, ok := translateVariable(variable, in.Folder)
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
