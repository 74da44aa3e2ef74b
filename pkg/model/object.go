package model

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// object is a JSON object that keeps its members' order and their values' bytes.
type object []member

type member struct {
	name  string
	value jsontext.Value
}

// parseObject returns no members for anything but an object.
func parseObject(v jsontext.Value) object {
	dec := jsontext.NewDecoder(bytes.NewBuffer(v), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if token, err := dec.ReadToken(); err != nil || token.Kind() != '{' {
		return nil
	}
	var o object
	places := map[string]int{}
	for dec.PeekKind() == '"' {
		token, _ := dec.ReadToken() // an error stays, for the next read
		name := token.String()
		value, err := dec.ReadValue()
		if err != nil {
			return nil
		}
		if _, repeated := places[name]; !repeated {
			places[name], o = len(o), append(o, member{name: name})
		}
		o[places[name]].value = value.Clone()
	}
	return o
}

// parse returns the zero value for JSON of another type.
func parse[T any](v jsontext.Value) T {
	var value, zero T
	if decode(v, &value) != nil {
		return zero
	}
	return value
}

func (o object) index(name string) int {
	return slices.IndexFunc(o, func(m member) bool { return m.name == name })
}

func (o object) get(name string) jsontext.Value {
	if i := o.index(name); i >= 0 {
		return o[i].value
	}
	return nil
}

func (o *object) set(name string, value jsontext.Value) {
	if i := o.index(name); i >= 0 {
		(*o)[i].value = value
	} else {
		*o = append(*o, member{name, value})
	}
}

func (o *object) remove(names ...string) {
	*o = slices.DeleteFunc(*o, func(m member) bool { return slices.Contains(names, m.name) })
}

func (o object) value() jsontext.Value {
	return enclose("{}", o, func(m member) jsontext.Value { return slices.Concat(quote(m.name), []byte(":"), m.value) })
}

func list[T any](items []T, encode func(T) jsontext.Value) jsontext.Value {
	return enclose("[]", items, encode)
}

func enclose[T any](brackets string, items []T, encode func(T) jsontext.Value) jsontext.Value {
	out := jsontext.Value{brackets[0]}
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, encode(item)...)
	}
	return append(out, brackets[1])
}
