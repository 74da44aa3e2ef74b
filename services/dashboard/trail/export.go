package trail

import (
	"cmp"
	"net/http"

	"github.com/parley-agents/parley/pkg/auditlog"
	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
	"github.com/parley-agents/parley/services/dashboard/web"
)

func (p pages) export(w http.ResponseWriter, r *http.Request) error {
	filter, err := queryOf(r).filter()
	if err != nil {
		return err
	}
	file := &download{w: w, format: cmp.Or(r.FormValue("format"), "jsonl")}
	err = auditlog.Export(r.Context(), p.audit, &auditv1.ExportRequest{Caller: web.Caller(r), Filter: filter}, file.format, file)
	if err != nil && file.begun {
		panic(http.ErrAbortHandler) // half a file must not pass for a whole one
	}
	if err == nil {
		file.begin()
	}
	return err
}

// download becomes a file with its first byte, so that an early error is still a page.
type download struct {
	w      http.ResponseWriter
	format string
	begun  bool
}

func (d *download) begin() {
	if d.begun {
		return
	}
	d.begun = true
	d.w.Header().Set("Content-Type", map[string]string{"csv": "text/csv; charset=utf-8", "jsonl": "application/jsonl"}[d.format])
	d.w.Header().Set("Content-Disposition", `attachment; filename="parley-audit.`+d.format+`"`)
}

func (d *download) Write(p []byte) (int, error) {
	d.begin()
	return d.w.Write(p)
}
