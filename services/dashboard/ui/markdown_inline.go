package ui

import (
	"bytes"

	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// The parsers here stand in for goldmark's extension package, which would
// compile its regular expressions at the start of every command.

// struck finds ~~text~~. One tilde means "about", or a home folder.
type struck struct{}

func (struck) Trigger() []byte { return []byte("~") }

func (s struck) Parse(_ ast.Node, block text.Reader, pc parser.Context) ast.Node {
	before := block.PrecendingCharacter()
	line, at := block.PeekLine()
	if before == '~' || bytes.HasPrefix(line, []byte("~~~")) {
		return nil
	}
	mark := parser.ScanDelimiter(line, before, 2, s)
	if mark == nil {
		return nil
	}
	mark.Segment = at.WithStop(at.Start + mark.OriginalLength)
	block.Advance(mark.OriginalLength)
	pc.PushDelimiter(mark)
	return mark
}

func (struck) IsDelimiter(b byte) bool { return b == '~' }

func (struck) CanOpenCloser(opener, closer *parser.Delimiter) bool { return opener.Char == closer.Char }

func (struck) OnMatch(int) ast.Node { return gfm.NewStrikethrough() }

func renderStruck(w util.BufWriter, _ []byte, _ ast.Node, entering bool) (ast.WalkStatus, error) {
	tag := "</del>"
	if entering {
		tag = "<del>"
	}
	_, err := w.WriteString(tag)
	return ast.WalkContinue, err
}

// taskBoxes finds the [ ] or [x] that begins an item of a list. It becomes a
// character, so that foreign text makes no control.
type taskBoxes struct{}

func (taskBoxes) Trigger() []byte { return []byte("[") }

func (taskBoxes) Parse(parent ast.Node, block text.Reader, _ parser.Context) ast.Node {
	line, _ := block.PeekLine()
	if parent.HasChildren() || parent.PreviousSibling() != nil || parent.Parent().Kind() != ast.KindListItem {
		return nil
	}
	for written, box := range map[string]string{"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "} {
		if bytes.HasPrefix(line, []byte(written)) {
			block.Advance(len(written))
			return ast.NewString([]byte(box))
		}
	}
	return nil
}
