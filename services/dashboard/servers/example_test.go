package servers

import (
	"strings"
	"testing"
)

func TestExample(t *testing.T) {
	for schema, want := range map[string]string{
		`{"type":"object"}`: `{}`,
		`not a schema`:      `{}`,
		`{"properties":{"z":{"type":"string"},"a":{"type":["null","integer"]},"any":true}}`:                           `{"z":"","a":0,"any":null}`,
		`{"properties":{"id":{"default":9007199254740993},"q":{"type":"array"},"more":{}},"required":["q"]}`:          `{"id":9007199254740993,"q":[]}`,
		`{"properties":{"o":{"type":"object","properties":{"k":{"enum":["x"]},"b":{"anyOf":[{"type":"boolean"}]}}}}}`: `{"o":{"k":"x","b":false}}`,
	} {
		if got := strings.Join(strings.Fields(example([]byte(schema))), ""); got != want {
			t.Errorf("%s gave %s, want %s", schema, got, want)
		}
	}
}
