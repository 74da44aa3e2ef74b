// Package toolresult writes and reads MCP tool results.
package toolresult

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
)

// Text is a successful result that says text.
func Text(text string) *toolv1.Result { return &toolv1.Result{Json: encode(text, `}]}`)} }

// Errorf is a failed result.
func Errorf(format string, args ...any) *toolv1.Result {
	return &toolv1.Result{Json: encode(fmt.Sprintf(format, args...), `}],"isError":true}`), IsError: true}
}

func encode(text, end string) []byte {
	b, _ := jsontext.AppendQuote([]byte(`{"content":[{"type":"text","text":`), text) // bad UTF-8 is replaced
	return append(b, end...)
}
