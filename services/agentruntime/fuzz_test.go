package agentruntime

import (
	"regexp"
	"strconv"
	"testing"
)

// A task has one id, whose key is safe in a NATS subject.
func FuzzATaskIDHasOneSpelling(f *testing.F) {
	const key = "0123456789abcdef0123456789abcdef"
	for _, id := range []string{key + "-7", key + "-07", key + "-+7", key + "\n-7", key[:30] + ".>-7", key + "-9223372036854775808", "-"} {
		f.Add(id)
	}
	shape := regexp.MustCompile(`^([0-9a-f]{32})-(0|[1-9][0-9]*)$`)
	f.Fuzz(func(t *testing.T, id string) {
		key, turn, ok := parseTaskID(id)
		match := shape.FindStringSubmatch(id)
		if match == nil {
			match = make([]string, 3)
		}
		want, err := strconv.ParseInt(match[2], 10, 64)
		if ok != (err == nil) || ok && (string(key) != match[1] || turn != uint64(want)) {
			t.Fatalf("read as %q, %d, %v", key, turn, ok)
		}
	})
}
