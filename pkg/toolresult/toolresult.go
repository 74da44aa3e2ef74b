// Package toolresult writes and reads MCP tool results.
package toolresult

import (
	"fmt"

	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
)

// Text is a successful result that says text.
func Text[T string | []byte](text T) *toolv1.Result { return &toolv1.Result{Json: encode(text, `}]}`)} }

// Errorf is a failed result.
func Errorf(format string, args ...any) *toolv1.Result {
	return &toolv1.Result{Json: encode(fmt.Sprintf(format, args...), `}],"isError":true}`), IsError: true}
}

func encode[T string | []byte](text T, end string) []byte {
	b := make([]byte, 0, len(text)+len(text)/5+64) // room for the escapes of ordinary text
	return append(appendQuoted(append(b, `{"content":[{"type":"text","text":`...), []byte(text)), end...)
}
