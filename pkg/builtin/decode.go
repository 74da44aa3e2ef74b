package builtin

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Decode reads a tool's arguments into the struct A, whose fields all have a
// json tag. A field is required unless its tag says omitzero, and null counts
// as left out. An error names the argument that is unknown, missing or wrong.
func Decode[A any](arguments []byte) (args A, err error) {
	var given map[string]jsontext.Value
	if len(arguments) > 0 {
		if err := json.Unmarshal(arguments, &given); err != nil {
			return args, fmt.Errorf("the arguments must be one JSON object: %w", err)
		}
	}
	var names []string
	for field, into := range reflect.ValueOf(&args).Elem().Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		names = append(names, name)
		err = cmp.Or(err, decodeField(name, given[name], into, options == "omitzero"))
		delete(given, name)
	}
	if len(given) > 0 {
		unknown := slices.Min(slices.Collect(maps.Keys(given)))
		return args, fmt.Errorf("there is no argument %.80q; the arguments are: %s", unknown, strings.Join(names, ", "))
	}
	return args, err
}

func decodeField(name string, value jsontext.Value, into reflect.Value, optional bool) error {
	switch value.Kind() {
	case 0, 'n':
		if optional {
			return nil
		}
		return fmt.Errorf("the argument %q is required", name)
	case '0':
		_ = value.Canonicalize() // to JSON Schema, 10.0 is an integer; the value is valid
	}
	if json.Unmarshal(value, into.Addr().Interface()) != nil {
		return fmt.Errorf("the argument %q must be %s, not %.80s", name, describe(into.Type()), string(value))
	}
	return nil
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Pointer:
		return describe(t.Elem())
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Int, reflect.Int64:
		return "a whole number"
	case reflect.Uint, reflect.Uint32:
		return "a whole number that is not negative"
	case reflect.Float64:
		return "a number"
	default:
		return "as its schema says"
	}
}
