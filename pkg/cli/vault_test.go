package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReadSecretDropsOneLineEnd(t *testing.T) {
	defer func(stdin *os.File) { os.Stdin = stdin }(os.Stdin)
	tooLarge := strings.Repeat("x", maxSecretInput+1)
	for given, want := range map[string]string{"a": "a", "a\n": "a", "a\r\n": "a", "a \nb\n\n": "a \nb\n", "\xff\r": "\xff\r", tooLarge: ""} {
		path := filepath.Join(t.TempDir(), "stdin")
		err := os.WriteFile(path, []byte(given), 0o600)
		if err == nil {
			os.Stdin, err = os.Open(path)
		}
		if err != nil {
			t.Fatal(err)
		}
		if got, err := readSecret(""); string(got) != want || (err != nil) != (given == tooLarge) {
			t.Errorf("%.20q: %.20q, %v", given, got, err)
		}
		_ = os.Stdin.Close()
	}
}
