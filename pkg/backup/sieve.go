package backup

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/parley-agents/parley/pkg/bus"
	authv1 "github.com/parley-agents/parley/pkg/gen/parley/auth/v1"
	backupv1 "github.com/parley-agents/parley/pkg/gen/parley/backup/v1"
	registryv1 "github.com/parley-agents/parley/pkg/gen/parley/registry/v1"
	vaultv1 "github.com/parley-agents/parley/pkg/gen/parley/vault/v1"
	"github.com/parley-agents/parley/pkg/masterkey"
)

func callsStream() string { return bus.TableStream(bus.CallsTable) }

func vaultStream() string { return bus.TableStream("vault") }

// isLease reports whether a stream says only which process holds what.
func isLease(stream string) bool {
	return slices.Contains([]string{"KV_mcp_hosts", "KV_mcp_leases", "KV_sweeper"}, stream)
}

// sieve is all that a backup knows of what messages mean.
type sieve struct {
	// open has the subjects of the calls that have not ended.
	open    map[string]bool
	keyring *vaultv1.Keyring
}

func newSieve() *sieve { return &sieve{open: map[string]bool{}} }

// keeps leaves out the owner's token, which belongs to one home: auth admits the
// one in its own home at every start.
func (s *sieve) keeps(m *backupv1.Message) bool {
	switch subject := m.GetSubject(); {
	case strings.HasPrefix(subject, bus.TableSubject("tokens", "")):
		token := &authv1.StoredToken{}
		return proto.Unmarshal(m.GetData(), token) != nil || !token.GetOwner()
	case strings.HasPrefix(subject, bus.TableSubject(bus.CallsTable, "")):
		if delete(s.open, subject); !hasEnded(m) {
			s.open[subject] = true
		}
	case subject == bus.TableSubject("vault", "keyring"):
		s.keyring = &vaultv1.Keyring{}
		_ = proto.Unmarshal(m.GetData(), s.keyring) // no key opens a damaged one
	}
	return true
}

func (s *sieve) awaitsResults() bool { return len(s.open) > 0 }

// isResult admits only the end of a call that the backup has. Any other record
// may rest on a step of a turn that came too late for it. A record that is
// stored as a blob shows no state, and has usually grown by its result.
func (s *sieve) isResult(m *backupv1.Message) bool {
	return s.open[m.GetSubject()] && (hasEnded(m) || len(m.GetData()) == 0)
}

func hasEnded(m *backupv1.Message) bool {
	call := &registryv1.Record{}
	return proto.Unmarshal(m.GetData(), call) == nil &&
		(call.GetState() == registryv1.State_STATE_DONE || call.GetState() == registryv1.State_STATE_FAILED)
}

func prove(key *masterkey.Key, ring *vaultv1.Keyring) error {
	if wrapped := ring.GetWrappedKeys(); len(wrapped) > 0 {
		if _, err := masterkey.Unwrap(key.Cipher, wrapped[0], 1); err != nil {
			return fmt.Errorf("%s is not the master key that the backup's secrets are encrypted with", key.Path)
		}
	}
	return nil
}
