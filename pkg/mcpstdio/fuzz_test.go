package mcpstdio_test

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/mcpstdio"
)

const refused = "(too large)"

// drain lists what read returns until the stream ends.
func drain(read func() ([]byte, error)) (frames []string) {
	for {
		switch frame, err := read(); {
		case errors.Is(err, mcpstdio.ErrTooLarge):
			frames = append(frames, refused)
		case err != nil:
			return frames
		default:
			frames = append(frames, string(frame))
		}
	}
}

func FuzzLinesAgreeWithTheStandardScanner(f *testing.F) {
	f.Add("one\r\n\ntwo\rthree\nunfinished\r", uint8(8))
	f.Add(strings.Repeat("x", 200)+"\n"+strings.Repeat("y", 40)+"\nz", uint8(40))
	f.Add(strings.Repeat("x", 15)+"\r\nnext\n", uint8(15))
	f.Fuzz(func(t *testing.T, stream string, limit uint8) {
		var want []string
		scanner := bufio.NewScanner(strings.NewReader(stream))
		for scanner.Buffer(nil, len(stream)+1); scanner.Scan(); {
			if want = append(want, scanner.Text()); len(scanner.Text()) > int(limit) {
				want[len(want)-1] = refused
			}
		}
		lines := mcpstdio.NewLines(bufio.NewReaderSize(strings.NewReader(stream), 16), int(limit))
		if got := drain(lines.Read); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func FuzzFramesDoNotDependOnHowTheBytesArrive(f *testing.F) {
	f.Add("banner\nContent-Length: 2\r\n\r\n{}{\"a\":1}\ncontent-length:99\n\n[1]", uint8(20))
	f.Add("Content-Length: 9223372036854775807\r\nContent-Type: x\r\n\r\n{}\n", uint8(40))
	f.Add("Content-Length: -1\n\n{}\nContent-Length: 0\n\n{}\nContent-Length: 3\n\nabc\n", uint8(30))
	f.Fuzz(func(t *testing.T, stream string, limit uint8) {
		whole := drain(mcpstdio.NewReader(strings.NewReader(stream), int(limit)).Read)
		if bytewise := drain(mcpstdio.NewReader(iotest.OneByteReader(strings.NewReader(stream)), int(limit)).Read); !slices.Equal(whole, bytewise) {
			t.Fatalf("%q at once, and %q byte by byte", whole, bytewise)
		}
		for _, frame := range whole {
			if frame != refused && (len(frame) > int(limit) || !strings.Contains(stream, frame)) {
				t.Fatalf("read %q", frame)
			}
		}
	})
}

func FuzzWhatIsWrittenIsRead(f *testing.F) {
	f.Add("{\r\n \"a\": \"Content-Length: 1\\n\\n\"\n}", uint8(0b0110))
	f.Add("[\n\n{}\r]", uint8(0b1001))
	f.Fuzz(func(t *testing.T, message string, framings uint8) {
		if !strings.HasPrefix(message, "{") && !strings.HasPrefix(message, "[") || !jsontext.Value(message).IsValid() {
			return
		}
		var stream bytes.Buffer
		writer := mcpstdio.NewWriter(&stream)
		for i := range 8 {
			writer.SetFraming([]mcpstdio.Framing{mcpstdio.Newline, mcpstdio.ContentLength}[framings>>i&1])
			writer.TrySend([]byte(message))
		}
		writer.Close()
		if err := writer.Run(); err != nil {
			t.Fatal(err)
		}
		reader, want := mcpstdio.NewReader(&stream, mcpstdio.MaxMessage), jsontext.Value(message)
		_ = want.Compact() // it is valid
		for range 8 {
			frame, err := reader.Read()
			if got := jsontext.Value(frame); err != nil || got.Compact() != nil || !bytes.Equal(got, want) {
				t.Fatalf("read %q, %v", frame, err)
			}
		}
		if frame, err := reader.Read(); !errors.Is(err, io.EOF) {
			t.Fatalf("then read %q, %v", frame, err)
		}
	})
}
