package mcptest

import (
	"io"
	"os"
	"sync"
	"testing"
)

// Pipes runs serve behind real pipes, as if it were a child process, and
// returns the parent's ends. The child's ends close when serve returns, which
// it must once its input ends.
func Pipes(tb testing.TB, serve func(in io.Reader, out io.WriteCloser)) (stdin io.WriteCloser, stdout io.ReadCloser) {
	tb.Helper()
	childIn, parentOut := pipe(tb)
	parentIn, childOut := pipe(tb)
	var child sync.WaitGroup
	child.Go(func() {
		defer childIn.Close()
		defer childOut.Close()
		serve(childIn, childOut)
	})
	tb.Cleanup(func() {
		parentOut.Close()
		parentIn.Close()
		child.Wait()
	})
	return parentOut, parentIn
}

func pipe(tb testing.TB) (r, w *os.File) {
	tb.Helper()
	r, w, err := os.Pipe()
	if err != nil {
		tb.Fatal(err)
	}
	return r, w
}
