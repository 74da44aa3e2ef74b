package mcpstdio

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
)

const (
	bufferSize = 64 << 10
	// sparePieces is how many pieces of a long line are kept for the next one.
	sparePieces = 8
	// edgeSize is how much of each end of an oversized message is kept.
	edgeSize = 4 << 10
)

// ErrTooLarge reports a message past the reader's limit.
var ErrTooLarge = errors.New("the message is over the size limit")

// Lines reads lines of any length up to a limit, in twice a line's memory.
type Lines struct {
	in    *bufio.Reader
	limit int
	spare [][]byte

	// What is known of an oversized line that has not been skipped yet.
	tail    []byte
	midLine bool
}

// NewLines reads lines of at most limit bytes from in, which the caller may
// also read between lines.
func NewLines(in *bufio.Reader, limit int) *Lines { return &Lines{in: in, limit: limit} }

// Read returns the next line without its ending. The caller owns the bytes.
// As soon as a line passes the limit, Read returns its start with ErrTooLarge.
func (l *Lines) Read() ([]byte, error) {
	if _, err := l.Skip(); err != nil {
		return nil, err
	}
	pieces, size := l.spare[:0], 0
	for {
		piece, err := l.in.ReadSlice('\n')
		more := errors.Is(err, bufio.ErrBufferFull)
		size += len(piece)
		switch {
		case size > l.limit+len("\r\n"):
			return l.oversized(append(pieces, piece), more), ErrTooLarge
		case more:
			pieces = append(pieces, l.hold(len(pieces), piece))
		case err != nil && size == 0:
			return nil, err
		case len(pieces) == 0:
			return l.within(bytes.Clone(trimEnding(piece)))
		default:
			return l.within(trimEnding(bytes.Join(append(slices.Clip(pieces), piece), nil)))
		}
	}
}

func (l *Lines) within(line []byte) ([]byte, error) {
	if len(line) > l.limit {
		return l.oversized([][]byte{line}, false), ErrTooLarge
	}
	return line, nil
}

// hold copies the nth piece of a line out of the read buffer.
func (l *Lines) hold(n int, piece []byte) []byte {
	if n < len(l.spare) {
		return append(l.spare[n][:0], piece...)
	}
	piece = bytes.Clone(piece)
	if n < sparePieces {
		l.spare = append(l.spare, piece)
	}
	return piece
}

func (l *Lines) oversized(pieces [][]byte, more bool) (head []byte) {
	l.spare, l.midLine = nil, more
	for _, piece := range pieces {
		head = append(head, piece[:min(len(piece), edgeSize-len(head))]...)
		l.tail = keepTail(l.tail, piece)
	}
	return head
}

// Skip discards the rest of a line for which Read gave ErrTooLarge, and
// returns its end. The next Read does so by itself.
func (l *Lines) Skip() (tail []byte, err error) {
	tail, l.tail = l.tail, nil
	for l.midLine {
		var piece []byte
		piece, err = l.in.ReadSlice('\n')
		tail = keepTail(tail, piece)
		l.midLine = errors.Is(err, bufio.ErrBufferFull)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return trimEnding(tail), err
}

func keepTail(tail, piece []byte) []byte {
	tail = append(tail, piece[max(0, len(piece)-edgeSize):]...)
	return tail[max(0, len(tail)-edgeSize):]
}

func trimEnding(line []byte) []byte {
	return bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
}
