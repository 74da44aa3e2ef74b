package codeintel

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// location is a Location or a LocationLink.
type location struct {
	URI, TargetURI              string
	Range, TargetSelectionRange span
}

func (l location) place(label string) place {
	return place{pathOf(cmp.Or(l.TargetURI, l.URI)), cmp.Or(l.TargetSelectionRange, l.Range).Start.Line, label}
}

// several reads one value or a list of them, as the protocol allows either.
type several[T any] []T

func (s *several[T]) UnmarshalJSON(data []byte) error {
	switch jsontext.Value(data).Kind() {
	case '[', 'n':
		return decode(data, (*[]T)(s))
	}
	*s = make([]T, 1)
	return decode(data, &(*s)[0])
}

// markup is a string, or an object that holds one.
type markup string

func (m *markup) UnmarshalJSON(data []byte) error {
	if jsontext.Value(data).Kind() == '"' {
		return decode(data, (*string)(m))
	}
	return decode(data, &struct{ Value *string }{(*string)(m)})
}

func (t target) call(ctx context.Context, v *view, d *document, method string, params object, result any) error {
	at, err := t.in(d)
	if err != nil {
		return err
	}
	params["position"] = at
	return v.call(ctx, "textDocument/"+method, params, result)
}

func (t target) locate(ctx context.Context, v *view, d *document, method string, params object) (string, error) {
	var found several[location]
	if err := t.call(ctx, v, d, method, params, &found); err != nil {
		return "", err
	}
	places := make([]place, len(found))
	for i, l := range found {
		places[i] = l.place("")
	}
	return v.list(places, fmt.Sprintf("%s found no %s.", v.lang.command, method)), nil
}

func (t target) definition(ctx context.Context, v *view, d *document) (string, error) {
	return t.locate(ctx, v, d, "definition", d.params())
}

func (t target) references(ctx context.Context, v *view, d *document) (string, error) {
	params := d.params()
	params["context"] = object{"includeDeclaration": true}
	return t.locate(ctx, v, d, "references", params)
}

func (t target) hover(ctx context.Context, v *view, d *document) (string, error) {
	var reply struct{ Contents several[markup] }
	if err := t.call(ctx, v, d, "hover", d.params(), &reply); err != nil {
		return "", err
	}
	var text strings.Builder
	for _, part := range reply.Contents {
		text.WriteString(string(part) + "\n\n")
	}
	return cmp.Or(fmt.Sprintf("%.10000s", strings.TrimSpace(text.String())), v.lang.command+" knows nothing about that."), nil
}
