package model

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// shape is what a schema says of an object's members.
type shape struct {
	properties object
	required   []string
}

// flatten turns a root of any form into one plain object schema.
func (a *adapter) flatten(schema jsontext.Value) object {
	budget := maxReferences
	s := a.shapeOf(schema, &budget)
	root, flat := parseObject(schema), object{{"type", quote("object")}, {"properties", s.properties.value()}}
	required := slices.DeleteFunc(s.required, func(name string) bool { return s.properties.index(name) < 0 })
	flat.set("required", list(required, quote))
	for _, m := range root {
		if slices.Contains([]string{"description", "additionalProperties", "patternProperties"}, m.name) {
			flat = append(flat, m)
		}
	}
	return flat
}

// shapeOf gathers the properties of a schema and of all its branches. The budget
// ends references that go round or multiply.
func (a *adapter) shapeOf(schema jsontext.Value, budget *int) shape {
	if *budget--; *budget < 0 {
		return shape{}
	}
	o := parseObject(schema)
	s := shape{parseObject(o.get("properties")), parse[[]string](o.get("required"))}
	always := parse[[]jsontext.Value](o.get("allOf"))
	if ref := o.get("$ref"); ref != nil {
		always = append(always, a.lookUp(parse[string](ref)))
	}
	for _, branch := range always {
		s.include(a.shapeOf(branch, budget))
	}
	for _, keyword := range []string{"anyOf", "oneOf"} {
		s.include(a.either(parse[[]jsontext.Value](o.get(keyword)), budget))
	}
	return s
}

func (s *shape) include(other shape) {
	s.required = distinct(append(s.required, other.required...))
	for _, m := range other.properties {
		if s.properties.index(m.name) < 0 {
			s.properties = append(s.properties, m)
		}
	}
}

// either offers the properties of every branch, and requires what all of them do.
func (a *adapter) either(branches []jsontext.Value, budget *int) shape {
	var s shape
	forms := map[string][]jsontext.Value{}
	for i, branch := range branches {
		b := a.shapeOf(branch, budget)
		if i == 0 {
			s.required = b.required
		}
		s.required = slices.DeleteFunc(s.required, func(name string) bool { return !slices.Contains(b.required, name) })
		for _, m := range b.properties {
			if forms[m.name] == nil {
				s.properties = append(s.properties, m)
			}
			if !slices.ContainsFunc(forms[m.name], func(v jsontext.Value) bool { return bytes.Equal(v, m.value) }) {
				forms[m.name] = append(forms[m.name], m.value)
			}
		}
	}
	for i, m := range s.properties {
		if len(forms[m.name]) > 1 {
			s.properties[i].value = object{{"anyOf", list(forms[m.name], jsontext.Value.Clone)}}.value()
		}
	}
	return s
}

// withPlainNames moves the parameters that Anthropic refuses by name, such as
// $filter, from the schema to the description.
func (t tool) withPlainNames() tool {
	var plain, odd object
	for _, m := range parseObject(t.schema.get("properties")) {
		if madeOf(m.name, '-', '.') {
			plain = append(plain, m)
		} else {
			odd = append(odd, m)
		}
	}
	if len(odd) == 0 {
		return t
	}
	told, required := object{{"properties", odd.value()}}, parse[[]string](t.schema.get("required"))
	among := func(o object) jsontext.Value {
		return list(slices.DeleteFunc(slices.Clone(required), func(name string) bool { return o.index(name) < 0 }), quote)
	}
	told.set("required", among(odd))
	t.description += "\n\nIt also takes these parameters: " + string(told.value())
	t.schema.set("properties", plain.value())
	t.schema.set("required", among(plain))
	t.schema.remove("additionalProperties")
	return t
}
