package config

import (
	"bytes"

	"github.com/go-json-experiment/json"
)

// Equal compares parts of a configuration as they are published, where nil and
// empty are one.
func Equal[T any](a, b T) bool {
	first, errA := json.Marshal(a, json.Deterministic(true))
	second, errB := json.Marshal(b, json.Deterministic(true))
	return errA == nil && errB == nil && bytes.Equal(first, second)
}
