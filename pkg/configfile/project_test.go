package configfile_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/parley-agents/parley/pkg/configfile"
	"github.com/parley-agents/parley/pkg/home"
)

func TestFindProject(t *testing.T) {
	top := t.TempDir()
	t.Setenv("HOME", top+"/user")
	for _, folder := range []string{"/user", "/user/app", "/user/app/inner", "/own"} {
		file := configfile.ProjectFile(top + folder)
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for dir, want := range map[string]string{
		"/user/app/src/deep": top + "/user/app", "/user/app/inner": top + "/user/app/inner", "/user/other": "", "/own/.parley/agents": "",
	} {
		if got := configfile.FindProject(top+dir, home.Dir(top+"/own/.parley")); got != want {
			t.Errorf("from %s: %q, want %q", dir, got, want)
		}
	}
}
