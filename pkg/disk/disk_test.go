package disk

import "testing"

func TestWarning(t *testing.T) {
	const gib = 1 << 30
	for space, want := range map[Space]bool{
		{}:                                  false,
		{Free: 3 * gib, Size: 20 * gib}:     false,
		{Free: 2*gib - 1, Size: 20 * gib}:   true,
		{Free: 6 * gib, Size: 1000 * gib}:   false,
		{Free: 5*gib - 1, Size: 1000 * gib}: true,
		{Free: 0, Size: 64 << 20}:           true,
	} {
		if got := space.Warning(); (got != "") != want {
			t.Errorf("%+v warns %q", space, got)
		}
	}
}

func TestOf(t *testing.T) {
	if space := Of(t.TempDir()); space.Size == 0 || space.Free > space.Size {
		t.Errorf("got %+v", space)
	}
	if space := Of(t.TempDir() + "/missing"); space != (Space{}) {
		t.Errorf("got %+v for a folder that is missing", space)
	}
}
