package files_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/parley-agents/parley/pkg/toolresult"
	"github.com/parley-agents/parley/pkg/workspace/files"
	"github.com/parley-agents/parley/pkg/workspace/workspacetest"
)

type args = workspacetest.Args

func newBench(t *testing.T) *workspacetest.Bench { return workspacetest.New(t, files.Tools()...) }

func TestReadShowsTextAsPeopleSaveIt(t *testing.T) {
	b := newBench(t)
	for _, content := range []string{"a\né\n", "a\né", "a\r\né\r\n", "\uFEFFa\né", "\xff\xfea\x00\r\x00\n\x00\xe9\x00", "\xfe\xff\x00a\x00\n\x00\xe9"} {
		b.Put("f", content)
		b.Says("read_file", args{"path": "f"}, "1\ta\n2\té\n")
		b.Says("read_file", args{"path": "f", "limit": 1}, "1\ta\n[There is more: go on with offset 2.]")
		b.Says("read_file", args{"path": "f", "offset": 2, "limit": 1}, "2\té\n")
		b.Refuses("read_file", args{"path": "f", "offset": 3}, "has 2 line(s)")
		b.Refuses("read_file", args{"path": "f", "offset": 9}, "has 2 line(s)")
	}
	b.Put("empty", "", "latin", "caf\xe9\n", "bm", "BMW cars")
	b.Says("read_file", args{"path": "empty"}, "[The file is empty.]")
	b.Says("read_file", args{"path": "latin"}, "1\tcaf\uFFFD\n")
	b.Says("read_file", args{"path": "bm"}, "1\tBMW cars\n")
}

func TestPagesAddUpToTheFile(t *testing.T) {
	b := newBench(t)
	var content, want, got strings.Builder
	for i := range 3000 {
		line := strings.Repeat("x", i*i%311)
		fmt.Fprintln(&content, line)
		fmt.Fprintf(&want, "%d\t%s\n", i+1, line)
	}
	b.Put("f", content.String())
	for offset, more := 1, true; more; {
		var page, rest string
		page, rest, more = strings.Cut(b.Does("read_file", args{"path": "f", "offset": offset}), "[There is more: go on with offset ")
		got.WriteString(page)
		_, _ = fmt.Sscanf(rest, "%d", &offset)
	}
	if got.String() != want.String() {
		t.Error("the pages differ from the file")
	}
}

func TestReadTakesConstantMemory(t *testing.T) {
	b := newBench(t)
	b.Put("f", strings.Repeat("x", 32<<20)+"\n"+strings.Repeat("line\n", 4<<20)+"last")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	b.Says("read_file", args{"path": "f", "offset": 4<<20 + 2}, "4194306\tlast\n")
	page := b.Does("read_file", args{"path": "f", "limit": 2})
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 4<<20 || !strings.Contains(page, "left out.]\n2\tline\n") {
		t.Errorf("used %d bytes, for a page that ends %q", used, page[max(len(page)-100, 0):])
	}
}

func TestWhatIsNotText(t *testing.T) {
	b := newBench(t)
	var picture bytes.Buffer
	b.Check(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))))
	b.Put("picture", picture.String(), "huge.png", picture.String()+strings.Repeat("x", 3<<20), "program", "\x7fELF\x00\x00", "dir/a", "")
	b.Check(syscall.Mkfifo(b.At("pipe"), 0o600))

	_, images := toolresult.Read(b.Tools[0].Run(t.Context(), b.Workspace, []byte(`{"path":"picture"}`)))
	if len(images) != 1 || !bytes.Equal(images[0].GetData(), picture.Bytes()) {
		t.Errorf("got %v", images)
	}
	b.Refuses("read_file", args{"path": "huge.png"}, "larger than the 3 MiB")
	for path, why := range map[string]string{"program": "binary file", "pipe": "named pipe", "dir": "is a folder", "missing": "does not exist"} {
		b.Refuses("read_file", args{"path": path}, why)
		b.Refuses("edit_file", args{"path": path, "old_string": "ELF", "new_string": "x"}, why)
	}
	b.Refuses("write_file", args{"path": "pipe", "content": ""}, "named pipe")
	b.Refuses("list_dir", args{"path": "pipe"}, "not a folder")
	b.Dir = "/dev"
	b.Refuses("read_file", args{"path": "zero"}, "device")
}

func TestEditChangesNothingElse(t *testing.T) {
	b := newBench(t)
	for _, c := range []struct{ before, from, to, after string }{
		{"a\nb\n", "b", "$1\\n", "a\n$1\\n\n"},
		{"a\nb", "a\n", "", "b"},
		{"a\r\nb\r\nc", "a\nb", "a\nx\nb", "a\r\nx\r\nb\r\nc"},
		{"a\r\nb\r\nc", "b\r\nc", "c\r\nd", "a\r\nc\r\nd"},
		{"a\r\nb", "b", "b\nc\n", "a\r\nb\r\nc\r\n"},
		{"a\r\nb\nc\r\n", "a\nb\nc", "a\nB\nC", "a\r\nB\nC\r\n"},
		{"a\r\nb\nc\r\n", "a\nb\n", "A\nb\n", "A\r\nb\nc\r\n"},
		{"\uFEFFé\n", "é", "è", "\uFEFFè\n"},
		{"caf\xe9 a\n", "a\n", "b\n", "caf\xe9 b\n"},
		{"\xff\xfea\x00\r\x00\n\x00", "a", "é\nb", "\xff\xfe\xe9\x00\r\x00\n\x00b\x00\r\x00\n\x00"},
		{"\xfe\xff\x00a\x00\n", "a", "b", "\xfe\xff\x00b\x00\n"},
	} {
		b.Put("f", c.before)
		b.Does("edit_file", args{"path": "f", "old_string": c.from, "new_string": c.to})
		b.Holds("f", c.after)
	}
	b.Put("f", "-\r\nx x\r\nx\n")
	b.Says("edit_file", args{"path": "f", "old_string": "x", "new_string": "x\nx", "replace_all": true}, "Edited f in 3 places, from line 2.")
	b.Holds("f", "-\r\nx\r\nx x\r\nx\r\nx\nx\n")
}

func TestAnUncertainEditIsRefused(t *testing.T) {
	b := newBench(t)
	const content = "one\n\ttwo words\none aaa caf\xe9\n"
	b.Put("f", content)
	for _, c := range [][3]string{
		{"one", "x", "2 places, first on lines 1 and 3"},
		{"aa", "x", "2 places"},
		{"three", "x", "not found"},
		{"    two words", "x", "white space"},
		{"", "x", "empty"},
		{"two", "two", "the same"},
		{"two", "é", "only ASCII"},
	} {
		b.Refuses("edit_file", args{"path": "f", "old_string": c[0], "new_string": c[1]}, c[2])
	}
	b.Refuses("edit_file", args{"path": "f", "old_string": "two"}, `"new_string" is required`)
	b.Refuses("write_file", args{"path": "f"}, `"content" is required`)
	b.Holds("f", content)
}

func TestAReplacedFileKeepsItsModeAndOwner(t *testing.T) {
	b := newBench(t)
	b.Put("f", "a")
	owner := os.Getuid()
	if owner == 0 {
		owner = 1234
		b.Check(os.Chown(b.At("f"), owner, owner))
	}
	b.Check(os.Chmod(b.At("f"), 0o771))
	b.Does("edit_file", args{"path": "f", "old_string": "a", "new_string": "b"})
	b.Does("write_file", args{"path": "f", "content": "c"})
	var st syscall.Stat_t
	if b.Check(syscall.Stat(b.At("f"), &st)); st.Mode&0o777 != 0o771 || int(st.Uid) != owner {
		t.Errorf("the mode is %o and the owner %d", st.Mode, st.Uid)
	}
	b.Says("list_dir", args{}, "f (1 bytes)\n")
}

func TestWhatIsReadOnlyStaysAsItIs(t *testing.T) {
	b := newBench(t)
	b.Put("f", "a", "dir/f", "a")
	b.Check(os.Chmod(b.At("f"), 0o444))
	b.Refuses("write_file", args{"path": "f", "content": "b"}, "file is read-only")
	b.Refuses("edit_file", args{"path": "f", "old_string": "a", "new_string": "b"}, "file is read-only")
	b.Holds("f", "a")
	if os.Getuid() != 0 {
		b.Check(os.Chmod(b.At("dir"), 0o555))
		b.Refuses("write_file", args{"path": "dir/f", "content": "b"}, "folder is read-only")
		b.Refuses("write_file", args{"path": "dir/new/f", "content": "b"}, "permission denied")
		b.Check(os.Chmod(b.At("dir"), 0o755))
	}
}

func TestParallelEditsLoseNothingAndReadersSeeWholeFiles(t *testing.T) {
	b := newBench(t)
	var before strings.Builder
	for i := range 40 {
		fmt.Fprintf(&before, "old %d;\n", i)
	}
	b.Says("write_file", args{"path": "new/dir/f", "content": before.String()}, "Created new/dir/f (310 bytes).")
	var calls sync.WaitGroup
	for i := range 40 {
		calls.Go(func() {
			b.Does("edit_file", args{"path": "new/dir/f", "old_string": fmt.Sprintf("old %d;", i), "new_string": fmt.Sprintf("new %d;", i)})
			if data, _ := os.ReadFile(b.At("new/dir/f")); len(data) != before.Len() {
				t.Errorf("a reader saw %d bytes", len(data))
			}
		})
	}
	calls.Wait()
	b.Holds("new/dir/f", strings.ReplaceAll(before.String(), "old", "new"))
}

func TestListPages(t *testing.T) {
	b := newBench(t)
	b.Says("list_dir", args{}, "[The folder is empty.]")
	b.Put("b/x", "", ".a", "12", "c\nd", "")
	b.Says("list_dir", args{"limit": 2}, ".a (2 bytes)\nb/\n[There are 1 more: go on with offset 3.]")
	b.Says("list_dir", args{"offset": 3}, "\"c\\nd\" (0 bytes)\n")
	b.Refuses("list_dir", args{"offset": 4}, "has 3 entries")
}
