package secret

import (
	"encoding/base64"
	"html"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The base64 of a shorter value could turn up in an image by chance.
const minEncoded = 8

// spellings is a value as it may come back from a server that repeats a request:
// first as it is, then in a URL, in a page, in JSON, or in a header for Basic authentication.
func spellings(value string) []string {
	plain := inJSON(value, false)
	forms := []string{
		value, url.QueryEscape(value), url.PathEscape(value), html.EscapeString(value),
		plain, inJSON(value, true), strings.ReplaceAll(plain, "/", `\/`),
	}
	if len(value) >= minEncoded && !isWord(value) {
		forms = append(forms, inBase64(value, 0), inBase64(value, 1), inBase64(value, 2))
	}
	return forms
}

func inJSON(value string, forHTML bool) string {
	quoted, _ := json.Marshal(value, jsontext.AllowInvalidUTF8(true), jsontext.EscapeForHTML(forHTML)) // a string always encodes
	return string(quoted[1 : len(quoted)-1])
}

// inBase64 is the characters that value alone decides, when it begins at offset.
func inBase64(value string, offset int) string {
	const byteBits, characterBits = 8, 6
	text := base64.RawStdEncoding.EncodeToString(append(make([]byte, offset), value...))
	return text[(offset*byteBits+characterBits-1)/characterBits : (offset+len(value))*byteBits/characterBits]
}
