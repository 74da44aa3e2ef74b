package audit

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/parley-agents/parley/pkg/auditlog"
	auditv1 "github.com/parley-agents/parley/pkg/gen/parley/audit/v1"
)

const (
	maxProblems = 100
	missing     = "removed, or damaged on disk so that NATS cannot read it"
	cutOff      = "cut off after it was signed, by a person or by NATS on finding a record altered on disk"
	unsigned    = "altered, forged, or signed with a key that the vault no longer has"
)

// check is one pass over the stream: first the heads, then each message in order.
type check struct {
	key    ed25519.PrivateKey
	report *auditv1.VerifyResponse
	// ahead holds the heads that the pass has not reached, the nearest first.
	ahead []head
	at    head
	// judged is the sequence of the last head that the pass has reached.
	judged uint64
	chains map[string]auditlog.Link
	// tainted is the last sequence that any problem names.
	tainted uint64
}

func newCheck(key ed25519.PrivateKey) *check {
	return &check{key: key, report: &auditv1.VerifyResponse{PublicKey: publicOf(key)}, chains: map[string]auditlog.Link{}}
}

// fail keeps the earliest problems, each once.
func (c *check) fail(first, last uint64, cause string) {
	c.tainted = max(c.tainted, last)
	p := &auditv1.Problem{First: first, Last: last, Cause: cause}
	i, known := slices.BinarySearchFunc(c.report.GetProblems(), p, func(a, b *auditv1.Problem) int {
		return cmp.Or(cmp.Compare(a.GetLast(), b.GetLast()), cmp.Compare(b.GetFirst(), a.GetFirst()), cmp.Compare(a.GetCause(), b.GetCause()))
	})
	if !known {
		all := slices.Insert(c.report.GetProblems(), i, p)
		c.report.Problems = all[:min(len(all), maxProblems)]
	}
}

// expect takes a head whose signature is good.
func (c *check) expect(h head) {
	if h.Sequence > c.report.GetHead().GetSequence() {
		c.report.Head = h.proto()
	}
	i, _ := slices.BinarySearchFunc(c.ahead, h, func(a, b head) int { return cmp.Compare(a.Sequence, b.Sequence) })
	c.ahead = slices.Insert(c.ahead, i, head{Sequence: h.Sequence, Digest: h.Digest})
}

// gather takes the checkpoints and expiries of one of the audit service's own messages.
func (c *check) gather(msg *jetstream.RawStreamMsg) {
	for _, h := range headsIn(msg.Data, checkpointAction) {
		if c.believes(msg.Sequence, h, asHead, "a checkpoint") {
			c.report.Checkpoints++
			c.expect(h)
		}
	}
	for _, floor := range headsIn(msg.Data, expiryAction) {
		if c.believes(msg.Sequence, floor, asFloor, "an expiry") {
			c.startAbove(floor)
		}
	}
}

// believes judges a head that the message at sequence holds.
func (c *check) believes(sequence uint64, h head, as purpose, name string) bool {
	signed := h.isSignedWith(c.key, as)
	if !signed {
		c.fail(sequence, sequence, name+" that is "+unsigned)
	} else if h.Sequence >= sequence {
		c.fail(sequence, h.Sequence, cutOff+"; these sequences have been used again")
	}
	return signed
}

// startAbove leaves out what retention has released. It comes before any message.
func (c *check) startAbove(floor head) {
	if floor.Sequence > c.at.Sequence {
		c.at, c.judged, c.report.Expired = floor, floor.Sequence, floor.Sequence
	}
}

func (c *check) message(msg *jetstream.RawStreamMsg) {
	c.passHeads(c.at.Sequence) // those up to the floor
	if msg.Sequence > c.at.Sequence+1 {
		c.fail(c.at.Sequence+1, msg.Sequence-1, missing)
		c.passHeads(msg.Sequence - 1)
	}
	if cause := c.followChain(msg); cause != "" {
		c.fail(msg.Sequence, msg.Sequence, cause)
	}
	c.at = c.at.after(msg)
	c.passHeads(msg.Sequence)
	c.report.Messages++
	c.report.Records += uint64(bytes.Count(msg.Data, []byte("\n")))
}

// followChain says what is wrong with a message by itself or in its writer's chain.
func (c *check) followChain(msg *jetstream.RawStreamMsg) string {
	link := auditlog.LinkOf(msg.Header)
	if link.Writer == "" {
		return "inserted: it is in no writer's chain"
	}
	last, known := c.chains[link.Writer]
	if !known && c.report.GetExpired() > 0 && link.Number > 0 { // the chain began below the floor
		last = auditlog.Link{Number: link.Number - 1, Hash: link.Prev}
	}
	if link.Number <= last.Number {
		return fmt.Sprintf("inserted or moved: it is number %d of its writer, and follows number %d", link.Number, last.Number)
	}
	c.chains[link.Writer] = link
	switch {
	case link.Hash != link.Sum(msg.Subject, msg.Data):
		return "altered: its content does not match its hash"
	case link.Number > last.Number+1:
		return fmt.Sprintf("its writer's message number %d, which came before it, is gone", link.Number-1)
	case link.Prev != last.Hash:
		return "its writer's message before it was altered: the hashes do not join"
	}
	return ""
}

// passHeads compares the heads up to sequence, and goes on from what they say,
// so that one change is not blamed on all that follows it.
func (c *check) passHeads(sequence uint64) {
	for len(c.ahead) > 0 && c.ahead[0].Sequence <= sequence {
		h := c.ahead[0]
		if c.ahead = c.ahead[1:]; h.Sequence < c.report.GetExpired() {
			continue
		}
		if !bytes.Equal(h.Digest, c.at.Digest) {
			c.fail(min(c.judged+1, h.Sequence), h.Sequence, "not what was signed: something here was altered, removed or inserted")
		}
		c.at, c.judged = h, h.Sequence
	}
}

func (c *check) finish(end uint64) *auditv1.VerifyResponse {
	if c.at.Sequence < end {
		c.fail(c.at.Sequence+1, end, missing)
	}
	if signed := c.report.GetHead().GetSequence(); signed > end {
		c.fail(end+1, signed, cutOff)
	}
	return c.report
}
