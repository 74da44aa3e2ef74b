package servers

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/parley-agents/parley/pkg/document"
)

// example returns arguments to start from, in the schema's order and with its numbers as written.
func example(schema []byte) string {
	doc, err := document.Parse(document.JSONC, schema)
	if err != nil {
		return "{}"
	}
	text := jsontext.Value(exampleObject(doc.Root).JSON())
	_ = text.Indent(jsontext.WithIndent("  ")) // one line will do
	return string(text)
}

// exampleObject leaves out what is optional and has no default, unless nothing is required.
func exampleObject(schema *document.Node) *document.Node {
	object, required := &document.Node{Kind: document.Object}, schema.Get("required").Items()
	for _, property := range schema.Get("properties").Items() {
		isRequired := slices.ContainsFunc(required, func(name *document.Node) bool { return name.Text == property.Key })
		if isRequired || len(required) == 0 || property.Get("default") != nil {
			value := *exampleValue(property)
			object.Put(property.Key, &value)
		}
	}
	return object
}

func exampleValue(schema *document.Node) *document.Node {
	if given := cmp.Or(schema.Get("default"), schema.Get("const"), first(schema.Get("enum")), first(schema.Get("examples"))); given != nil {
		return given
	}
	if choice := first(cmp.Or(schema.Get("anyOf"), schema.Get("oneOf"))); choice != nil {
		return exampleValue(choice)
	}
	switch cmp.Or(first(schema.Get("type")), schema.Get("type")).Value() {
	case "string":
		return document.Text("")
	case "number", "integer":
		return &document.Node{Kind: document.Number, Text: "0"}
	case "boolean":
		return document.Flag(false)
	case "array":
		return document.Texts(nil)
	case "object":
		return exampleObject(schema)
	}
	return &document.Node{Kind: document.Null, Text: "null"}
}

// first is the first item of a list that is neither null nor the name of that type.
func first(list *document.Node) *document.Node {
	for _, item := range list.Items() {
		if item.Text != "null" {
			return item
		}
	}
	return nil
}
