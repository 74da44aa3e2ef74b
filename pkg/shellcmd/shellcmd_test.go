package shellcmd

import "testing"

func TestACommandPrefixIsJudgedOnTheParsedCommand(t *testing.T) {
	for want, scripts := range map[bool][]string{
		true: {"go test", "go  test ./... -run 'A;B'", `"go" 'test' x`, "go test a && go test b", "go test 2>&1 >/dev/null", "go test # ; rm x", "go \\\n test"},
		false: {
			"", "go", "go testing", "go test; rm x", "go test\nrm x", "go test || rm x", "go test | sh", "go test &", "go test $(rm x)", "go test `rm x`",
			`go test "$(rm x)"`, "go test $X", "go test <(rm x)", "go test > x", "go test >&x", "go test < x", "go test <<E\n$(rm x)\nE", "PATH=. go test",
			"(go test)", "go() { rm x; }; go test", "go test 'open", "'go test'", "go\rtest", "go test; >x", "export A=b; go test", "go test {X}>/dev/null",
		},
	} {
		for _, script := range scripts {
			if got := AllStartWith(script, []string{"go", "test"}); got != want {
				t.Errorf("%q: got %v", script, got)
			}
		}
	}
}
