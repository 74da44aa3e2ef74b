package cli

import (
	"net/http"
	"net/http/pprof"
	"os"
	"time"

	"github.com/hashicorp/go-hclog"
)

// serveProfiles offers Go's profiles on the loopback port in PARLEY_PPROF_PORT,
// if that is set, for as long as the process lives.
func serveProfiles(log hclog.Logger) {
	port := os.Getenv("PARLEY_PPROF_PORT")
	if port == "" {
		return
	}
	routes := http.NewServeMux()
	routes.HandleFunc("/debug/pprof/", pprof.Index)
	routes.HandleFunc("/debug/pprof/profile", pprof.Profile)
	routes.HandleFunc("/debug/pprof/trace", pprof.Trace)
	server := &http.Server{Addr: "127.0.0.1:" + port, Handler: routes, ReadHeaderTimeout: time.Second}
	go func() { log.Warn("profiles are not served", "error", server.ListenAndServe()) }()
}
