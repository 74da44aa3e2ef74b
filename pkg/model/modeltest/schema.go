package modeltest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var (
	propertyName = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)
	typeNames    = regexp.MustCompile(`^\[?("(object|array|string|number|integer|boolean|null)",?)+]?$`)
)

// schema fails to decode when a keyword has a type that JSON Schema 2020-12 forbids.
type schema struct {
	Type             jsontext.Value     `json:"type"`
	Ref              string             `json:"$ref"`
	Defs             map[string]*schema `json:"$defs"`
	Properties       map[string]*schema `json:"properties"`
	Required         []string           `json:"required"`
	Items            *schema            `json:"items"`
	AnyOf            []*schema          `json:"anyOf"`
	OneOf            []*schema          `json:"oneOf"`
	AllOf            []*schema          `json:"allOf"`
	Not              *schema            `json:"not"`
	Enum             []jsontext.Value   `json:"enum"`
	Description      string             `json:"description"`
	Pattern          string             `json:"pattern"`
	ExclusiveMinimum float64            `json:"exclusiveMinimum"`
}

func checkSchema(api string, data jsontext.Value) error {
	var root schema
	switch err := json.Unmarshal(data, &root); {
	case err != nil:
		return err
	case string(root.Type) != `"object"` || root.Properties == nil:
		return errors.New("its root must be an object with properties")
	case root.AnyOf != nil || root.OneOf != nil || root.AllOf != nil || root.Not != nil || root.Enum != nil || root.Ref != "":
		return errors.New("its root must not have oneOf, anyOf, allOf, not, enum or $ref")
	}
	for name := range root.Properties {
		if api == "anthropic" && !propertyName.MatchString(name) {
			return fmt.Errorf("the property %q does not match %s", name, propertyName)
		}
	}
	return root.check(&root)
}

func (s *schema) check(root *schema) error {
	if s == nil {
		return errors.New("null is not a schema")
	}
	err := cmp.Or(
		require(s.Type == nil || typeNames.Match(s.Type), "unknown type "+string(s.Type)),
		require(s.Items != nil || !strings.Contains(string(s.Type), "array"), "an array has no items"),
		require(s.Ref == "" || root.Defs[strings.TrimPrefix(s.Ref, "#/$defs/")] != nil, s.Ref+" is not in $defs"),
		require(!strings.Contains(s.Pattern, `\p`), s.Pattern+" is not a regular expression"),
	)
	children := slices.Concat(s.AnyOf, s.OneOf, s.AllOf, slices.Collect(maps.Values(s.Properties)), slices.Collect(maps.Values(s.Defs)))
	if s.Items != nil {
		children = append(children, s.Items)
	}
	for _, child := range children {
		err = cmp.Or(err, child.check(root))
	}
	return err
}
