// Package identity makes and loads the credentials of services that run apart.
// One certificate names a service both to the others and to NATS.
//
//	DIR/<service>/{ca.pem,cert.pem,key.pem}
//	DIR/auditor/{ca.pem,cert.pem,key.pem}   the NATS user that reads the audit stream
//	DIR/inspector/{ca.pem,cert.pem,key.pem} and the one that reads threads and calls too
//	DIR/nats/{ca.pem,cert.pem,key.pem,nats.conf,cluster.conf}
//
// Each folder is for its owner alone. The authority's key is not kept, so
// nothing in DIR can make another certificate.
package identity

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hashicorp/go-hclog"
	"github.com/nats-io/nats.go"

	"github.com/parley-agents/parley/pkg/bus"
)

const (
	natsName = "nats"
	caFile   = "ca.pem"
	certFile = "cert.pem"
	keyFile  = "key.pem"
)

// Identity is one service's credentials.
type Identity struct {
	service string
	dir     string
	cert    tls.Certificate
	roots   *x509.CertPool
}

// Load reads a service's folder under dir.
func Load(dir, service string) (*Identity, error) {
	id := &Identity{service: service, dir: filepath.Join(dir, service), roots: x509.NewCertPool()}
	ca, err := os.ReadFile(filepath.Join(id.dir, caFile))
	if err == nil {
		id.cert, err = tls.LoadX509KeyPair(filepath.Join(id.dir, certFile), filepath.Join(id.dir, keyFile))
	}
	if err == nil && !id.roots.AppendCertsFromPEM(ca) {
		err = errors.New(caFile + " holds no certificate")
	}
	if err != nil {
		return nil, fmt.Errorf("load the credentials of %s: %w; `parley certs init DIR` makes them", service, err)
	}
	return id, nil
}

// TLS serves for both ends of a connection between services.
func (id *Identity) TLS() *tls.Config {
	return &tls.Config{
		Certificates: []tls.Certificate{id.cert}, RootCAs: id.roots, ClientCAs: id.roots,
		ClientAuth: tls.RequireAndVerifyClientCert, MinVersion: tls.VersionTLS13,
	}
}

// Connect joins NATS at url as this service.
func (id *Identity) Connect(url string, log hclog.Logger, opts ...nats.Option) (*bus.Conn, error) {
	secure := id.TLS()
	secure.ServerName = natsName
	conn, err := bus.Connect(id.service, url, log, append(opts, nats.Secure(secure))...)
	if err == nil {
		conn.Loans = loans([]string{id.service})
	}
	return conn, err
}
