package cli

import (
	"testing"
	"time"
)

func TestParseSpan(t *testing.T) {
	const day = 24 * time.Hour
	for text, want := range map[string]time.Duration{
		"90m": 90 * time.Minute, "30d": 30 * day, "1.5d": 36 * time.Hour, "1d12h": 36 * time.Hour,
		"": 0, "30": 0, "0s": 0, "-1d": 0, "d": 0, "NaNd": 0, "9999999d": 0, "1day": 0,
	} {
		if got, err := parseSpan(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q: %v, %v", text, got, err)
		}
	}
}
