package mcpstdio_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/parley-agents/parley/pkg/mcpstdio"
)

func readAll(t *testing.T, in io.Reader, limit int) (frames []string) {
	t.Helper()
	r := mcpstdio.NewReader(in, limit)
	for {
		switch frame, err := r.Read(); {
		case errors.Is(err, mcpstdio.ErrTooLarge):
			frames = append(frames, "too large")
		case errors.Is(err, io.EOF):
			return frames
		case err != nil:
			t.Fatal(err)
		default:
			frames = append(frames, string(frame))
		}
	}
}

func TestReader(t *testing.T) {
	long := strings.Repeat("x", 50)
	for stream, want := range map[string][]string{
		"{}\r\n\n\nbanner\n[1]":                                    {"{}", "banner", "[1]"},
		"Content-Length: 3\r\n\r\n{\n}content-length:2\n\n[]":      {"{\n}", "[]"},
		"Content-Type: a\r\nContent-Length: 2\r\n\r\n{}\r\n{ }\n":  {"{}", "{ }"},
		"Content-Length: 2\r\nContent-Type: a\r\n\r\n{}":           {"{}"},
		"Content-Length: 900\n\na logged header\n{}\n":             {"a logged header", "{}"},
		"Content-Length: 900\n{}\nContent-Length: -1\n":            {"{}", "Content-Length: -1"},
		long + "\r\n" + long + "x\n{}\n":                           {long, "too large", "{}"},
		"Content-Length: 52\r\n\r\n{" + long + "}{}\n":             {"too large", "{}"},
		"Content-Length: 9223372036854775807\r\n\r\n{" + longer(1): {"too large"},
	} {
		if got := readAll(t, iotest.OneByteReader(strings.NewReader(stream)), len(long)); !slices.Equal(got, want) {
			t.Errorf("%.80q gave %q, want %q", stream, got, want)
		}
	}
}

func longer(n int) string { return strings.Repeat("x", n<<16) }

func TestBothEndsOfAnOversizedMessageAreKnown(t *testing.T) {
	body := "{start" + longer(5) + "end}"
	for _, stream := range []string{body + "\r\n", fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(body), body)} {
		r := mcpstdio.NewReader(strings.NewReader(stream+"next\n"), 100_000)
		head, err := r.Read()
		tail, _ := r.Skip()
		next, _ := r.Read()
		if !errors.Is(err, mcpstdio.ErrTooLarge) || !bytes.HasPrefix(head, []byte("{start")) || !bytes.HasSuffix(tail, []byte("xend}")) || string(next) != "next" {
			t.Errorf("%v, with %d and %d bytes, then %.20q", err, len(head), len(tail), next)
		}
	}
}

type countingBuffer struct {
	bytes.Buffer
	writes int
}

func (b *countingBuffer) Write(p []byte) (int, error) { b.writes++; return b.Buffer.Write(p) }

func TestWhatIsWrittenIsRead(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var stream bytes.Buffer
	var want []string
	w := mcpstdio.NewWriter(&stream)
	for i := range 200 {
		// Sizes gather around multiples of the buffers'.
		size := max(0, random.IntN(3)<<16+random.IntN(12)-10)
		if i%50 == 0 {
			size = 12 << 16
		}
		body := `["` + strings.Repeat(string(rune('a'+i%26)), size) + `"]`
		w.SetFraming([]mcpstdio.Framing{mcpstdio.Newline, mcpstdio.ContentLength}[random.IntN(2)])
		w.TrySend([]byte(body))
		want = append(want, body)
	}
	w.Close()
	if err := w.Run(); err != nil || !slices.Equal(readAll(t, &stream, mcpstdio.MaxMessage), want) {
		t.Errorf("the messages differ (%v)", err)
	}
}

func TestWaitingMessagesShareAWrite(t *testing.T) {
	var stream countingBuffer
	w := mcpstdio.NewWriter(&stream)
	w.TrySend([]byte("{\r\n}"))
	withdrawn, _ := w.Send(t.Context(), []byte("[1]"))
	written, _ := w.Send(t.Context(), []byte("[2]"))
	ok := withdrawn.Withdraw()
	w.Close()
	if err := w.Run(); err != nil || !ok || written.Withdraw() || stream.String() != "{  }\n[2]\n" || stream.writes != 1 {
		t.Errorf("%q in %d writes (%v)", stream.String(), stream.writes, err)
	}
}

// brokenAfter takes so many bytes.
type brokenAfter int

func (n brokenAfter) Write([]byte) (int, error) { return int(n), io.ErrClosedPipe }

func TestAMessageBehindABrokenWriteWasNotSent(t *testing.T) {
	w := mcpstdio.NewWriter(brokenAfter(len("[1]\n[")))
	var sent []*mcpstdio.Outgoing
	for _, body := range []string{"[1]", "[2]", "[3]"} {
		o, _ := w.Send(t.Context(), []byte(body))
		sent = append(sent, o)
	}
	if err := w.Run(); !errors.Is(err, io.ErrClosedPipe) || sent[0].Withdraw() || sent[1].Withdraw() || !sent[2].Withdraw() {
		t.Errorf("wrong fates after %v", err)
	}
	if _, err := w.Send(t.Context(), []byte("[4]")); !errors.Is(err, mcpstdio.ErrStopped) {
		t.Errorf("a later message: %v", err)
	}
}
