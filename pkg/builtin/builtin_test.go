package builtin_test

import (
	"strings"
	"testing"

	"github.com/parley-agents/parley/pkg/builtin"
)

type arguments struct {
	Path  string `json:"path"`
	Limit uint   `json:"limit,omitzero"`
	All   bool   `json:"all,omitzero"`
}

func TestDecodeTakesWhatTheSchemaAllows(t *testing.T) {
	for text, want := range map[string]arguments{
		`{"path":""}`:                          {},
		`{"path":"a","limit":10.0,"all":null}`: {Path: "a", Limit: 10},
		`{"all":true,"limit":1e2,"path":"a"}`:  {"a", 100, true},
	} {
		if got, err := builtin.Decode[arguments]([]byte(text)); got != want || err != nil {
			t.Errorf("%s gave %+v, %v", text, got, err)
		}
	}
}

func TestDecodeNamesTheFault(t *testing.T) {
	for text, want := range map[string]string{
		``:                          `"path" is required`,
		`{"path":null}`:             `"path" is required`,
		`{"file_path":"a"}`:         `no argument "file_path"; the arguments are: path, limit, all`,
		`{"path":7}`:                `"path" must be a string, not 7`,
		`{"path":"a","limit":-1}`:   `"limit" must be a whole number that is not negative`,
		`{"path":"a","limit":1.5}`:  `"limit" must be a whole number`,
		`{"path":"a","all":"true"}`: `"all" must be true or false, not "true"`,
		`{"path":"a","path":"b"}`:   `duplicate`,
		`[]`:                        `one JSON object`,
	} {
		if _, err := builtin.Decode[arguments]([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}
