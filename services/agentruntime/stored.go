package agentruntime

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/parley-agents/parley/pkg/bus"
	"github.com/parley-agents/parley/pkg/config"
	threadv1 "github.com/parley-agents/parley/pkg/gen/parley/thread/v1"
	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/toolresult"
	"github.com/parley-agents/parley/pkg/untrusted"
	"github.com/parley-agents/parley/services/agentruntime/journal"
)

const (
	readResultTool = "read_result"
	// A result is stored when it would take over an eighth of the model's
	// context, within these bounds in bytes.
	alwaysInline = 12 << 10
	neverInline  = 100 << 10
	// A preview or a page, with its note, is always inline.
	pageBytes   = 10 << 10
	maxMatches  = 30
	matchMargin = 120
)

func readResultSpec() *toolv1.Tool {
	return &toolv1.Tool{
		Name: readResultTool, Effect: toolv1.Effect_EFFECT_READ,
		Description: "Pages through or searches a tool result that was too large to show whole.",
		InputSchema: []byte(`{"type":"object","properties":{"id":{"type":"string","description":"The id in the shortened result."},` +
			`"offset":{"type":"integer","description":"The byte to start at."},` +
			`"query":{"type":"string","description":"Text to find, in any case. Without it, a page is returned."}},"required":["id"]}`),
	}
}

// storeIfOversized moves a result's text to the store, and leaves a preview.
// The text is stored behind its thread's key, so that no other thread reads it.
func (w *worker) storeIfOversized(ctx context.Context, cfg *config.Config, result *threadv1.CallResult) error {
	setup, endpoint, err := w.endpoint(ctx, cfg)
	if setup == nil {
		return err
	}
	text := result.GetMessage().GetText()
	if len(text) <= min(endpoint.ContextTokens*journal.BytesPerToken/8, neverInline) {
		return nil
	}
	if result.Stored, err = w.store.Bus.PutBlob(ctx, append([]byte(w.thread.Key), text...)); err != nil {
		return err
	}
	end := runeStart(text, pageBytes)
	note := fmt.Sprintf("\n\n[This is the first %d of %d bytes.", end, len(text))
	if setup.readsResults {
		note += fmt.Sprintf(` To page or search the rest, call %s with {"id":%q} and "offset" or "query".`, readResultTool, result.Stored)
	}
	result.Message.Text = untrusted.Close(text[:end]) + note + "]"
	return nil
}

// runeStart is the last place at or before i where a character starts.
func runeStart[T string | []byte](text T, i int) int {
	for i = max(i, 0); i < len(text) && i > 0 && !utf8.RuneStart(text[i]); {
		i--
	}
	return min(i, len(text))
}

func (p *provider) readResult(ctx context.Context, req *toolv1.CallRequest) (*toolv1.Result, error) {
	var args struct {
		ID     string `json:"id"`
		Offset uint32 `json:"offset"`
		Query  string `json:"query"`
	}
	if json.Unmarshal(req.GetArguments(), &args) != nil || args.ID == "" || len(args.Query) > pageBytes {
		return toolresult.Errorf(`%s takes "id", a string, and optionally "offset", a number, and "query", a short string.`, readResultTool), nil
	}
	blob, err := p.store.Bus.Blob(ctx, args.ID)
	if err != nil && !errors.Is(err, bus.ErrNoBlob) {
		return nil, err
	}
	text, ours := bytes.CutPrefix(blob, []byte(cmp.Or(req.GetOrigin().GetThreadKey(), "no thread")))
	if !ours {
		return toolresult.Errorf("This thread has no stored result with that id."), nil
	}
	from := runeStart(text, int(args.Offset))
	if args.Query != "" {
		return toolresult.Text(untrusted.Excerpt(text, searchText(text, from, args.Query))), nil
	}
	to := runeStart(text, from+pageBytes)
	page := untrusted.Excerpt(text, string(text[from:to]))
	return toolresult.Text(fmt.Sprintf("%s\n\n[Bytes %d to %d of %d.]", page, from, to, len(text))), nil
}

func searchText(text []byte, from int, query string) string {
	var b strings.Builder
	matches := regexp.MustCompile("(?i)"+regexp.QuoteMeta(query)).FindAllIndex(text[from:], maxMatches+1)
	for i, match := range matches {
		start, end := from+match[0], from+match[1]
		if i == maxMatches || b.Len() > pageBytes {
			fmt.Fprintf(&b, "[There are more matches; search again with offset %d.]", start)
			break
		}
		fmt.Fprintf(&b, "[at byte %d] %s\n", start, text[runeStart(text, start-matchMargin):runeStart(text, end+matchMargin)])
	}
	return cmp.Or(b.String(), "No match.")
}
