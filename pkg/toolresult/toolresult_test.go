package toolresult

import (
	"math/rand/v2"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	toolv1 "github.com/parley-agents/parley/pkg/gen/parley/tool/v1"
)

func TestRead(t *testing.T) {
	const gif = `"R0lGODlhAQABAAAAADs="`
	for _, test := range []struct {
		result, text string
		images       int
	}{
		{string(Text("a\"\xff").GetJson()), "a\"\uFFFD", 0},
		{`{"structuredContent":{"n":9007199254740993}}`, `{"n":9007199254740993}`, 0},
		{`{"content":[{"type":"text","text":"a"},{"type":"text","text":"b"}],"structuredContent":{},"_meta":{}}`, "a\nb", 0},
		{`{"content":[{"type":"image","mimeType":"image/png","data":` + gif + `}]}`, "", 1},
		{`{"content":[{"type":"image","mimeType":"image/png","data":"bm90IGl0"}]}`, "[image (image/png) of 6 bytes, not shown]", 0},
		{`{"content":[{"type":"resource","resource":{"uri":"u","blob":` + gif + `}},{"type":"resource","resource":{"uri":"u","text":"t"}}]}`, "[resource u]\nt", 1},
		{`{"content":[{"type":"new","x":1},{"type":"text","text":7}]}`, `{"type":"new","x":1}` + "\n" + `{"type":"text","text":7}`, 0},
		{`{"content":"bare"}`, `{"content":"bare"}`, 0},
	} {
		if text, images := Read(&toolv1.Result{Json: []byte(test.result)}); text != test.text || len(images) != test.images {
			t.Errorf("%s: got %q and %d images", test.result, text, len(images))
		}
	}
}

func TestQuotingKeepsEveryCharacter(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(1, 2)), []rune("\x00\x01\b\t\n\r\x1f !\"#[\\]a\x7f\u0080¢Ü\u2028😀")
	for range 20_000 {
		text := make([]rune, random.IntN(40))
		for i := range text {
			if text[i] = alphabet[random.IntN(len(alphabet))]; random.IntN(2) == 0 {
				text[i] = rune(random.IntN(0x100))
			}
		}
		quoted := appendQuoted(nil, []byte(string(text)))
		if got, err := jsontext.AppendUnquote(nil, quoted); err != nil || string(got) != string(text) {
			t.Fatalf("%q became %s: %v", string(text), quoted, err)
		}
	}
}
