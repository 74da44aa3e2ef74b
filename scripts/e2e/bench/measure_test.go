//go:build bench

// Package bench measures Parley with its default settings, beside baselines
// that run on the same machine in the same minute. A missed target fails.
// It reads /proc, so it needs Linux.
package bench

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

const mib = 1 << 20

var table []string

func TestMain(m *testing.M) {
	code := m.Run()
	fmt.Printf("\nThe disk syncs in %.2f ms.\n\n%s\n", ms(syncTime()), strings.Join(table, "\n"))
	os.Exit(code)
}

// report adds a figure that has no target.
func report(name string, value float64, unit string) { row(name, value, unit, "") }

func row(name string, value float64, unit, verdict string) {
	table = append(table, strings.TrimSpace(fmt.Sprintf("%-68s %10.2f %-9s %s", name, value, unit, verdict)))
}

func atLeast(t *testing.T, name string, value, target float64, unit string) {
	judge(t, name, value, unit, value >= target, fmt.Sprintf("at least %g", target))
}

func atMost(t *testing.T, name string, value, target float64, unit string) {
	judge(t, name, value, unit, value <= target, fmt.Sprintf("at most %g", target))
}

func judge(t *testing.T, name string, value float64, unit string, met bool, target string) {
	if !met {
		t.Errorf("%s: %.2f %s, and the target is %s", name, value, unit, target)
		target += ": MISSED"
	}
	row(name, value, unit, target)
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }

// timed is the median time of n runs.
func timed(n int, run func()) time.Duration {
	times := make([]time.Duration, n)
	for i := range times {
		start := time.Now()
		run()
		times[i] = time.Since(start)
	}
	return median(times)
}

// memory reads a field of a process's status, such as VmRSS or VmHWM, in MiB.
func memory(pid int, field string) (kib float64) {
	_, rest, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))), field+":")
	must(fmt.Sscan(rest, &kib))
	return kib / 1024
}

func syncTime() time.Duration {
	dir := must(os.MkdirTemp("", "sync"))
	defer os.RemoveAll(dir)
	file := must(os.Create(filepath.Join(dir, "file")))
	defer file.Close()
	return timed(200, func() { must(must(file.Write(make([]byte, 400))), file.Sync()) })
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
