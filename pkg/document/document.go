// Package document reads YAML, JSON5 and JSON with comments into one kind of
// tree, whose nodes know their line, and edits the text in place.
//
// An edit changes the one value that it names. Comments, order and layout stay.
package document

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Syntax is the language of a document.
type Syntax int

// The syntaxes. JSONC is read as leniently as JSON5, except that an unknown
// escape, as in an unescaped Windows path, is an error. It is written as JSON.
const (
	YAML Syntax = iota
	JSON5
	JSONC
)

const maxDepth = 64

// Document is a text and its tree.
type Document struct {
	// Text is UTF-8, however the file was saved.
	Text string
	// Root is a Null for a document that holds no value.
	Root   *Node
	syntax Syntax
}

// SyntaxError says where a text stops making sense. It quotes no value.
type SyntaxError struct {
	Line    int
	Message string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// Parse reads a file's content. Its error is a *SyntaxError.
func Parse(syntax Syntax, data []byte) (*Document, error) {
	text, err := Decode(data)
	if err != nil {
		return nil, err
	}
	doc := &Document{Text: text, syntax: syntax}
	if syntax == YAML {
		doc.Root, err = parseYAML(text)
	} else {
		doc.Root, err = parseJSON5(text, syntax)
	}
	if err != nil {
		return nil, err
	}
	return doc, nil
}

// Decode returns the text of a file in UTF-8, or in UTF-16 with a byte order mark.
func Decode(data []byte) (string, error) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	if err != nil {
		return "", &SyntaxError{1, err.Error()}
	}
	for i, r := range text {
		if r == 0 || r == utf8.RuneError && !strings.HasPrefix(text[i:], "\uFFFD") {
			return "", &SyntaxError{1 + lineBreaks(text[:i]), "this is not UTF-8 text; save the file as UTF-8"}
		}
	}
	return text, nil
}

func lineBreaks(text string) int {
	return strings.Count(text, "\n") + strings.Count(text, "\r") - strings.Count(text, "\r\n")
}
