package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
	"github.com/parley-agents/parley/pkg/toolresult"
	"github.com/parley-agents/parley/pkg/workspace"
)

const maxEdited = 64 << 20

type editArgs struct {
	Path string `json:"path"`
	Old  string `json:"old_string"`
	New  string `json:"new_string"`
	All  bool   `json:"replace_all,omitzero"`
}

func edit(ctx context.Context, ws *workspace.Workspace, args editArgs) (*toolv1.Result, error) {
	switch {
	case args.Old == "":
		return nil, errors.New("old_string is empty; give the text to replace, or use write_file for a new file")
	case unixEnds(args.Old) == unixEnds(args.New):
		return nil, errors.New("old_string and new_string are the same, line ends aside, so there is nothing to change")
	}
	var done replaced
	was, err := ws.Edit(ctx, args.Path, func(current workspace.Path) ([]byte, error) {
		data, err := current.Read(maxEdited)
		if err != nil {
			return nil, err
		}
		if data, done, err = args.apply(data); err != nil {
			err = fmt.Errorf("%s is unchanged: %w", current.Name, err)
		}
		return data, err
	})
	if done.count > 1 {
		return toolresult.Text(fmt.Sprintf("Edited %s in %d places, from line %d.", was.Name, done.count, done.line)), err
	}
	return toolresult.Text(fmt.Sprintf("Edited %s at line %d.", was.Name, done.line)), err
}

// apply works on the bytes themselves, so that the rest of the file stays as it
// is whatever its encoding. Only UTF-16 must be decoded first.
func (a editArgs) apply(data []byte) ([]byte, replaced, error) {
	code := encodingOf(data)
	text, _ := code.NewDecoder().Bytes(data) // what is lost shows on encoding it again
	again, _ := code.NewEncoder().Bytes(text)
	switch {
	case !bytes.Equal(again, data) || bytes.IndexByte(text[:min(len(text), headSize)], 0) >= 0:
		return nil, replaced{}, errors.New("it is a binary file, not text")
	case !utf8.Valid(text) && strings.ContainsFunc(a.Old+a.New, func(r rune) bool { return r >= utf8.RuneSelf }):
		return nil, replaced{}, errors.New("it is neither UTF-8 nor UTF-16, so only ASCII text can be replaced in it; use bash and iconv for more")
	}
	edited, done, err := replace(string(text), unixEnds(a.Old), unixEnds(a.New), a.All)
	if err != nil {
		return nil, done, err
	}
	data, err = code.NewEncoder().Bytes(edited)
	return data, done, err
}

func encodingOf(data []byte) encoding.Encoding {
	switch string(data[:min(len(data), 2)]) {
	case "\xff\xfe":
		return unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM)
	case "\xfe\xff":
		return unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM)
	}
	return encoding.Nop
}
