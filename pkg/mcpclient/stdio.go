package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/parley-agents/parley/pkg/mcpstdio"
	"github.com/parley-agents/parley/pkg/pause"
)

// lastWords is how long output is still read after the input broke.
const lastWords = 200 * time.Millisecond

// Stdio opens a session over a child's standard input and output. ctx limits
// only the negotiation, which waits for a slow start as long as ctx allows.
// See RestartError for a child that exits meanwhile.
//
// The caller owns the process, and the session the two pipes: they are closed
// by Close, or on failure, and closing must interrupt their I/O, as it does
// for os.Pipe. The session ends when stdout does, so call Close when the
// process exits in case a grandchild holds the pipe open. For a gentle stop,
// close stdin, wait for the exit, then call Close.
func Stdio(ctx context.Context, stdin io.WriteCloser, stdout io.ReadCloser, opts Options) (*Session, error) {
	s := newSession(opts)
	p := &pipes{stdin: stdin, stdout: stdout, reader: mcpstdio.NewReader(stdout, mcpstdio.MaxMessage), writer: mcpstdio.NewWriter(stdin)}
	s.transport = p
	s.spawn(func() { p.write(s) })
	s.spawn(func() { p.read(s) })
	opener := newProbe(s, p)
	t, err := opener.run(ctx)
	if err == nil {
		err = opener.confirm(ctx, t)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// pipes is the stdio transport.
type pipes struct {
	stdin  io.WriteCloser
	stdout io.ReadCloser
	reader *mcpstdio.Reader
	writer *mcpstdio.Writer
}

func (p *pipes) read(s *Session) {
	for from := new(source); ; {
		switch data, err := p.reader.Read(); {
		case errors.Is(err, mcpstdio.ErrTooLarge):
			s.oversized(from, data, p.reader.Skip)
		case err != nil:
			s.fail(fmt.Errorf("%w: it exited or closed its output", ErrClosed))
			return
		default:
			s.receive(from, data)
		}
	}
}

func (p *pipes) write(s *Session) {
	// Replies that the server wrote before it left may still be in the pipe.
	if p.writer.Run() != nil && pause.For(s.ctx, lastWords) == nil {
		s.fail(fmt.Errorf("%w: it exited or closed its input", ErrClosed))
	}
}

func (p *pipes) start(ctx context.Context, x *exchange, body []byte) (err error) {
	x.outgoing, err = p.send(ctx, body)
	return err
}

func (p *pipes) send(ctx context.Context, body []byte) (*mcpstdio.Outgoing, error) {
	outgoing, err := p.writer.Send(ctx, body)
	if errors.Is(err, mcpstdio.ErrStopped) {
		err = ErrClosed
	}
	return outgoing, err
}

func (p *pipes) withdraw(x *exchange) bool { return x.outgoing.Withdraw() }

func (p *pipes) notify(ctx context.Context, _ *terms, body []byte) error {
	_, err := p.send(ctx, body)
	return err
}

func (p *pipes) tell(_ *terms, body []byte) { p.writer.TrySend(body) }

func (p *pipes) close() {
	p.writer.Close()
	p.stdin.Close()
	p.stdout.Close()
}
