package codeintel

import (
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	codeNoMethod        = -32601
	codeContentModified = -32801
	codeServerCancelled = -32802
)

type message struct {
	Version string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id,omitzero"`
	Method  string         `json:"method,omitzero"`
	Params  jsontext.Value `json:"params,omitzero"`
	Result  jsontext.Value `json:"result,omitzero"`
	Error   *rpcError      `json:"error,omitzero"`
}

type rpcError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (e *rpcError) Error() string {
	if e.Code == codeNoMethod {
		return "this language server cannot answer that kind of question; use grep"
	}
	return fmt.Sprintf("the language server says: %.1000s", e.Message)
}

func (m message) encode() []byte {
	m.Version = "2.0"
	return encode(m)
}

// encode cannot fail: it is given plain values, and bad UTF-8 is replaced.
func encode(value any) jsontext.Value {
	data, _ := json.Marshal(value, jsontext.AllowInvalidUTF8(true))
	return data
}

func decode(data []byte, into any) error {
	return json.Unmarshal(data, into, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), json.MatchCaseInsensitiveNames(true))
}
