package secret

import (
	"errors"
	"testing"
)

func TestMaskHidesEverySpellingAndNothingElse(t *testing.T) {
	var mask Mask
	mask.Add(`pä/ss"&`)
	mask.Add("123456789012")
	mask.Add("postgres")
	mask.Add("ab")
	for value, want := range map[string]string{
		`"image: postgres:16"`: `"image: postgres:16"`,
		`{"a": "x p\u00e4\/ss\"\u0026 y", "n": 9007199254740993}`: `{"a": "x [secret] y", "n": 9007199254740993}`,
		`["\\", "q\"123456789012\\", 123456789012, "ab\u00e4"]`:   `["\\", "q\"[secret]\\", 123456789012, "ab\u00e4"]`,
		`"{\"inner\":\"pä/ss\\\"&\"}"`:                            `"{\"inner\":\"[secret]\"}"`,
		`"?key=p%C3%A4%2Fss%22%26"`:                               `"?key=[secret]"`,
	} {
		if got := string(mask.JSON([]byte(value))); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	if got := mask.Text("login postgres failed"); got != "login [secret] failed" {
		t.Errorf("a log would say %q", got)
	}
}

func TestVariables(t *testing.T) {
	t.Setenv("PLACE", "${OTHER}")
	t.Setenv("MY_TOKEN", "hush-hush")
	r := NewResolver(nil, &Mask{})
	got, err := r.Expand(t.Context(), "${PLACE} ${UNSET:-usual} ${UNSET:-} $PLACE ${MY_TOKEN}")
	if got = r.Mask.Text(got); err != nil || got != "${OTHER} usual  $PLACE [secret]" {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := r.Expand(t.Context(), "${UNSET}"); !errors.Is(err, ErrMissing) {
		t.Errorf("got %v", err)
	}
}
