package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/parley-agents/parley/"

// forbidden says why the code in dir may not import a package, or "".
func forbidden(dir, imported string) string {
	from, to := strings.Split(dir, "/"), strings.Split(strings.TrimPrefix(imported, module), "/")
	switch {
	case imported == "C":
		return "cgo would make `go install` need more than Go"
	case !strings.HasPrefix(imported, module):
		return ""
	case to[0] == "scripts":
		return "the product does not depend on its test rigs"
	case to[0] == "services" && dir != "." && (from[0] != "services" || from[1] != to[1]):
		return "a service is reached only through its contract, so that it can run elsewhere"
	case strings.HasPrefix(dir, "pkg/gen/") && to[1] != "gen":
		return "contracts depend on nothing of ours"
	case imported == module+"pkg/cli" && dir != "." && !strings.HasPrefix(dir, "pkg/cli"):
		return "the command line is a client of the services, never the reverse"
	}
	return ""
}

func TestImportRules(t *testing.T) {
	files := 0
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if entry.IsDir() && (path == "scripts" || path != "." && path[0] == '.') {
			return filepath.SkipDir
		}
		if err != nil || filepath.Ext(path) != ".go" {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		files++
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			if why := forbidden(filepath.Dir(path), imported); why != "" {
				t.Errorf("%s imports %s: %s", path, imported, why)
			}
		}
		return nil
	})
	if err != nil || files == 0 {
		t.Fatalf("read %d files: %v", files, err)
	}
}

func TestImportRulesRefuse(t *testing.T) {
	for _, bad := range [][2]string{
		{"services/vault", "services/auth"},
		{"pkg/bus", "services/audit"},
		{"pkg/gen/parley/tool/v1", "pkg/bus"},
		{"services/config", "pkg/cli"},
	} {
		if forbidden(bad[0], module+bad[1]) == "" {
			t.Errorf("%s may import %s", bad[0], bad[1])
		}
	}
}
