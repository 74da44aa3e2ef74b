package toolresult

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// appendQuoted is jsontext.AppendQuote, eight bytes at a time: quoting a file's
// text was the largest cost of reading it.
func appendQuoted(b, text []byte) []byte {
	if !utf8.Valid(text) {
		b, _ = jsontext.AppendQuote(b, text) // it replaces what is not UTF-8
		return b
	}
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	b = append(b, '"')
	for len(text) >= 8 {
		word := binary.LittleEndian.Uint64(text)
		b = binary.LittleEndian.AppendUint64(b, word)
		// The lowest bit that is set marks the first control character, quote or backslash.
		special := ((word - ones*' ') | ((word ^ ones*'"') - ones) | ((word ^ ones*'\\') - ones)) &^ word & highs
		if special == 0 {
			text = text[8:]
			continue
		}
		plain := bits.TrailingZeros64(special) / 8
		b, text = appendByte(b[:len(b)-8+plain], text[plain]), text[plain+1:]
	}
	for _, c := range text {
		b = appendByte(b, c)
	}
	return append(b, '"')
}

func appendByte(b []byte, c byte) []byte {
	const hex = "0123456789abcdef"
	switch {
	case c == '\n':
		return append(b, '\\', 'n')
	case c == '\t':
		return append(b, '\\', 't')
	case c == '"' || c == '\\':
		return append(b, '\\', c)
	case c < ' ':
		return append(b, '\\', 'u', '0', '0', hex[c>>4], hex[c&0xf])
	default:
		return append(b, c)
	}
}
