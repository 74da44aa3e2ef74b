package harness

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"testing"
)

// ServeTLS serves handler on loopback until the test ends. A stack that is to
// trust it needs env in its Env.
func ServeTLS(t testing.TB, handler http.Handler) (server *httptest.Server, env string) {
	server = httptest.NewUnstartedServer(handler)
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	file := filepath.Join(t.TempDir(), "ca.pem")
	WriteFile(t, file, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	return server, "SSL_CERT_FILE=" + file
}

// RemoteTask is the id of the task that a remote agent's reply names.
func RemoteTask(t testing.TB, reply string) string {
	t.Helper()
	match := regexp.MustCompile(`task_id: ([^\s\\"]+)`).FindStringSubmatch(reply)
	if match == nil {
		t.Fatalf("no task is named in:\n%s", reply)
	}
	return match[1]
}
