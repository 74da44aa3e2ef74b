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
}

func newCheck(key ed25519.PrivateKey) *check {
	return &check{key: key, report: &auditv1.VerifyResponse{PublicKey: publicOf(key)}, chains: map[string]auditlog.Link{}}
}

// fail keeps the earliest problems, each once.
func (c *check) fail(first, last uint64, cause string) {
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

// checkpoint takes a head that the message at sequence holds.
func (c *check) checkpoint(sequence uint64, h head) {
	if !h.isSignedWith(c.key) {
		c.fail(sequence, sequence, "a checkpoint that is altered, forged, or signed with a key that the vault no longer has")
		return
	}
	if h.Sequence >= sequence {
		c.fail(sequence, h.Sequence, cutOff+"; these sequences have been used again")
	}
	c.report.Checkpoints++
	c.expect(h)
}

func (c *check) message(msg *jetstream.RawStreamMsg) {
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
	last := c.chains[link.Writer]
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
		if !bytes.Equal(h.Digest, c.at.Digest) {
			c.fail(min(c.judged+1, h.Sequence), h.Sequence, "not what was signed: something here was altered, removed or inserted")
		}
		c.ahead, c.at, c.judged = c.ahead[1:], h, h.Sequence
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
