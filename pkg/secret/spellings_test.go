package secret

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
)

func TestASecretIsMaskedAsServersRepeatIt(t *testing.T) {
	const value = "Zq7/<Key> &+9x"
	var mask Mask
	mask.Add(value)
	for _, said := range []string{`Zq7\/<Key> &+9x`, `Zq7/\u003cKey\u003e \u0026+9x`, "Zq7/&lt;Key&gt; &amp;+9x", "Zq7%2F%3CKey%3E+%26%2B9x", "Zq7%2F%3CKey%3E%20&+9x"} {
		if got := mask.Text(said); got != Masked {
			t.Errorf("%s became %s", said, got)
		}
	}
	for _, user := range []string{"a:", "ab:", "abc:"} {
		got := mask.Content(base64.RawStdEncoding.EncodeToString([]byte(user + value)))
		if before, after, found := strings.Cut(got, Masked); !found || len(before) > 6 || len(after) > 1 {
			t.Errorf("the header for %s became %s", user, got)
		}
	}
}

func TestTokensThatRotateDoNotPileUp(t *testing.T) {
	var mask Mask
	mask.Add("Fixed-value")
	mask.AddFor("quiet", "Quiet-token")
	for i := range 1000 {
		mask.AddFor("busy", "Client-secret")
		mask.AddFor("busy", fmt.Sprintf("Token-%04d", i))
	}
	got := mask.Text("Fixed-value Quiet-token Client-secret Token-0999 Token-0985 Token-0984")
	if want := strings.Repeat(Masked+" ", 5) + "Token-0984"; got != want {
		t.Fatalf("got %s", got)
	}
}
