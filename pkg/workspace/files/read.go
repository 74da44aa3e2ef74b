package files

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"

	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/toolresult"
	"github.com/parley-agents/parley/pkg/workspace"
)

const (
	defaultLines = 2000
	maxPage      = 128 << 10
	maxLine      = 64 << 10
	maxImage     = 3 << 20
	// A file is binary if a NUL comes this early.
	headSize = 4 << 10
)

type readArgs struct {
	Path   string `json:"path"`
	Offset uint   `json:"offset,omitzero"`
	Limit  uint   `json:"limit,omitzero"`
}

// reader lends each read its buffers.
type reader struct{ spare sync.Pool }

type buffers struct {
	in   *bufio.Reader
	page []byte
}

func newReader() *reader {
	return &reader{spare: sync.Pool{New: func() any { return &buffers{in: bufio.NewReaderSize(nil, maxLine)} }}}
}

func (r *reader) read(ctx context.Context, ws *workspace.Workspace, args readArgs) (*toolv1.Result, error) {
	found, err := ws.Find(args.Path)
	if len(found) == 0 {
		return nil, cmp.Or(err, errors.New("the path must name a file"))
	}
	p := found[0]
	file, err := p.Open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	b, _ := r.spare.Get().(*buffers)
	defer r.spare.Put(b)
	head := b.begin(file)
	if kind := http.DetectContentType(head); isBinary(head, kind) {
		return readBinary(p, kind)
	}
	page, err := b.readLines(ctx, max(args.Offset, 1), cmp.Or(args.Limit, defaultLines))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.Name, err)
	}
	return toolresult.Text(page), nil
}

// begin returns the start of a file's text. A failure comes again on reading.
func (b *buffers) begin(file *os.File) []byte {
	b.in.Reset(file)
	head, _ := b.in.Peek(headSize)
	if workspace.MayBeMarked(head) {
		b.in.Reset(workspace.Text(io.NewSectionReader(file, 0, math.MaxInt64)))
		head, _ = b.in.Peek(headSize)
	}
	return head
}

func isBinary(head []byte, kind string) bool {
	return bytes.IndexByte(head, 0) >= 0 || kind == "application/pdf" || kind == "image/jpeg"
}

func readBinary(p workspace.Path, kind string) (*toolv1.Result, error) {
	if !strings.HasPrefix(kind, "image/") {
		return nil, fmt.Errorf("%s is a binary file (%s, %d bytes), not text", p.Name, kind, p.Info.Size())
	}
	data, err := p.Read(maxImage)
	if err != nil {
		return nil, fmt.Errorf("%w; make a smaller copy of the image", err)
	}
	image, ok := toolresult.NewImage(data)
	if !ok {
		return nil, fmt.Errorf("%s is a binary file (%s, %d bytes); convert it to PNG, JPEG, GIF or WebP to see it", p.Name, kind, len(data))
	}
	return toolresult.Image(image), nil
}

func (b *buffers) readLines(ctx context.Context, first, limit uint) ([]byte, error) {
	skipped, err := skipLines(ctx, b.in, first-1)
	switch {
	case errors.Is(err, io.EOF) && skipped == 0:
		return []byte("[The file is empty.]"), nil
	case errors.Is(err, io.EOF):
		return nil, fmt.Errorf("offset %d is past the end: the file has %d line(s)", first, skipped)
	case err != nil:
		return nil, err
	}
	b.page = b.page[:0]
	for number := first; ; number++ {
		if _, err := b.in.Peek(1); errors.Is(err, io.EOF) {
			return b.page, nil
		}
		if number-first == limit || len(b.page) >= maxPage {
			return fmt.Appendf(b.page, "[There is more: go on with offset %d.]", number), nil
		}
		if b.page, err = appendLine(ctx, append(strconv.AppendUint(b.page, uint64(number), 10), '\t'), b.in); err != nil {
			return nil, err
		}
	}
}

// skipLines passes n lines. If nothing follows them, it returns io.EOF and how
// many the file has.
func skipLines(ctx context.Context, in *bufio.Reader, n uint) (skipped uint, err error) {
	var unfinished uint
	for {
		_, err := in.Peek(1)
		if err = cmp.Or(err, ctx.Err()); err != nil || skipped == n {
			return skipped + unfinished, err
		}
		chunk, _ := in.Peek(in.Buffered())
		if ends := uint(bytes.Count(chunk, []byte("\n"))); ends < n-skipped {
			skipped += ends
		} else {
			chunk, skipped = chunk[:bytes.IndexByte(chunk, '\n')+1], skipped+1
		}
		if unfinished = 0; chunk[len(chunk)-1] != '\n' {
			unfinished = 1
		}
		_, _ = in.Discard(len(chunk)) // it is buffered
	}
}

func appendLine(ctx context.Context, page []byte, in *bufio.Reader) ([]byte, error) {
	line, err := in.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		line = bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
		return append(append(page, line...), '\n'), unlessEOF(err)
	}
	page = append(append(page, line...), "… [The rest of this line is left out.]\n"...)
	_, err = skipLines(ctx, in, 1)
	return page, unlessEOF(err)
}

func unlessEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
