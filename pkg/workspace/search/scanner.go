package search

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/parley-agents/parley/pkg/workspace"
)

const (
	chunkSize = 128 << 10
	// A longer line is searched in pieces.
	maxChunk = 16 << 20
	// A file is binary if a NUL comes this early.
	headSize = 4 << 10
	// A longer line is shown only around its match.
	maxShown = 400
)

var errBinary = errors.New("it is a binary file, which grep does not search")

// scanner searches one file after another, a chunk of whole lines at a time.
type scanner struct {
	matcher        *matcher
	mode           string
	context, limit int
	buf            []byte
	results        []string
	size           int
	fileState
}

type fileState struct {
	name    string
	matches int
	// line is the number of the line at counted.
	line, counted int
	// shown is the last line in the results, and owed how many more follow it as context.
	shown, owed int
}

func (g *grepping) newScanner() *scanner {
	return &scanner{
		matcher: g.pattern.newMatcher(), mode: cmp.Or(g.args.Mode, showContent), context: int(g.args.Context), limit: g.answer.limit,
		buf: make([]byte, chunkSize),
	}
}

// full reports whether the results would overflow an empty answer.
func (s *scanner) full() bool { return len(s.results) > s.limit || s.size > 2*maxAnswer }

func (s *scanner) scanEntry(ctx context.Context, in *workspace.Folder, name string) error {
	file, err := in.File(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return s.scan(ctx, in.Join(name), file, file.Size)
}

func (s *scanner) scan(ctx context.Context, name string, file io.ReaderAt, size int64) error {
	s.fileState = fileState{name: name, line: 1}
	var in io.Reader = io.NewSectionReader(file, 0, size)
	n, err := io.ReadFull(in, s.buf[:chunkSize])
	if workspace.MayBeMarked(s.buf[:n]) {
		in = workspace.Text(io.NewSectionReader(file, 0, size))
		n, err = io.ReadFull(in, s.buf[:chunkSize])
	}
	if bytes.IndexByte(s.buf[:min(n, headSize)], 0) >= 0 {
		return errBinary
	}
	from := 0
	for ; err == nil && !s.finished(); err = cmp.Or(err, ctx.Err()) {
		var more int
		from, n = s.advance(from, n)
		more, err = io.ReadFull(in, s.buf[n:])
		n += more
	}
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	s.search(s.buf[:n], from)
	s.summarise()
	return nil
}

func (s *scanner) finished() bool { return s.full() || s.mode == showFiles && s.matches > 0 }

// advance searches the whole lines in buf[from:n], and makes room for more. It
// keeps the unfinished line, and before it those that may be wanted as context.
func (s *scanner) advance(from, n int) (_, _ int) {
	end := from + bytes.LastIndexByte(s.buf[from:n], '\n') + 1
	if n-end > maxChunk/2 {
		end = n
	}
	s.search(s.buf[:end], from)
	s.lineAt(s.buf, end)
	keep := end
	if before, _ := linesBefore(s.buf, end, s.context); end-before < maxChunk/4 {
		keep = before
	}
	n, s.counted = copy(s.buf, s.buf[keep:n]), end-keep
	if n > len(s.buf)/2 && len(s.buf) < maxChunk {
		s.buf = slices.Grow(s.buf, len(s.buf))[:2*len(s.buf)]
	}
	return end - keep, n
}

func (s *scanner) search(text []byte, from int) {
	s.matcher.reset()
	for !s.finished() {
		start, end, found := s.matcher.next(text, from)
		s.showAfter(text[:start], from)
		if !found {
			return
		}
		if s.matches++; s.mode == showContent {
			s.showMatch(text, start, end)
		}
		from = min(end+1, len(text))
	}
}

func (s *scanner) summarise() {
	switch {
	case s.matches > 0 && s.mode == showFiles:
		s.results = append(s.results, workspace.Display(s.name)+"\n")
	case s.matches > 0 && s.mode == showCount:
		s.results = append(s.results, fmt.Sprintf("%s:%d\n", workspace.Display(s.name), s.matches))
	}
}

func (s *scanner) lineAt(text []byte, offset int) int {
	s.line, s.counted = s.line+bytes.Count(text[s.counted:offset], []byte("\n")), offset
	return s.line
}

// linesBefore goes back from the start of a line by up to n more.
func linesBefore(text []byte, start, n int) (_, found int) {
	for ; found < n && start > 0; found++ {
		start = bytes.LastIndexByte(text[:start-1], '\n') + 1
	}
	return start, found
}

func (s *scanner) showMatch(text []byte, start, end int) {
	number := s.lineAt(text, start)
	from, before := linesBefore(text, start, min(s.context, number-s.shown-1))
	var result []byte
	if s.context > 0 && s.shown > 0 && number-before > s.shown+1 {
		result = []byte("--\n")
	}
	s.shown = number - before - 1
	for line := range bytes.Lines(text[from:start]) {
		result = s.appendLine(result, '-', line)
	}
	result = s.appendLine(result, ':', text[start:end])
	s.results, s.size, s.owed = append(s.results, string(result)), s.size+len(result), s.context
}

// showAfter adds to the last match the lines that it is owed from text[from:].
func (s *scanner) showAfter(text []byte, from int) {
	if s.owed == 0 {
		return
	}
	var after []byte
	for line := range bytes.Lines(text[from:]) {
		after = s.appendLine(after, '-', line)
		if s.owed--; s.owed == 0 {
			break
		}
	}
	s.results[len(s.results)-1] += string(after)
	s.size += len(after)
}

func (s *scanner) appendLine(result []byte, mark byte, line []byte) []byte {
	s.shown++
	result = strconv.AppendInt(append(append(result, workspace.Display(s.name)...), mark), int64(s.shown), 10)
	return append(append(append(result, mark), s.excerpt(trimEnd(line))...), '\n')
}

func (s *scanner) excerpt(line []byte) []byte {
	if len(line) <= maxShown {
		return line
	}
	start := 0
	if at := s.matcher.exact.FindIndex(line); at != nil {
		start = max(at[0]-maxShown/4, 0)
	}
	end := min(start+maxShown, len(line))
	return fmt.Appendf(nil, "[bytes %d-%d of %d] %s", start+1, end, len(line), bytes.ToValidUTF8(line[start:end], nil))
}

func trimEnd(line []byte) []byte {
	return bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
}
