package vault

import (
	"bytes"
	"context"
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
)

const (
	// A shorter value would be found in ordinary text.
	minScanned = 4
	// maxNesting is how many layers of escapes a scan sees through.
	maxNesting = 4
)

var (
	jsonEscapes = regexp.MustCompile(`(\\u[[:xdigit:]]{4}|\\["\\/bfnrt])+`)
	urlEscapes  = regexp.MustCompile(`(%[[:xdigit:]]{2})+`)
)

func (s *Service) Scan(ctx context.Context, req *vaultv1.ScanRequest) (*vaultv1.ScanResponse, error) {
	values, err := s.values(ctx)
	if err != nil {
		return nil, err
	}
	texts := readings(req.GetText())
	return &vaultv1.ScanResponse{Found: slices.ContainsFunc(values, func(value []byte) bool { return appearsIn(texts, value) })}, nil
}

// opened is every secret's value, as of one revision of the table.
type opened struct {
	revision uint64
	values   [][]byte
}

// values reads the table again only if it has changed.
func (s *Service) values(ctx context.Context) ([][]byte, error) {
	revision, err := s.store.secrets.Revision(ctx)
	if err != nil {
		return nil, err
	}
	if last := s.opened.Load(); last != nil && last.revision == revision {
		return last.values, nil
	}
	rows, err := s.store.list(ctx, "*")
	if err != nil {
		return nil, err
	}
	ring, err := s.store.keyring(ctx)
	if err != nil {
		return nil, err
	}
	next := &opened{revision: revision}
	for at, row := range rows {
		// A damaged secret has no value that anyone could have read.
		if value, err := ring.open(at, row); err == nil {
			next.values = append(next.values, bytes.TrimSpace(value))
		}
	}
	s.opened.Store(next)
	return next.values, nil
}

func appearsIn(texts []string, value []byte) bool {
	forms := []string{string(value), base64.RawStdEncoding.EncodeToString(value), url.QueryEscape(string(value))}
	return len(value) >= minScanned && slices.ContainsFunc(texts, func(text string) bool {
		return slices.ContainsFunc(forms, func(form string) bool { return strings.Contains(text, form) })
	})
}

// readings is text, and what each layer of JSON or URL escapes in it stands for.
func readings(text string) []string {
	texts := []string{text}
	for i := 0; i < maxNesting && strings.ContainsAny(text, `\%`); i++ {
		unquoted := jsonEscapes.ReplaceAllStringFunc(text, func(run string) string {
			plain, _ := jsontext.AppendUnquote(nil, `"`+run+`"`) // half a surrogate pair is replaced
			return string(plain)
		})
		text = urlEscapes.ReplaceAllStringFunc(unquoted, func(run string) string {
			plain, _ := url.PathUnescape(run) // the pattern admits only what is valid
			return plain
		})
		texts = append(texts, unquoted, text)
	}
	return slices.Compact(texts)
}
