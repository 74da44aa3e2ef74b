package audit

import (
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/bus"
	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
	"github.com/parley-agents/parley/pkg/rpc"
)

// A head stands for the whole stream up to a sequence:
//
//	digest(0) = empty
//	digest(n) = SHA-256( digest(n-1) | n, 8 bytes big-endian | message n's Parley-Hash )
//	signature = Ed25519( "parley audit head 1\n" <n in decimal> "\n" <digest in hex> )
//
// A checkpoint is a record whose arguments are a head. An expiry is one whose
// head is signed with the word "floor" in place of "head": retention has
// released the messages up to it, and checking starts from its digest.
type head struct {
	Sequence  uint64 `json:"sequence"`
	Digest    []byte `json:"digest"`
	Signature []byte `json:"signature"`
}

// purpose is what a signature says of a head.
type purpose string

const (
	asHead  purpose = "head"
	asFloor purpose = "floor"
)

const (
	checkpointAction = "audit.checkpoint"
	expiryAction     = "audit.expire"
)

func checkpointSubject() string { return bus.AuditSubject(rpc.Audit) }

// after returns the unsigned head that also covers msg.
func (h head) after(msg *jetstream.RawStreamMsg) head {
	text := append(make([]byte, 0, 128), h.Digest...)
	sum := sha256.Sum256(append(binary.BigEndian.AppendUint64(text, msg.Sequence), auditlog.LinkOf(msg.Header).Hash...))
	return head{Sequence: msg.Sequence, Digest: sum[:]}
}

func (h head) statement(as purpose) []byte {
	return fmt.Appendf(nil, "parley audit %s 1\n%d\n%x", as, h.Sequence, h.Digest)
}

func (h head) signedWith(key ed25519.PrivateKey, as purpose) head {
	h.Signature = ed25519.Sign(key, h.statement(as))
	return h
}

func (h head) isSignedWith(key ed25519.PrivateKey, as purpose) bool {
	return ed25519.Verify(publicOf(key), h.statement(as), h.Signature)
}

func (h head) proto() *auditv1.Head {
	return &auditv1.Head{Sequence: h.Sequence, Digest: h.Digest, Signature: h.Signature}
}

func publicOf(key ed25519.PrivateKey) ed25519.PublicKey { return key.Public().(ed25519.PublicKey) }

// headsIn returns the heads that the records of one action hold. One that is
// unreadable comes without a signature.
func headsIn(body []byte, action string) (heads []head) {
	for line, r := range auditlog.Records(body) {
		if r.Action != action {
			continue
		}
		var record struct {
			Head head `json:"arguments"`
		}
		_ = json.Unmarshal(line, &record)
		heads = append(heads, record.Head)
	}
	return heads
}

// writeHead appends a record that headsIn reads back.
func writeHead(ctx context.Context, trail *auditlog.Writer, record auditlog.Record, h head) (err error) {
	if record.Arguments, err = json.Marshal(h); err != nil {
		return err
	}
	return trail.Write(ctx, record)
}
