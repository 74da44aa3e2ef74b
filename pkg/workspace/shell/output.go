package shell

import (
	"fmt"
	"strings"
)

// kept is how much stays of each end of a command's output.
const kept = 15 << 10

// output keeps the start and the end of all that is written to it.
type output struct {
	head, tail []byte
	total      int64
}

func (o *output) Write(p []byte) (int, error) {
	o.total += int64(len(p))
	n := min(len(p), kept-len(o.head))
	o.head, o.tail = append(o.head, p[:n]...), append(o.tail, p[n:]...)
	if len(o.tail) > 2*kept {
		o.tail = o.tail[:copy(o.tail, o.tail[len(o.tail)-kept:])]
	}
	return len(p), nil
}

// String is empty or ends a line.
func (o *output) String() string {
	text := string(o.head) + string(o.tail)
	if o.total > 2*kept {
		head, tail := wholeLines(text[:kept], text[len(text)-kept:])
		text = fmt.Sprintf("%s[%d bytes are left out here; send the output to a file to see it all.]\n%s",
			endLine(head), o.total-int64(len(head)+len(tail)), tail)
	}
	return endLine(text)
}

// wholeLines drops the lines that were cut, unless they are long. A secret that
// was cut in two would not be masked.
func wholeLines(head, tail string) (_, _ string) {
	if end := strings.LastIndexByte(head, '\n'); end > kept/2 {
		head = head[:end+1]
	}
	if start := strings.IndexByte(tail, '\n'); start < kept/2 {
		tail = tail[start+1:]
	}
	return head, tail
}

func endLine(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}
