package markdown

import (
	"strings"

	"github.com/parley-agents/parley/pkg/chat/termtext"
)

// Stream lays out a document that comes in pieces. Lines are given out for good
// once nothing that follows can change them. The zero value is ready.
type Stream struct {
	text []byte
	// What lies before settled has been given out, and before scanned looked at.
	settled, scanned int
	// fence is the line that opened the code block that scanned lies in, and
	// reopen the one for settled.
	fence, reopen string
	afterBlank    bool
}

// Write adds text, and returns the lines that it settles. Each block begins
// with an empty line.
func (s *Stream) Write(text string, page termtext.Page) (lines []string) {
	s.text = append(s.text, text...)
	for line := range strings.Lines(string(s.text[s.scanned:])) {
		if s.fence == "" && s.afterBlank && !strings.ContainsAny(line[:1], " \t\r\n") {
			lines, s.afterBlank = append(lines, s.settle(page)...), false
		}
		if !strings.HasSuffix(line, "\n") {
			break
		}
		s.scanned += len(line)
		if s.scan(line) {
			lines = append(lines, s.settle(page)...)
		}
	}
	return lines
}

// scan reports whether line belongs to a code block at the margin, which
// settles line by line.
func (s *Stream) scan(line string) bool {
	trimmed := strings.TrimSpace(line)
	s.afterBlank = trimmed == ""
	if s.fence == "" {
		s.fence = openingFence(line)
		return false
	}
	if strings.HasPrefix(trimmed, s.fence) && strings.Trim(trimmed, s.fence[:1]) == "" && !strings.HasPrefix(line, "    ") && line[0] != '\t' {
		s.fence = ""
	}
	return true
}

func openingFence(line string) string {
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return ""
	}
	info := strings.TrimLeft(line, line[:1])
	if line[0] == '`' && strings.Contains(info, "`") {
		return ""
	}
	return line[:len(line)-len(info)]
}

func (s *Stream) settle(page termtext.Page) []string {
	lines := s.render(s.scanned, page)
	s.settled, s.reopen = s.scanned, s.fence
	return lines
}

// Rest lays out what has not settled.
func (s *Stream) Rest(page termtext.Page) []string { return s.render(len(s.text), page) }

func (s *Stream) render(end int, page termtext.Page) []string {
	source := string(s.text[s.settled:end])
	if source == "" {
		return nil
	}
	if s.reopen != "" {
		return Render(s.reopen+"\n"+source, page)
	}
	if lines := Render(source, page); len(lines) > 0 {
		return append([]string{""}, lines...)
	}
	return nil
}

// Finish takes the whole text as it was stored, returns the lines that are still
// owed, and starts over. If pieces were lost, that is all of them.
func (s *Stream) Finish(whole string, page termtext.Page) []string {
	if !strings.HasPrefix(whole, string(s.text[:s.settled])) {
		*s = Stream{}
	}
	*s = Stream{text: s.text[:s.settled], settled: s.settled, scanned: s.settled, fence: s.reopen, reopen: s.reopen}
	lines := s.Write(whole[s.settled:], page)
	lines = append(lines, s.Rest(page)...)
	*s = Stream{}
	return lines
}
