package excerpt

import "testing"

func TestNoWordIsCut(t *testing.T) {
	for text, want := range map[string]string{
		"ten bytes.":       "ten bytes.",
		"bad key sk-1+/=2": "bad key …",
		"ten bytes. More":  "ten bytes.…",
		`{"key":"sk-1234"`: `{"key":"…`,
		"sk-1234567890":    "…",
		"密钥无效请重试":          "密钥无…",
		"a\xffb":           "a\uFFFDb",
	} {
		if got := Of(text, 10); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}
