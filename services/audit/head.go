package audit

import (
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
// A checkpoint is a record whose arguments are a head.
type head struct {
	Sequence  uint64 `json:"sequence"`
	Digest    []byte `json:"digest"`
	Signature []byte `json:"signature"`
}

const checkpointAction = "audit.checkpoint"

func checkpointSubject() string { return bus.AuditSubject(rpc.Audit) }

// after returns the unsigned head that also covers msg.
func (h head) after(msg *jetstream.RawStreamMsg) head {
	text := append(make([]byte, 0, 128), h.Digest...)
	sum := sha256.Sum256(append(binary.BigEndian.AppendUint64(text, msg.Sequence), auditlog.LinkOf(msg.Header).Hash...))
	return head{Sequence: msg.Sequence, Digest: sum[:]}
}

func (h head) statement() []byte {
	return fmt.Appendf(nil, "parley audit head 1\n%d\n%x", h.Sequence, h.Digest)
}

func (h head) signedWith(key ed25519.PrivateKey) head {
	h.Signature = ed25519.Sign(key, h.statement())
	return h
}

func (h head) isSignedWith(key ed25519.PrivateKey) bool {
	return ed25519.Verify(publicOf(key), h.statement(), h.Signature)
}

func (h head) proto() *auditv1.Head {
	return &auditv1.Head{Sequence: h.Sequence, Digest: h.Digest, Signature: h.Signature}
}

func publicOf(key ed25519.PrivateKey) ed25519.PublicKey { return key.Public().(ed25519.PublicKey) }

// checkpointsIn returns the heads that a message's records hold. One that is
// unreadable comes without a signature.
func checkpointsIn(msg *jetstream.RawStreamMsg) (heads []head) {
	for line, r := range auditlog.Records(msg.Data) {
		if r.Action != checkpointAction {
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
