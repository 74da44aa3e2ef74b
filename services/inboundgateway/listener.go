package inboundgateway

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/parley-agents/parley/pkg/config"
	"github.com/parley-agents/parley/pkg/service"
)

// binding is the settings that decide how the gateway listens.
type binding struct {
	address string
	tls     config.TLS
}

func bindingOf(cfg *config.Config) binding {
	return binding{address: cmp.Or(os.Getenv("PARLEY_LISTEN"), cfg.Deployment.Listen), tls: cfg.Deployment.TLS}
}

// listeners is the sockets of one binding.
type listeners struct {
	all []net.Listener
	// url is how this machine reaches the gateway. controlURL is the same, but
	// with TLS, whose certificate is for another name, a plain loopback port.
	url, controlURL string
}

func (l *listeners) close() {
	for _, listener := range l.all {
		_ = listener.Close()
	}
}

func listen(ctx context.Context, deps service.Deps, b binding) (*listeners, error) {
	secure, err := loadTLS(ctx, deps, b.tls)
	if err != nil {
		return nil, err
	}
	public, err := bindTCP(ctx, deps, b.address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with `listen` in config.yaml", err)
	}
	if secure == nil {
		url := localURL("http", public)
		return &listeners{all: []net.Listener{public}, url: url, controlURL: url}, nil
	}
	control, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, errors.Join(err, public.Close())
	}
	return &listeners{all: []net.Listener{tls.NewListener(public, secure), control}, url: localURL("https", public), controlURL: localURL("http", control)}, nil
}

func bindTCP(ctx context.Context, deps service.Deps, configured string) (net.Listener, error) {
	address, err := deps.Secrets.Expand(ctx, configured)
	if err != nil {
		return nil, err
	}
	return new(net.ListenConfig).Listen(ctx, "tcp", address)
}

func localURL(scheme string, listener net.Listener) string {
	at := netip.MustParseAddrPort(listener.Addr().String())
	if at.Addr().IsUnspecified() {
		at = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), at.Port())
	}
	return scheme + "://" + at.String()
}

// loadTLS returns nil when no certificate is named. The files are read again,
// at most once a second, so that a renewed certificate needs no restart.
func loadTLS(ctx context.Context, deps service.Deps, files config.TLS) (*tls.Config, error) {
	if files.Cert == "" {
		return nil, nil
	}
	for _, path := range []*string{&files.Cert, &files.Key} {
		var err error
		if *path, err = deps.Secrets.Expand(ctx, *path); err != nil {
			return nil, err
		}
		if !filepath.IsAbs(*path) {
			*path = deps.Home.Path(*path)
		}
	}
	cert, err := tls.LoadX509KeyPair(files.Cert, files.Key)
	if err != nil {
		return nil, fmt.Errorf("load the certificate that `tls` in config.yaml names: %w", err)
	}
	var mu sync.Mutex
	current, loaded := &cert, time.Now()
	return &tls.Config{NextProtos: []string{"h2", "http/1.1"}, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(loaded) > time.Second {
			loaded = time.Now()
			if cert, err := tls.LoadX509KeyPair(files.Cert, files.Key); err == nil { // a renewal may be half written
				current = &cert
			}
		}
		return current, nil
	}}, nil
}
