package bus_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/parley-agents/parley/pkg/bus"
)

func TestOnlyOldBlobsThatNothingUsesAreErased(t *testing.T) {
	conn, table := newTable(t)
	ctx, large := t.Context(), strings.Repeat("x", 1<<20)
	put := func(content string) string {
		digest, err := conn.PutBlob(ctx, []byte(content))
		check(t, err)
		return digest
	}
	unused, used := put(large+"unused"), put("used")
	_, err := table.Put(ctx, "k", &text{Value: large}, 0)
	check(t, err)
	before := time.Now()
	young := put("young")

	check(t, conn.EraseBlobs(ctx, before, bus.Digests{used: true}))
	for digest, want := range map[string]error{unused: bus.ErrNoBlob, used: nil, young: nil} {
		if _, err := conn.Blob(ctx, digest); !errors.Is(err, want) {
			t.Errorf("blob %s gave %v, want %v", digest, err, want)
		}
	}
	if row, err := table.Get(ctx, "k"); row.Value.GetValue() != large {
		t.Errorf("the row lost its blob: %v", err)
	}
	if part, err := conn.Last(ctx, bus.BlobStream("test"), bus.BlobSubject("test", unused+".*")); part != nil || err != nil {
		t.Errorf("a part is left: %v", err)
	}
}

func TestARowThatIsWrittenWhileItIsErasedStays(t *testing.T) {
	_, table := newTable(t)
	ctx := t.Context()
	for _, key := range []string{"gone", "written"} {
		_, err := table.Put(ctx, key, &text{Value: "old"}, 0)
		check(t, err)
	}
	check(t, table.Erase(ctx, time.Now(), func(row bus.Row[text]) (_ bool, err error) {
		if row.Key == "written" {
			_, err = table.Put(ctx, row.Key, &text{Value: "new"}, row.Revision)
		}
		return true, err
	}))
	for key, want := range map[string]string{"gone": "", "written": "new"} {
		if row, err := table.Get(ctx, key); err != nil || row.Value.GetValue() != want {
			t.Errorf("%s is %v, %v", key, row.Value, err)
		}
	}
}
