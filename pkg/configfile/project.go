package configfile

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/parley-agents/parley/pkg/document"
	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/secret"
)

var variableReference = regexp.MustCompile(`\$\{([A-Za-z_]\w*)(?:\}|:-)`)

// ProjectFile is the file that makes a folder a project.
func ProjectFile(folder string) string { return filepath.Join(folder, ".parley", "mcp.json") }

// FindProject returns the nearest project that holds the absolute path dir, or "".
func FindProject(dir string, parley home.Dir) string {
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(ProjectFile(dir)); err == nil && !HoldsHome(dir, parley) {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}

// HoldsHome reports whether a folder's .parley is this Parley's home, or the usual one.
func HoldsHome(folder string, parley home.Dir) bool {
	user, _ := os.UserHomeDir() // without one there is no usual home
	return sameFile(filepath.Dir(ProjectFile(folder)), string(parley)) || sameFile(folder, user)
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// References lists the vault's secrets and the environment's variables that
// the values of a JSON text name.
func References(json []byte) (secrets, variables []string, err error) {
	doc, err := document.Parse(document.JSONC, json)
	if err != nil {
		return nil, nil, err
	}
	doc.Root.Walk(func(n *document.Node) {
		secrets = append(secrets, secret.VaultNames(n.Text)...)
		for _, match := range variableReference.FindAllStringSubmatch(n.Text, -1) {
			variables = append(variables, match[1])
		}
	})
	slices.Sort(secrets)
	slices.Sort(variables)
	return slices.Compact(secrets), slices.Compact(variables), nil
}
