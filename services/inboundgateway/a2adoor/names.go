package a2adoor

import (
	"bytes"
	"errors"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// withJSONNames spells a request's keys as the SDK reads them. A2A 1.0 is
// ProtoJSON, in which context_id stands for contextId; the SDK would pass over
// it, and begin another conversation. JSON that is wrong is left for the SDK to refuse.
func withJSONNames(body []byte) []byte {
	signs := []string{
		`_id"`, `_ids"`, `_length"`, `_type"`, `_size"`, `_token"`, `_config"`, `_immediately"`, `_after"`, `_artifacts"`,
		`\u005`, `\u006`, `\u007`, // one of those, escaped
	}
	if !slices.ContainsFunc(signs, func(sign string) bool { return bytes.Contains(body, []byte(sign)) }) {
		return body
	}
	var renamed bytes.Buffer
	dec, enc := jsontext.NewDecoder(bytes.NewBuffer(body)), jsontext.NewEncoder(&renamed)
	for {
		if err := copyRenaming(enc, dec); errors.Is(err, io.EOF) {
			return renamed.Bytes()
		} else if err != nil {
			return body
		}
	}
}

// queryWithJSONNames does the same for a query, or a filter would go unheeded.
func queryWithJSONNames(query url.Values) string {
	renamed := url.Values{}
	for name, values := range query {
		renamed[camelCase(name)] = values
	}
	return renamed.Encode()
}

// copyRenaming copies one token, or a key and a value whose own keys are the caller's.
func copyRenaming(enc *jsontext.Encoder, dec *jsontext.Decoder) error {
	token, err := dec.ReadToken()
	if err != nil {
		return err
	}
	if within, n := dec.StackIndex(dec.StackDepth()); token.Kind() != '"' || within != '{' || n%2 == 0 {
		return enc.WriteToken(token)
	}
	name := camelCase(token.String())
	if err := enc.WriteToken(jsontext.String(name)); err != nil || name != "data" && name != "metadata" {
		return err
	}
	value, err := dec.ReadValue()
	if err != nil {
		return err
	}
	return enc.WriteValue(value)
}

func camelCase(name string) string {
	words := strings.Split(name, "_")
	for i := 1; i < len(words); i++ {
		if word := words[i]; word != "" {
			words[i] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return strings.Join(words, "")
}
