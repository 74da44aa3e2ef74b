package servers

import (
	"net/http"

	mcphostv1 "github.com/parley-agents/parley/pkg/gen/parley/mcphost/v1"
	"github.com/parley-agents/parley/services/dashboard/web"
)

const (
	logLines = 200
	// A few lines can be very long.
	logBytes = 128 << 10
)

func (p *pages) showLog(w http.ResponseWriter, r *http.Request) error {
	s, err := p.server(r)
	if err != nil {
		return err
	}
	log, err := p.host.ReadLog(r.Context(), &mcphostv1.ReadLogRequest{Caller: web.Caller(r), Name: s.GetName(), Lines: logLines})
	if err != nil {
		return err
	}
	text := log.GetText()
	return web.Render(w, r, logPage(s, text[max(0, len(text)-logBytes):]))
}

func (p *pages) showDoctor(w http.ResponseWriter, r *http.Request) error {
	s, err := p.server(r)
	if err != nil {
		return err
	}
	return web.Render(w, r, doctorPage(s))
}

// diagnose is a POST because it starts a server that is not running.
func (p *pages) diagnose(w http.ResponseWriter, r *http.Request) error {
	reports, err := p.host.Diagnose(r.Context(), &mcphostv1.DiagnoseRequest{Caller: web.Caller(r), Names: []string{r.PathValue("name")}})
	if err != nil {
		return err
	}
	report, err := reports.Recv()
	if err != nil {
		return err
	}
	return web.Render(w, r, findings(report))
}
