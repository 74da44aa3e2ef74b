package tokenstore

import (
	"regexp"
	"testing"
)

func FuzzATokenNamesOneRow(f *testing.F) {
	f.Add(NewToken(NewID()))
	f.Add("parley_0123456789abcde__ABCDEFGHIJKLMNOPQRSTUVWXYZ")
	f.Add("parley_0123456789abcdef_short")
	f.Add(" Parley_0123456789abcdef_ABCDEFGHIJKLMNOPQRSTUVWXYZ")
	shape := regexp.MustCompile(`(?s)^parley_([^_]*)_(.*)$`)
	f.Fuzz(func(t *testing.T, token string) {
		want := ""
		if match := shape.FindStringSubmatch(token); match != nil && len(match[1]) == 16 && len(match[2]) >= 26 {
			want = match[1]
		}
		if got := IDOf(token); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
