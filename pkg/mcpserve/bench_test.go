package mcpserve_test

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/parley-agents/parley/pkg/mcpserve"
	"github.com/parley-agents/parley/pkg/workspace/files"
	"github.com/parley-agents/parley/pkg/workspace/workspacetest"
)

func BenchmarkReadFile(b *testing.B) {
	for _, kib := range []int{1, 16, 64} {
		b.Run(fmt.Sprint(kib, "KiB"), func(b *testing.B) {
			w := workspacetest.New(b)
			w.Put("src/file.go", strings.Repeat("\tif err := step(ctx, \"name\", arguments, options); err != nil {\n", kib*16))
			in, requests, err := os.Pipe()
			w.Check(err)
			responses, out, err := os.Pipe()
			w.Check(err)
			defer requests.Close()
			server := &mcpserve.Server{Tools: files.Tools(), Workspace: w.Workspace}
			go func() { _ = server.Serve(b.Context(), in, out) }()
			lines, request := bufio.NewReaderSize(responses, 1<<20), call("1", "read_file", `{"path":"src/file.go"}`)
			b.ReportAllocs()
			for b.Loop() {
				fmt.Fprintln(requests, request)
				if line, err := lines.ReadSlice('\n'); len(line) < kib<<10 {
					b.Fatalf("got %s, %v", line, err)
				}
			}
		})
	}
}
