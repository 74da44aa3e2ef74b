package mcpclient

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/http/httpguts"
)

const (
	mirrorKeyword  = "x-mcp-header"
	maxSchemaDepth = 32
)

// mirror is an argument that 2026-07-28 repeats in an Mcp-Param header.
type mirror struct {
	path   []string
	header string
}

// learnMirrors lists the tools if a call needs their headers and nobody has.
func (s *Session) learnMirrors(ctx context.Context) {
	if s.terms.Load().mirrorsParams() && s.mirrors.Load() == nil {
		_, _ = s.Tools(ctx) // if a header is then missing, the server says so
	}
}

// describe sets the headers that repeat parts of a request's body.
func (s *Session) describe(h http.Header, r *request) {
	h.Set("Mcp-Method", r.method)
	if r.mayAsk() {
		h.Set("Mcp-Name", headerValue(r.name))
	}
	mirrors := s.mirrors.Load()
	if r.method != methodCall || mirrors == nil || len((*mirrors)[r.name]) == 0 {
		return
	}
	arguments := asObject(r.arguments)
	for _, m := range (*mirrors)[r.name] {
		v := arguments[m.path[0]]
		for _, name := range m.path[1:] {
			v = asObject(v)[name]
		}
		if value, ok := primitive(v); ok {
			h.Set("Mcp-Param-"+m.header, headerValue(value))
		}
	}
}

func primitive(v jsontext.Value) (string, bool) {
	switch v.Kind() {
	case '"':
		return text(v), true
	case '0':
		if f, err := strconv.ParseFloat(string(v), 64); err == nil && math.Abs(f) < 1<<53 {
			return strconv.FormatFloat(f, 'f', -1, 64), true
		}
		return string(v), true
	case 't', 'f':
		return string(v), true
	}
	return "", false
}

// headerValue wraps in Base64 whatever a header would not carry unchanged.
func headerValue(s string) string {
	const prefix, suffix = "=?base64?", "?="
	unsafe := strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' })
	if unsafe || strings.TrimSpace(s) != s || strings.HasPrefix(s, prefix) && strings.HasSuffix(s, suffix) {
		return prefix + base64.StdEncoding.EncodeToString([]byte(s)) + suffix
	}
	return s
}

// findMirrors reads a schema's x-mcp-header marks. The specification has a
// client drop a tool whose marks are wrong.
func findMirrors(schema jsontext.Value) (found mirrorSet, err error) {
	err = found.walk(schema, nil, true, 0)
	return found, err
}

type mirrorSet []mirror

// walk visits a schema or a list of them. direct says that only "properties"
// led here from the root.
func (set *mirrorSet) walk(schema jsontext.Value, path []string, direct bool, depth int) error {
	if !bytes.Contains(schema, []byte(mirrorKeyword)) {
		return nil
	}
	if depth > maxSchemaDepth {
		return errors.New("its x-mcp-header is nested too deeply")
	}
	node := asObject(schema)
	if mark := node[mirrorKeyword]; mark != nil {
		if err := set.add(text(mark), node["type"], path, direct); err != nil {
			return err
		}
	}
	var errs []error
	for name, property := range asObject(node["properties"]) {
		errs = append(errs, set.walk(property, append(slices.Clone(path), name), direct, depth+1))
	}
	for _, sub := range subschemas(node) {
		errs = append(errs, set.walk(sub, path, false, depth+1))
	}
	return errors.Join(errs...)
}

// subschemas lists a schema's schemas other than its properties.
func subschemas(node object) (subs []jsontext.Value) {
	for keyword, v := range node {
		switch keyword {
		case "$defs", "definitions", "patternProperties", "dependentSchemas", "dependencies":
			for _, sub := range asObject(v) {
				subs = append(subs, sub)
			}
		case "properties", "default", "const", "enum", "examples":
		default:
			var list []jsontext.Value
			if decode(v, &list) != nil {
				list = []jsontext.Value{v}
			}
			subs = append(subs, list...)
		}
	}
	return subs
}

func (set *mirrorSet) add(header string, kind jsontext.Value, path []string, direct bool) error {
	switch {
	case !direct || len(path) == 0:
		return fmt.Errorf("its x-mcp-header %q is not on a plain property", header)
	case !httpguts.ValidHeaderFieldName(header):
		return fmt.Errorf("its x-mcp-header %q is not a header name", header)
	case !slices.Contains([]string{"string", "integer", "boolean"}, text(kind)):
		return fmt.Errorf("its x-mcp-header %q is not on a string, integer or boolean", header)
	case slices.ContainsFunc(*set, func(m mirror) bool { return strings.EqualFold(m.header, header) }):
		return fmt.Errorf("its x-mcp-header %q is used twice", header)
	}
	*set = append(*set, mirror{path, header})
	return nil
}
