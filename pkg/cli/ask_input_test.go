package cli

import (
	"os"
	"path/filepath"
	"testing"
)

func TestPipedInputMayHaveAByteOrderMark(t *testing.T) {
	defer func(stdin *os.File) { os.Stdin = stdin }(os.Stdin)
	for _, content := range []string{"é", "\uFEFFé", "\xff\xfe\xe9\x00"} {
		path := filepath.Join(t.TempDir(), "input")
		err := os.WriteFile(path, []byte(content), 0o600)
		if err == nil {
			os.Stdin, err = os.Open(path)
		}
		if err != nil {
			t.Fatal(err)
		}
		if text, _, err := readMessage(t.Context(), []string{"Read", "-"}); text != "Read\n\né" || err != nil {
			t.Errorf("%q gave %q, %v", content, text, err)
		}
		os.Stdin.Close()
	}
}
