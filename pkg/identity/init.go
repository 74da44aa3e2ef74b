package identity

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/parley-agents/parley/pkg/bus"
)

const validYears = 10

// ErrExists means that a folder already holds a whole set of credentials.
var ErrExists = errors.New("credentials already exist")

// NATSConfig is the NATS server's configuration file under dir.
func NATSConfig(dir string) string { return filepath.Join(dir, natsName, "nats.conf") }

// Init writes credentials for services, and for NATS, under dir. NATS's
// configuration is written last, so a run that was cut short is done again.
func Init(dir string, services []string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if _, err := os.Stat(NATSConfig(dir)); err == nil {
		return ErrExists
	}
	root := &x509.Certificate{Subject: pkix.Name{CommonName: "Parley"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	authority, err := issue(root, nil)
	if err != nil {
		return err
	}
	for _, name := range slices.Concat(services, []string{bus.ReaderUser, natsName}) {
		leaf, err := issue(leafTemplate(name), authority)
		if err == nil {
			err = leaf.save(filepath.Join(dir, name), authority)
		}
		if err != nil {
			return fmt.Errorf("make the credentials of %s: %w", name, err)
		}
	}
	return os.WriteFile(NATSConfig(dir), natsConfig(filepath.Join(dir, natsName), services), 0o600)
}

func leafTemplate(name string) *x509.Certificate {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, KeyUsage: x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	if name == natsName { // the NATS CLI checks the address that it dialled
		template.DNSNames = append(template.DNSNames, "localhost")
		template.IPAddresses = []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback}
	}
	return template
}

type keyPair struct {
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// issue signs template with parent's key, or with its own if parent is nil.
func issue(template *x509.Certificate, parent *keyPair) (*keyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if parent == nil {
		parent = &keyPair{cert: template, key: key}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(validYears, 0, 0)
	der, err := x509.CreateCertificate(rand.Reader, template, parent.cert, key.Public(), parent.key)
	if err != nil {
		return nil, err
	}
	cert, err := x509.ParseCertificate(der)
	return &keyPair{cert: cert, key: key}, err
}

func (p *keyPair) save(dir string, authority *keyPair) error {
	key, err := x509.MarshalPKCS8PrivateKey(p.key)
	if err != nil {
		return err
	}
	write := func(name, kind string, der []byte) error {
		return os.WriteFile(filepath.Join(dir, name), pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return errors.Join(write(caFile, "CERTIFICATE", authority.cert.Raw), write(certFile, "CERTIFICATE", p.cert.Raw), write(keyFile, "PRIVATE KEY", key))
}
