//go:build bench

package bench

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/parley-agents/parley/scripts/e2e/harness"
)

// stdioServer is an MCP server that is asked one thing at a time.
type stdioServer struct {
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

func startStdio(t *testing.T, dir, program string, args ...string) *stdioServer {
	s := &stdioServer{cmd: exec.Command(program, args...)}
	s.cmd.Dir, s.cmd.Env = dir, append(os.Environ(), "PARLEY_HOME="+t.TempDir())
	s.in, s.out = must(s.cmd.StdinPipe()), bufio.NewReaderSize(must(s.cmd.StdoutPipe()), 1<<20)
	must(0, s.cmd.Start())
	t.Cleanup(func() { must(0, errors.Join(s.in.Close(), s.cmd.Wait())) })
	s.ask("initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`)
	fmt.Fprintln(s.in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return s
}

func serveTools(t *testing.T, dir string) *stdioServer {
	return startStdio(t, dir, harness.Binary(t, harness.Parley), "mcp", "serve")
}

func (s *stdioServer) ask(method, params string) []byte {
	fmt.Fprintf(s.in, `{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`+"\n", method, params)
	return must(s.out.ReadBytes('\n'))
}

// call fails unless the answer has want in it.
func (s *stdioServer) call(tool, arguments, want string) []byte {
	answer := s.ask("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments))
	if !bytes.Contains(answer, []byte(want)) {
		panic(fmt.Sprintf("%s %s gave %.300s", tool, arguments, answer))
	}
	return answer
}

func (s *stdioServer) lines(tool, arguments string) int {
	var answer struct {
		Result struct{ Content []struct{ Text string } }
	}
	must(0, json.Unmarshal(s.call(tool, arguments, `"content"`), &answer, json.MatchCaseInsensitiveNames(true)))
	return strings.Count(answer.Result.Content[0].Text, "\n")
}

// inTurns is the median time of each of two things, so that both meet the same noise.
func inTurns(n int, ours, theirs func()) (_, _ time.Duration) {
	var a, b []time.Duration
	for range n {
		a, b = append(a, timed(1, ours)), append(b, timed(1, theirs))
	}
	return median(a), median(b)
}

func TestMCPServeIsReady(t *testing.T) {
	dir := t.TempDir()
	serveTools(t, dir)
	atMost(t, "mcp serve, from its start to its list of tools", ms(timed(15, func() { serveTools(t, dir).ask("tools/list", "{}") })), 50, "ms")
}

func TestSearchBesideRipgrep(t *testing.T) {
	rg, err := exec.LookPath("rg")
	if err != nil {
		t.Fatalf("%v; install ripgrep", err)
	}
	source := filepath.Join(strings.TrimSpace(string(must(exec.Command("go", "env", "GOROOT").Output()))), "src")
	s := serveTools(t, source)
	compare := func(tool, pattern string, flags ...string) {
		var ours, theirs int
		a, b := inTurns(11, func() { ours = s.lines(tool, fmt.Sprintf(`{"pattern":%q,"limit":20000}`, pattern)) }, func() {
			cmd := exec.Command(rg, append(append([]string{"--no-config", "--hidden", "--no-require-git"}, flags...), pattern, ".")...)
			cmd.Dir = source
			theirs = bytes.Count(must(cmd.Output()), []byte("\n"))
		})
		if ours != theirs {
			t.Errorf("%s %s found %d, and ripgrep %d", tool, pattern, ours, theirs)
		}
		atMost(t, fmt.Sprintf("%s %s (%.0f ms), against ripgrep", tool, pattern, ms(a)), ms(a)/ms(b), 2, "×")
	}
	compare("glob", "**/*_test.go", "--files", "--glob")
	for _, pattern := range []string{"ErrUnexpectedEOF", "interested", "(?i)deadline exceeded", `func \(\w+ \*\w+\) Close\(`, "FIXME|XXX|HACK", `[A-Z]{12}[0-9]{3}`} {
		compare("grep", pattern, "--line-number", "--regexp")
	}
}

func TestReadingARangeOfAGibibyte(t *testing.T) {
	dir := t.TempDir()
	file, block := must(os.Create(filepath.Join(dir, "large"))), bytes.Repeat([]byte(strings.Repeat("x", 63)+"\n"), mib/64)
	for range 1024 {
		must(file.Write(block))
	}
	must(0, file.Close())
	s := serveTools(t, dir)
	before := memory(s.cmd.Process.Pid, "VmHWM")
	took := timed(1, func() { s.call("read_file", `{"path":"large","offset":16777200,"limit":100}`, `16777216\tx`) })
	atMost(t, fmt.Sprintf("read_file at the end of 1 GiB (%.0f ms), memory added", ms(took)), memory(s.cmd.Process.Pid, "VmHWM")-before, 8, "MiB")
}

func TestReadFileBesideTheReferenceServer(t *testing.T) {
	dir := t.TempDir()
	ours := serveTools(t, dir)
	theirs := startStdio(t, dir, filepath.Join(harness.Root(), "scripts", "e2e", "node_modules", ".bin", "mcp-server-filesystem"), dir)
	for _, kib := range []int{1, 16, 64} {
		path := filepath.Join(dir, "src", "file.go")
		harness.WriteFile(t, path, strings.Repeat("\tif err := step(ctx, \"name\", arguments, options); err != nil {\n", kib*16)+"end\n")
		arguments := fmt.Sprintf(`{"path":%q}`, path)
		a, b := inTurns(15, func() {
			for range 200 {
				ours.call("read_file", arguments, `end\n`)
			}
		}, func() {
			for range 200 {
				theirs.call("read_text_file", arguments, `end\n`)
			}
		})
		atLeast(t, fmt.Sprintf("read_file of %d KiB over stdio (%.0f µs), against server-filesystem", kib, ms(a)*5), ms(b)/ms(a), 2, "× as fast")
	}
}
