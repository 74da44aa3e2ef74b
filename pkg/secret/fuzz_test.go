package secret

import (
	stdjson "encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"
)

func FuzzASecretIsMaskedHoweverJSONSpellsIt(f *testing.F) {
	f.Add(`a/b<"c\`, `say \"`, uint64(0))
	f.Add("pä\n😀", `"`, uint64(0b101101))
	f.Fuzz(func(t *testing.T, tail, around string, escaped uint64) {
		value := "Planted-" + tail
		if !utf8.ValidString(value) || !utf8.ValidString(around) || strings.Contains(around, "Planted-") {
			return
		}
		var mask Mask
		mask.Add(value)
		var spelt strings.Builder
		for i, r := range around + value {
			if plain, _ := stdjson.Marshal(string(r)); escaped>>(i%64)&1 == 0 {
				spelt.Write(plain[1 : len(plain)-1])
				continue
			}
			for _, unit := range utf16.Encode([]rune{r}) {
				fmt.Fprintf(&spelt, `\u%04X`, unit)
			}
		}
		masked := mask.JSON(fmt.Appendf(nil, `[9007199254740993, {"%s":"%[1]s"}]`, &spelt))
		var got map[string]string
		object, kept := strings.CutPrefix(string(masked), "[9007199254740993, ")
		if !kept || stdjson.Unmarshal([]byte(strings.TrimSuffix(object, "]")), &got) != nil || got[around+Masked] != around+Masked {
			t.Fatalf("got %s", masked)
		}
	})
}
