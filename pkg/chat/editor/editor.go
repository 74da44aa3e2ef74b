// Package editor is a multi-line input with the usual shell keys, and a history
// that is kept across runs. What is pasted stays as it is, tabs included.
package editor

import (
	"slices"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"github.com/parley-agents/parley/pkg/chat/termtext"
)

// Only so many characters on either side of the cursor are laid out.
const window = 4000

// Editor is text with a cursor. The zero value is empty and ready.
type Editor struct {
	text, cut []rune
	at        int
}

func (e *Editor) String() string { return string(e.text) }

// Empty reports whether there is no text.
func (e *Editor) Empty() bool { return len(e.text) == 0 }

// Set replaces the text, and puts the cursor at its end.
func (e *Editor) Set(text string) {
	e.text = []rune(text)
	e.at = len(e.text)
}

// Insert adds text at the cursor. Terminals paste line ends as carriage returns.
func (e *Editor) Insert(text string) {
	runes := []rune(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text))
	e.text = slices.Insert(e.text, e.at, runes...)
	e.at += len(runes)
}

// Press acts on a key, by its name. It reports false for one that means nothing
// here, such as up on the first line.
func (e *Editor) Press(key string) bool {
	if to, ok := e.motion(key); ok {
		e.at = to
		return true
	}
	switch key {
	case "backspace", "ctrl+h", "shift+backspace":
		e.remove(max(e.at-1, 0), e.at)
	case "delete", "ctrl+d":
		e.remove(e.at, min(e.at+1, len(e.text)))
	case "ctrl+w", "alt+backspace":
		e.cut = e.remove(e.wordStart(), e.at)
	case "alt+d":
		e.cut = e.remove(e.at, e.wordEnd())
	case "ctrl+u":
		e.cut = e.remove(e.lineStart(e.at), e.at)
	case "ctrl+k":
		e.cut = e.remove(e.at, e.lineEnd(e.at))
	case "ctrl+y":
		e.Insert(string(e.cut))
	case "ctrl+j", "alt+enter", "shift+enter":
		e.Insert("\n")
	default:
		return false
	}
	return true
}

func (e *Editor) motion(key string) (to int, ok bool) {
	start, end := e.lineStart(e.at), e.lineEnd(e.at)
	switch key {
	case "left", "ctrl+b":
		return max(e.at-1, 0), true
	case "right", "ctrl+f":
		return min(e.at+1, len(e.text)), true
	case "alt+left", "ctrl+left", "alt+b":
		return e.wordStart(), true
	case "alt+right", "ctrl+right", "alt+f":
		return e.wordEnd(), true
	case "home", "ctrl+a":
		return start, true
	case "end", "ctrl+e":
		return end, true
	case "up", "ctrl+p":
		return min(e.lineStart(max(start-1, 0))+e.at-start, start-1), start > 0
	case "down", "ctrl+n":
		return min(end+1+e.at-start, e.lineEnd(min(end+1, len(e.text)))), end < len(e.text)
	}
	return 0, false
}

func (e *Editor) remove(from, to int) []rune {
	removed := slices.Clone(e.text[from:to])
	e.text, e.at = slices.Delete(e.text, from, to), from
	return removed
}

func (e *Editor) back(at int, over func(rune) bool) int {
	for at > 0 && over(e.text[at-1]) {
		at--
	}
	return at
}

func (e *Editor) ahead(at int, over func(rune) bool) int {
	for at < len(e.text) && over(e.text[at]) {
		at++
	}
	return at
}

func inLine(r rune) bool { return r != '\n' }
func inWord(r rune) bool { return !unicode.IsSpace(r) }

func (e *Editor) lineStart(at int) int { return e.back(at, inLine) }
func (e *Editor) lineEnd(at int) int   { return e.ahead(at, inLine) }
func (e *Editor) wordStart() int       { return e.back(e.back(e.at, unicode.IsSpace), inWord) }
func (e *Editor) wordEnd() int         { return e.ahead(e.ahead(e.at, unicode.IsSpace), inWord) }

// View lays out at most height lines around the cursor, and says where it is in them.
func (e *Editor) View(width, height int) (lines []string, x, y int) {
	before := termtext.Printable(string(e.text[max(0, e.at-window):e.at]))
	after := termtext.Printable(string(e.text[e.at:min(len(e.text), e.at+window)]))
	head := termtext.Fold(before+" ", width) // the space stands for the cursor
	x, y = ansi.StringWidth(head[len(head)-1])-1, len(head)-1
	lines = termtext.Fold(before+after, width)
	if y == len(lines) {
		lines = append(lines, "")
	}
	top := max(0, y-height+1)
	return lines[top:min(len(lines), top+height)], x, y - top
}
