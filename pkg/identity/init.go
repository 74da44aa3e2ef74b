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
	"github.com/parley-agents/parley/pkg/keyfile"
)

const validYears = 10

// Init makes the credentials that dir lacks, and returns whose they are. It keeps
// the others, and writes NATS's configuration anew. natsHosts are the names and
// addresses, beside loopback, at which the servers of a cluster reach each other.
func Init(dir string, services, natsHosts []string) (made []string, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	var leaves []*x509.Certificate
	names := slices.Concat(services, []string{bus.ReaderUser, Inspector, natsName})
	for _, name := range names {
		if leaf := leafTemplate(name, natsHosts); !exists(dir, leaf) {
			made, leaves = append(made, name), append(leaves, leaf)
		}
	}
	if len(leaves) > 0 {
		if err := extend(dir, names, leaves); err != nil {
			return nil, fmt.Errorf("make credentials in %s: %w", dir, err)
		}
	}
	return made, writeNATSConfig(dir, services)
}

// exists reports whether dir has a certificate that is good for all of want's
// names. If it lacks some, want takes over those that it has.
func exists(dir string, want *x509.Certificate) bool {
	id, err := Load(dir, want.Subject.CommonName)
	if err != nil {
		return false
	}
	have := id.cert.Leaf
	lacksName := slices.ContainsFunc(want.DNSNames, func(name string) bool { return !slices.Contains(have.DNSNames, name) })
	lacksIP := slices.ContainsFunc(want.IPAddresses, func(ip net.IP) bool { return !slices.ContainsFunc(have.IPAddresses, ip.Equal) })
	want.DNSNames, want.IPAddresses = append(want.DNSNames, have.DNSNames...), append(want.IPAddresses, have.IPAddresses...)
	return !lacksName && !lacksIP && time.Now().Before(have.NotAfter)
}

// extend signs leaves with a new authority, since no authority's key is kept.
// Everyone trusts it before it signs, so a run that is cut short can be repeated.
func extend(dir string, names []string, leaves []*x509.Certificate) error {
	authority, err := issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "Parley", SerialNumber: rand.Text()}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	if err != nil {
		return err
	}
	trusted := append(authoritiesOfKept(dir, names, leaves), encode("CERTIFICATE", authority.cert.Raw)...)
	for _, name := range names {
		if err := os.MkdirAll(filepath.Join(dir, name), 0o700); err != nil {
			return err
		}
		if err := keyfile.Write(filepath.Join(dir, name, caFile), trusted); err != nil {
			return err
		}
	}
	for _, template := range leaves {
		leaf, err := issue(template, authority)
		if err == nil {
			err = leaf.save(filepath.Join(dir, template.Subject.CommonName))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// authoritiesOfKept is whom the credentials that stay as they are trust.
func authoritiesOfKept(dir string, names []string, replaced []*x509.Certificate) []byte {
	for _, name := range names {
		if !slices.ContainsFunc(replaced, func(leaf *x509.Certificate) bool { return leaf.Subject.CommonName == name }) {
			trusted, _ := os.ReadFile(filepath.Join(dir, name, caFile)) // it has just been loaded
			return trusted
		}
	}
	return nil
}

func leafTemplate(name string, natsHosts []string) *x509.Certificate {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, KeyUsage: x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	if name != natsName {
		return template
	}
	// The NATS CLI and the other servers check the address that they dialled.
	for _, host := range append([]string{"localhost", "127.0.0.1", "::1"}, natsHosts...) {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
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

func (p *keyPair) save(dir string) error {
	key, err := x509.MarshalPKCS8PrivateKey(p.key)
	if err != nil {
		return err
	}
	return errors.Join(keyfile.Write(filepath.Join(dir, certFile), encode("CERTIFICATE", p.cert.Raw)),
		keyfile.Write(filepath.Join(dir, keyFile), encode("PRIVATE KEY", key)))
}

func encode(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}
