package shellcmd

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Scripts are made of these pieces alone, so that none can name a real command.
func pieces() []string {
	return []string{
		"yy zz", "yy", "zz", "qq", " ", "\t", "\n", "\r", ";", "&&", "||", "|", "|&", "&", "!", "#", `\`, "\\\n", "'", `"`, "`", "$", "(", ")",
		"{", "}", ",", "=", "<", ">", "<<", "2>&1", ">&2", " >/dev/null ", "*", "~", "[", "]", "-", "1", "\u00a0", "\v", "é",
	}
}

// In this shell, which finds no program, "yy zz" is silent and any other command tells on itself.
const witness = `exec 9>&1 >/dev/null 2>&1
yy() { [ "$1" = zz ] || echo "yy $*" >&9; }
command_not_found_handle() { echo "$*." >&9; }
eval "$1"`

func FuzzBashRunsNothingButThePrefix(f *testing.F) {
	bash, err := exec.LookPath("bash")
	if err != nil {
		f.Skip("there is no bash to compare with")
	}
	f.Add([]byte{0, 4, 3, 9, 0, 4, 31, 11, 0})
	f.Add([]byte{0, 4, 15, 3, 17, 3})
	f.Add([]byte{0, 4, 18, 8, 3, 18, 6, 1, 17, 4, 19, 2, 19})
	f.Add([]byte{0, 4, 19, 20, 3, 20, 19})
	f.Add([]byte{0, 4, 7, 15, 8, 3})
	f.Fuzz(func(t *testing.T, picks []byte) {
		script, all := "", pieces()
		for _, pick := range picks {
			script += all[int(pick)%len(all)]
		}
		if !AllStartWith(script, []string{"yy", "zz"}) {
			return
		}
		cmd := exec.CommandContext(t.Context(), bash, "--norc", "-c", witness, "bash", script)
		cmd.Dir = t.TempDir()
		cmd.Env = []string{"PATH=" + cmd.Dir, "HOME=" + cmd.Dir}
		others, _ := cmd.Output() // the script's status says nothing
		if written, _ := filepath.Glob(filepath.Join(cmd.Dir, "*")); strings.TrimSpace(string(others)) != "" || len(written) > 0 {
			t.Fatalf("%q ran %q and wrote %q", script, others, written)
		}
	})
}
