package model_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	modelv1 "github.com/parley-agents/parley/pkg/gen/parley/model/v1"
	"github.com/parley-agents/parley/pkg/model"
)

func (c *conversation) offer(schemas ...string) map[string]string {
	var tools []*modelv1.Tool
	for i, schema := range schemas {
		tools = append(tools, &modelv1.Tool{Name: fmt.Sprint("t", i), Description: "\xff", Schema: []byte(schema)})
	}
	c.req.Prompt = model.NewPrompt("", append(tools, &modelv1.Tool{Name: "t0"}, &modelv1.Tool{Name: "a.b"}, &modelv1.Tool{Name: "1st"}, &modelv1.Tool{}))
	c.add(user("Go."))
	seen := c.seen().Schemas
	equal(c, "tools", len(seen), len(schemas))
	return seen
}

func TestSchemasAreAdapted(t *testing.T) {
	// Each result follows {"type":"object","properties":
	tests := [][2]string{
		{``, `{}}`}, {`true`, `{}}`}, {`{"properties":`, `{}}`}, {`{"type":"string","$ref":"#"}`, `{}}`},
		{`{"$schema":"x","type":"object","properties":{"z":{"maximum":9007199254740993},"a":{"enum":[1e400]}},"required":["z"],"additionalProperties":false}`,
			`{"z":{"maximum":9007199254740993},"a":{"enum":[1e400]}},"required":["z"],"additionalProperties":false}`},
		{`{"$ref":"#/definitions/In","definitions":{"In":{"properties":{"a":{"$ref":"#/definitions/N"}},"required":["a"]},"N":{"items":{"$ref":"#/definitions/N"}}}}`,
			`{"a":{"$ref":"#/$defs/N"}},"required":["a"],"$defs":{"N":{"items":{"$ref":"#/$defs/N"}}}}`},
		{`{"anyOf":[{"properties":{"k":{"const":1},"a":{"type":"string"}},"required":["k","a"]},{"properties":{"k":{"const":2},"b":{"$ref":"#/anyOf/0/properties/a"}},"required":["k"]}]}`,
			`{"k":{"anyOf":[{"const":1},{"const":2}]},"a":{"type":"string"},"b":{"$ref":"#/$defs/a"}},"required":["k"],"$defs":{"a":{"type":"string"}}}`},
		{`{"allOf":[{"properties":{"a":{}},"required":["a"]},{"properties":{"b":{}},"required":["b","ghost"]}],"not":{}}`, `{"a":{},"b":{}},"required":["a","b"]}`},
		{`{"properties":{"a":{"$ref":"#/nowhere","description":"d"},"b":{"$ref":"file:///x"},"c":{"$ref":"#/properties/c"}}}`, `{"a":{"description":"d"},"b":{},"c":{}}}`},
		{`{"properties":{"a":{"type":"array"},"b":{"type":"Array","items":[{"type":"null"}]},"c":"string","c":"number"},"required":null}`,
			`{"a":{"type":"array","items":{}},"b":{"type":"array","items":{"anyOf":[{"type":"null"}]}},"c":{"type":"number"}}}`},
		{`{"properties":{"type":{"type":"any","required":true,"exclusiveMinimum":true,"description":null,"pattern":"\\p{L}"},"required":{"pattern":"^a+$"}}}`,
			`{"type":{},"required":{"pattern":"^a+$"}}}`},
	}
	eachAPI(t, func(c *conversation) {
		var schemas []string
		for _, test := range tests {
			schemas = append(schemas, test[0])
		}
		seen := c.offer(schemas...)
		for i, test := range tests {
			equal(c, test[0], seen[fmt.Sprint("t", i)], `{"type":"object","properties":`+test[1])
		}
	})
}

func TestOddParameterNamesAreKeptWhereTheyAreAllowed(t *testing.T) {
	eachAPI(t, func(c *conversation) {
		seen := c.offer(`{"properties":{"$filter":{},"top":{}},"required":["$filter","top"],"additionalProperties":false}`)["t0"]
		if c.req.Endpoint.API == model.Anthropic {
			equal(c, "schema", seen, `{"type":"object","properties":{"top":{}},"required":["top"]}`)
		} else {
			contains(c, seen, `"$filter":{}`)
		}
	})
}

func TestAnySchemaIsAcceptable(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	keywords := strings.Fields("type properties properties items anyOf oneOf allOf $ref $ref $defs required enum not a a $b pattern description")
	leaves := strings.Fields(`null true 1 "a" "array" "object" "#" "#/$defs/a" "#/properties/a" "#/anyOf/0" "(" [] {} ["a","a"]`)
	var value func(depth int) string
	value = func(depth int) string {
		if depth == 0 || depth < 5 && random.IntN(3) == 0 {
			return leaves[random.IntN(len(leaves))]
		}
		if depth < 5 && random.IntN(4) == 0 {
			return "[" + value(depth-1) + "," + value(depth-1) + "]"
		}
		var members []string
		for range 1 + random.IntN(5) {
			members = append(members, fmt.Sprintf("%q:%s", keywords[random.IntN(len(keywords))], value(depth-1)))
		}
		return "{" + strings.Join(members, ",") + "}"
	}
	schemas := []string{strings.Repeat(`{"properties":{"a":`, 2000) + "{}" + strings.Repeat("}}", 2000), `{"anyOf":[{"$ref":"#"},{"$ref":"#"}]}`}
	for range 300 {
		schemas = append(schemas, value(5))
	}
	converse(t, model.Anthropic).offer(schemas...)
}
