package scenarios

import (
	"crypto/tls"
	"path/filepath"
	"regexp"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/caller"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	callerv1 "github.com/parley-agents/parley/pkg/gen/parley/caller/v1"
	"github.com/parley-agents/parley/pkg/identity"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/scripts/e2e/harness"
)

func TestAServiceIsKnownByItsCertificate(t *testing.T) {
	w := start(t, options{mode: harness.Split})
	address := regexp.MustCompile(`serving gRPC: address=(\S+)`).FindStringSubmatch(w.Processes[rpc.Auth].Stderr.String())[1]
	load := func(dir, service string) *tls.Config {
		id, err := identity.Load(dir, service)
		equal(t, err, nil)
		return id.TLS()
	}
	list := func(secure *tls.Config, as *callerv1.Caller) codes.Code {
		conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(credentials.NewTLS(secure)), grpc.WithAuthority(rpc.Auth))
		equal(t, err, nil)
		defer conn.Close()
		_, err = authv1.NewAuthServiceClient(conn).ListTokens(t.Context(), &authv1.ListTokensRequest{Caller: as})
		return status.Code(err)
	}
	gateway := load(w.Credentials, rpc.Gateway)
	equal(t, list(gateway, caller.Owner()), codes.OK)
	equal(t, list(gateway, caller.Through(caller.Owner(), "assistant")), codes.PermissionDenied)
	equal(t, list(load(w.Credentials, rpc.MCPHost), caller.Owner()), codes.PermissionDenied)

	foreign := filepath.Join(t.TempDir(), "foreign")
	w.Must("certs", "init", foreign)
	gateway.Certificates = load(foreign, rpc.Gateway).Certificates
	equal(t, list(gateway, caller.Owner()), codes.Unavailable)
}

func TestTheOthersServeWhileConfigIsDown(t *testing.T) {
	w := start(t, options{mode: harness.Split})
	w.Processes[rpc.Config].Kill()
	w.Processes[rpc.Runtime].Kill()
	w.Launch(rpc.Runtime)
	equal(t, w.Must("ask", call(harness.Look, `{}`)), "did {}")
	status := w.Run("status")
	equal(t, status.Code, 1)
	contains(t, status.Stdout, "not ready")
}
