// Package harness runs the real parley binary for tests and benchmarks: as one
// process, or as a process for each service around a real NATS server.
package harness

import (
	"errors"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// The programs that Binary builds.
const (
	Parley   = "github.com/parley-agents/parley"
	NATS     = "github.com/nats-io/nats-server/v2"
	FakeTool = "github.com/parley-agents/parley/scripts/e2e/faketool"
)

var built sync.Map // package → func() (string, error)

// Root is the repository's top folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// Binary builds a program, once for the test binary, and returns its path.
// Parley has the race detector if the test has.
func Binary(t testing.TB, pkg string) string {
	t.Helper()
	build, _ := built.LoadOrStore(pkg, sync.OnceValues(func() (string, error) { return build(pkg) }))
	program, err := build.(func() (string, error))()
	if err != nil {
		t.Fatalf("build %s: %v\n%s", pkg, err, program)
	}
	return program
}

// build returns the compiler's output with an error. The folder is kept, so
// that a program that has not changed is not linked again.
func build(pkg string) (string, error) {
	dir, args := filepath.Join(Root(), ".bin", "e2e"), []string{"build"}
	if raceEnabled && pkg == Parley {
		dir, args = dir+"-race", append(args, "-race")
	}
	program := filepath.Join(dir, path.Base(strings.TrimSuffix(pkg, "/v2")))
	// Another package's tests may be building it too.
	lock := flock.New(program + ".lock")
	if err := errors.Join(os.MkdirAll(dir, 0o755), lock.Lock()); err != nil {
		return "", err
	}
	defer lock.Close()
	cmd := exec.Command("go", append(args, "-o", program, pkg)...)
	cmd.Dir = Root()
	if output, err := cmd.CombinedOutput(); err != nil {
		return string(output), err
	}
	return program, nil
}
