package auditlog

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"

	"github.com/nats-io/nats.go"
)

// A message of the audit stream is JSON Lines, one record a line, under these
// headers:
//
//	Parley-Writer  a random id, new for each chain
//	Parley-Number  the message's place in that chain, from 1
//	Parley-Prev    the hash of the message before it; absent on the first
//	Parley-Hash    Link.Sum of the message
const (
	writerHeader = "Parley-Writer"
	numberHeader = "Parley-Number"
	prevHeader   = "Parley-Prev"
	hashHeader   = "Parley-Hash"
)

// Link is a message's place in its writer's chain.
type Link struct {
	Writer string
	Number uint64
	Prev   string
	Hash   string
}

// LinkOf reads a message's headers. What is missing or malformed is left zero.
func LinkOf(h nats.Header) Link {
	number, _ := strconv.ParseUint(h.Get(numberHeader), 10, 64)
	return Link{Writer: h.Get(writerHeader), Number: number, Prev: h.Get(prevHeader), Hash: h.Get(hashHeader)}
}

// Sum is the SHA-256, in hex, of the writer, number, previous hash and subject,
// each on a line of its own, and then the body.
func (l Link) Sum(subject string, body []byte) string {
	h := sha256.New()
	h.Write([]byte(l.Writer + "\n" + strconv.FormatUint(l.Number, 10) + "\n" + l.Prev + "\n" + subject + "\n"))
	h.Write(body)
	return hex.EncodeToString(h.Sum(nil))
}

func (l Link) next(subject string, body []byte) Link {
	next := Link{Writer: l.Writer, Number: l.Number + 1, Prev: l.Hash}
	next.Hash = next.Sum(subject, body)
	return next
}

func (l Link) header() nats.Header {
	h := nats.Header{writerHeader: {l.Writer}, numberHeader: {strconv.FormatUint(l.Number, 10)}, hashHeader: {l.Hash}}
	if l.Prev != "" {
		h.Set(prevHeader, l.Prev)
	}
	return h
}
