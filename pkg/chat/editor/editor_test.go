package editor_test

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/parley-agents/parley/pkg/chat/editor"
)

func TestKeys(t *testing.T) {
	for keys, want := range map[string]string{
		"":                       "one two\n\t世界 x|",
		"ctrl+w ctrl+w":          "one two\n\t|",
		"up":                     "one t|wo\n\t世界 x",
		"up end down":            "one two\n\t世界 x|",
		"home backspace":         "one two|\t世界 x",
		"ctrl+u up ctrl+y":       "\t世界 x|one two\n",
		"up up home alt+f alt+d": "one|\n\t世界 x",
		"delete right ctrl+j":    "one two\n\t世界 x\n|",
	} {
		var e editor.Editor
		e.Insert("one two\r\t世界 x")
		for key := range strings.FieldsSeq(keys) {
			e.Press(key)
		}
		if e.Insert("|"); e.String() != want {
			t.Errorf("%s: got %q, want %q", keys, e.String(), want)
		}
	}
}

func TestTheViewFollowsTheCursor(t *testing.T) {
	var e editor.Editor
	e.Insert("a\nb\n0123456789世")
	if lines, x, y := e.View(10, 2); strings.Join(lines, "/") != "0123456789/世" || x != 2 || y != 1 {
		t.Errorf("got %q at %d,%d", lines, x, y)
	}
}

func TestHistoryIsKeptAndBounded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "data", "history")
	load := func() *editor.History {
		h, err := editor.LoadHistory(path)
		if err != nil {
			t.Fatal(err)
		}
		return h
	}
	h := load()
	for i := range 2100 {
		if h.Add("line\n"+strconv.Itoa(i)) != nil || h.Add(" private") != nil {
			t.Fatal("not saved")
		}
	}
	load()
	var e editor.Editor
	e.Set("draft")
	h = load()
	for _, step := range []struct {
		by, times int
		want      string
	}{{-1, 1, "line\n2099"}, {-1, 5000, "line\n1100"}, {1, 5000, "draft"}} {
		for range step.times {
			h.Step(&e, step.by)
		}
		if e.String() != step.want {
			t.Errorf("got %q, want %q", e.String(), step.want)
		}
	}
}
