package auditlog

import (
	"encoding/csv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

func TestCSVHoldsNoFormula(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", "  =1": "'  =1", "\t=1": "\t'=1", "＝1": "'＝1",
		"a;=1": "a;'=1", "a\n=1": "a\n'=1", `"=1`: `'"=1`, "a-b, c=d": "a-b, c=d",
	} {
		var out strings.Builder
		line, _ := json.Marshal(Record{Action: "tool.call", Thread: text})
		if err := csvWriter(&out)([][]byte{line}); err != nil {
			t.Fatal(err)
		}
		rows, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
		if err != nil || len(rows) != 2 || rows[0][7] != "thread" || rows[1][7] != want {
			t.Errorf("%q became %q (%v)", text, rows, err)
		}
	}
}
