// Package secret resolves ${vault:NAME} and ${NAME} where a value is used, and
// hides what it resolved in everything that the service emits.
package secret

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/parley-agents/parley/pkg/bus"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
)

// ErrMissing means that a reference names nothing.
var ErrMissing = errors.New("is not set")

// A value is asked for again after this long, in case a change went unheard.
const keepFor = 30 * time.Second

var (
	reference  = regexp.MustCompile(`\$\{(?:vault:([^}]*)|([A-Za-z_]\w*)(:-[^}]*)?)\}`)
	secretName = regexp.MustCompile(`(?i)key|token|secret|passw|credential`)
)

// VaultNames lists the secrets that a configured value refers to.
func VaultNames(value string) []string {
	var names []string
	for _, match := range reference.FindAllStringSubmatch(value, -1) {
		if match[1] != "" {
			names = append(names, match[1])
		}
	}
	return names
}

// LooksSecret reports whether a variable's or header's name suggests a credential.
func LooksSecret(name string) bool { return secretName.MatchString(name) }

// Resolver is one service's access to secrets.
type Resolver struct {
	// Mask hides every secret that this process has resolved.
	Mask  *Mask
	vault vaultv1.VaultServiceClient

	mu      sync.Mutex
	known   map[string]known
	changes int
}

type known struct {
	value string
	found bool
	until time.Time
}

// NewResolver returns a resolver that adds what it resolves to mask.
func NewResolver(vault vaultv1.VaultServiceClient, mask *Mask) *Resolver {
	return &Resolver{Mask: mask, vault: vault, known: map[string]known{}}
}

// Listen forgets each secret that the vault says has changed, until ctx ends.
func (r *Resolver) Listen(ctx context.Context, conn *bus.Conn) error {
	return bus.Listen(ctx, conn, bus.VaultChanged, func(e *vaultv1.Changed) { r.Forget(e.GetName()) })
}

// Forget makes the next use of a secret read the vault.
func (r *Resolver) Forget(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.known, name)
	r.changes++
}

// Lookup reads one secret from the vault.
func (r *Resolver) Lookup(ctx context.Context, name string) (value string, found bool, err error) {
	r.mu.Lock()
	k, changes := r.known[name], r.changes
	r.mu.Unlock()
	if time.Now().Before(k.until) {
		return k.value, k.found, nil
	}
	resp, err := r.vault.Read(ctx, &vaultv1.ReadRequest{Name: name})
	if err != nil && status.Code(err) != codes.NotFound {
		return "", false, fmt.Errorf("read %s from the vault: %w", name, err)
	}
	k = known{value: string(resp.GetValue()), found: err == nil, until: time.Now().Add(keepFor)}
	r.Mask.AddFor("vault:"+name, k.value)
	r.mu.Lock()
	defer r.mu.Unlock()
	if changes == r.changes {
		r.known[name] = k
	}
	return k.value, k.found, nil
}

// Expand replaces every reference in a configured value. What a reference
// yields is never expanded again.
func (r *Resolver) Expand(ctx context.Context, value string) (string, error) {
	var errs []error
	expanded := reference.ReplaceAllStringFunc(value, func(ref string) string {
		text, err := r.resolve(ctx, reference.FindStringSubmatch(ref))
		errs = append(errs, err)
		return text
	})
	return expanded, errors.Join(errs...)
}

func (r *Resolver) resolve(ctx context.Context, match []string) (string, error) {
	secret, variable, fallback := match[1], match[2], match[3]
	if variable == "" {
		value, found, err := r.Lookup(ctx, secret)
		if err == nil && !found {
			err = fmt.Errorf("the secret %s %w; add it with `parley vault set %[1]s`", secret, ErrMissing)
		}
		return value, err
	}
	value, set := os.LookupEnv(variable)
	switch {
	case value == "" && fallback != "":
		return fallback[len(":-"):], nil
	case !set:
		return "", fmt.Errorf("the variable %s %w in Parley's environment; export it and restart Parley, or use ${vault:%[1]s}",
			variable, ErrMissing)
	case LooksSecret(variable):
		r.Mask.Add(value)
	}
	return value, nil
}
