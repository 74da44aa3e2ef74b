package bus

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"
)

// A message past maxInline is stored as a blob, in its writer's own stream, and
// blobHeader names it as "<service>/<digest>". A blob is numbered parts of that
// size. Part 0 is written last, so a blob that has it is whole.
const (
	maxInline   = 512 << 10
	blobHeader  = "Parley-Blob"
	partsHeader = "Parley-Parts"
)

// ErrNoBlob means that nothing is stored under a digest.
var ErrNoBlob = errors.New("no such large value")

var digestForm = regexp.MustCompile(`^[0-9a-f]+$`)

// PutBlob stores data under its digest, which it returns.
func (c *Conn) PutBlob(ctx context.Context, data []byte) (string, error) {
	if err := c.ensureBlobs(ctx); err != nil {
		return "", unavailable("open the store of large values", err)
	}
	sum := sha256.Sum256(data)
	digest := hex.EncodeToString(sum[:])
	if first, err := c.part(ctx, c.service, digest, 0); err != nil || first != nil && time.Since(first.Time) < BlobFresh {
		return digest, err
	}
	if err := c.Room(len(data)); err != nil {
		return "", unavailable("write a large value", err)
	}
	parts := len(data)/maxInline + 1
	for n := parts - 1; n >= 0; n-- {
		_, err := c.Publish(ctx, &nats.Msg{
			Subject: partSubject(c.service, digest, n), Header: nats.Header{partsHeader: {strconv.Itoa(parts)}},
			Data: data[n*maxInline : min((n+1)*maxInline, len(data))],
		})
		if err != nil {
			return "", err
		}
	}
	return digest, nil
}

// Blob returns what PutBlob stored.
func (c *Conn) Blob(ctx context.Context, digest string) ([]byte, error) {
	return c.blobOf(ctx, c.service, digest)
}

func (c *Conn) blobOf(ctx context.Context, service, digest string) (data []byte, err error) {
	if len(digest) != 2*sha256.Size || !digestForm.MatchString(digest) {
		return nil, ErrNoBlob
	}
	for n, parts := 0, 1; n < parts; n++ {
		part, err := c.part(ctx, service, digest, n)
		if err != nil && !hasCode(err, jetstream.JSErrCodeStreamNotFound) {
			return nil, err
		}
		if part == nil {
			return nil, ErrNoBlob
		}
		parts, _ = strconv.Atoi(part.Header.Get(partsHeader))
		data = append(data, part.Data...)
	}
	return data, nil
}

func (c *Conn) part(ctx context.Context, service, digest string, n int) (*jetstream.RawStreamMsg, error) {
	return c.Last(ctx, BlobStream(service), partSubject(service, digest, n))
}

func partSubject(service, digest string, n int) string {
	return BlobSubject(service, digest+"."+strconv.Itoa(n))
}

func (c *Conn) ensureBlobs(ctx context.Context) error {
	if c.hasBlobs.Load() {
		return nil
	}
	_, err := c.openStream(ctx, jetstream.StreamConfig{
		Name: BlobStream(c.service), Subjects: []string{BlobSubject(c.service, ">")}, MaxMsgsPerSubject: 1, Discard: jetstream.DiscardNew,
	})
	c.hasBlobs.Store(err == nil)
	return err
}

func (c *Conn) encode(ctx context.Context, subject string, m proto.Message) (*nats.Msg, error) {
	data, err := proto.Marshal(m)
	if err != nil {
		return nil, fmt.Errorf("encode %s: %w", proto.MessageName(m), err)
	}
	if len(data) <= maxInline {
		return &nats.Msg{Subject: subject, Data: data}, nil
	}
	digest, err := c.PutBlob(ctx, data)
	return &nats.Msg{Subject: subject, Header: nats.Header{blobHeader: {c.service + "/" + digest}}}, err
}

// Decode reads into m a message that Append stored.
func (c *Conn) Decode(ctx context.Context, header nats.Header, data []byte, m proto.Message) (err error) {
	if name := header.Get(blobHeader); name != "" {
		service, digest, _ := strings.Cut(name, "/")
		if data, err = c.blobOf(ctx, service, digest); err != nil {
			return err
		}
	}
	if err := proto.Unmarshal(data, m); err != nil {
		return fmt.Errorf("decode %s: %w", proto.MessageName(m), err)
	}
	return nil
}
