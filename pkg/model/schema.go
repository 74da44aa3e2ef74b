package model

import (
	"bytes"
	"net/url"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	maxSchemaDepth = 32
	// maxReferences bounds the targets that one schema may refer to.
	maxReferences = 512
)

// adapter rewrites a tool's schema as JSON Schema 2020-12 that providers take.
// It only ever loosens one, and the tool still checks what it is given.
type adapter struct {
	original jsontext.Value
	// targets maps each reference met to its name in defs, or to "" if it leads nowhere.
	targets map[string]string
	defs    object
	// parsed holds the objects on the references' paths.
	parsed map[string]object
}

// adaptSchema returns an object schema with no alternatives at its root, whose
// references all lead into $defs.
func adaptSchema(schema jsontext.Value) object {
	a := &adapter{original: schema, targets: map[string]string{}, parsed: map[string]object{}}
	root := parseObject(a.schema(a.flatten(schema).value(), 0))
	if len(a.defs) > 0 {
		root.set("$defs", a.defs.value())
	}
	return root
}

func (a *adapter) schema(v jsontext.Value, depth int) jsontext.Value {
	if v.Kind() == '"' { // the shorthand {"name": "string"}
		v = object{{"type", v}}.value()
	}
	if depth > maxSchemaDepth {
		return jsontext.Value("{}")
	}
	var out object
	for _, m := range parseObject(v) {
		if value := a.keyword(m, depth+1); value != nil {
			out = append(out, member{m.name, value})
		}
	}
	if bytes.Contains(out.get("type"), []byte(`"array"`)) && out.get("items") == nil {
		out.set("items", jsontext.Value("{}"))
	}
	return out.value()
}

// keyword returns a keyword's value as it should be, or nil to leave it out.
func (a *adapter) keyword(m member, depth int) jsontext.Value {
	sub := func(v jsontext.Value) jsontext.Value { return a.schema(v, depth) }
	kind := m.value.Kind()
	switch m.name {
	case "$ref":
		return a.reference(parse[string](m.value))
	case "type":
		return validType(m.value)
	case "properties", "patternProperties":
		members := parseObject(m.value)
		for i := range members {
			members[i].value = sub(members[i].value)
		}
		return keepIf(m.name == "properties" || !slices.ContainsFunc(members, func(m member) bool { return !portable(m.name) }), members.value())
	case "anyOf", "oneOf", "allOf", "prefixItems":
		branches := parse[[]jsontext.Value](m.value)
		return keepIf(len(branches) > 0, list(branches, sub))
	case "items":
		if kind == '[' { // a tuple, as older drafts wrote it
			return sub(object{{"anyOf", m.value}}.value())
		}
		return sub(m.value)
	case "additionalProperties", "propertyNames", "contains":
		if kind == 't' || kind == 'f' {
			return m.value
		}
		return sub(m.value)
	case "required":
		names := distinct(parse[[]string](m.value))
		return keepIf(len(names) > 0, list(names, quote))
	}
	return keepIf(validAnnotation(m), m.value)
}

// validAnnotation judges a keyword that holds no schema. Unknown ones go: some
// providers refuse them, and no model is held to them.
func validAnnotation(m member) bool {
	kind := m.value.Kind()
	switch m.name {
	case "title", "description", "format", "contentEncoding", "contentMediaType":
		return kind == '"'
	case "pattern":
		return kind == '"' && portable(parse[string](m.value))
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum":
		return kind == '0'
	case "multipleOf":
		return parse[float64](m.value) > 0
	case "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties":
		_, err := strconv.ParseUint(string(m.value), 10, 63)
		return err == nil
	case "uniqueItems", "deprecated", "readOnly", "nullable":
		return kind == 't' || kind == 'f'
	case "enum", "examples":
		return len(parse[[]jsontext.Value](m.value)) > 0
	}
	return m.name == "const" || m.name == "default"
}

// portable reports whether the providers' several regular expression engines all take a pattern.
func portable(pattern string) bool {
	_, err := syntax.Parse(pattern, syntax.Perl)
	return err == nil && !strings.Contains(strings.ToLower(pattern), `\p`) && !strings.Contains(pattern, "(?<")
}

func validType(v jsontext.Value) jsontext.Value {
	names := parse[[]string](v)
	if v.Kind() == '"' {
		names = []string{parse[string](v)}
	}
	for i, name := range names {
		names[i] = strings.ToLower(name)
		if !slices.Contains([]string{"object", "array", "string", "number", "integer", "boolean", "null"}, names[i]) {
			return nil
		}
	}
	if names = distinct(names); len(names) == 1 {
		return quote(names[0])
	}
	return keepIf(len(names) > 0, list(names, quote))
}

func keepIf(keep bool, v jsontext.Value) jsontext.Value {
	if keep {
		return v
	}
	return nil
}

func distinct(names []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(names, func(name string) bool {
		defer func() { seen[name] = true }()
		return seen[name]
	})
}

// reference copies a reference's target into $defs, wherever it stood.
func (a *adapter) reference(ref string) jsontext.Value {
	name, met := a.targets[ref]
	if !met && len(a.targets) < maxReferences {
		if target := a.lookUp(ref); a.leadsSomewhere(target) {
			name = a.nameFor(ref)
			a.targets[ref] = name
			a.defs.set(name, nil)
			adapted := a.schema(target, 1)
			a.defs.set(name, adapted)
		}
		a.targets[ref] = name
	}
	return keepIf(name != "", quote("#/$defs/"+name))
}

// leadsSomewhere is false for a reference that dangles, or only goes round in a circle.
func (a *adapter) leadsSomewhere(target jsontext.Value) bool {
	for range maxSchemaDepth {
		next := parseObject(target).get("$ref")
		if next == nil {
			return target != nil
		}
		target = a.lookUp(parse[string](next))
	}
	return false
}

func (a *adapter) nameFor(ref string) string {
	name := ref[strings.LastIndexByte(ref, '/')+1:]
	for n := len(a.defs); !madeOf(name, '-', '.') || a.defs.index(name) >= 0; n++ {
		name = "def" + strconv.Itoa(n)
	}
	return name
}

// lookUp follows a JSON pointer within the schema. Nothing is fetched.
func (a *adapter) lookUp(ref string) jsontext.Value {
	ref, err := url.PathUnescape(ref)
	pointer, local := strings.CutPrefix(ref, "#")
	if err != nil || !local || !jsontext.Pointer(pointer).IsValid() {
		return nil
	}
	v, path := a.original, jsontext.Pointer("")
	for token := range jsontext.Pointer(pointer).Tokens() {
		if v == nil {
			return nil
		}
		v, path = a.children(string(path), v).get(token), path.AppendToken(token)
	}
	return v
}

// children are an object's members, or a list's elements under their numbers.
func (a *adapter) children(path string, v jsontext.Value) object {
	children, met := a.parsed[path]
	if !met {
		children = parseObject(v)
		for i, element := range parse[[]jsontext.Value](v) {
			children = append(children, member{strconv.Itoa(i), element})
		}
		a.parsed[path] = children
	}
	return children
}
