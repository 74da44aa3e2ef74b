package bus

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// BlobFresh is how long a digest that PutBlob returned may be used without
	// putting the blob again. PutBlob itself rewrites one that is older.
	BlobFresh = time.Hour
	// BlobGrace is how long a blob is kept for what is about to refer to it.
	BlobGrace = 24 * time.Hour
)

// Erase removes the messages that match filter, up to a sequence. One that is
// written meanwhile comes after it, and stays.
func (c *Conn) Erase(ctx context.Context, stream, filter string, through uint64) error {
	request, err := json.Marshal(jetstream.StreamPurgeRequest{Subject: filter, Sequence: through + 1})
	if err != nil || through == 0 {
		return err
	}
	err = c.request(ctx, func(ctx context.Context) error {
		reply, err := c.NATS.RequestWithContext(ctx, ownAPI+"STREAM.PURGE."+stream, request)
		if err == nil {
			_, err = decodeAnswer(reply.Data)
		}
		return err
	})
	if err != nil {
		return unavailable("erase from "+stream, err)
	}
	return nil
}

// Erase removes every trace of the rows, deleted ones too, that were last
// written before a time, and that pick chooses. Nobody who follows the table is told.
func (t *Table[T, M]) Erase(ctx context.Context, before time.Time, pick func(Row[T]) (bool, error)) error {
	for msg, err := range t.conn.Read(ctx, TableStream(t.name), TableSubject(t.name, ">"), 1) {
		if err != nil || !msg.Time.Before(before) {
			return err
		}
		row, err := t.Row(ctx, msg)
		var picked bool
		if err == nil {
			picked, err = pick(row)
		}
		if picked && err == nil {
			err = t.conn.Erase(ctx, TableStream(t.name), msg.Subject, msg.Sequence)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Digests is a set of blobs.
type Digests map[string]bool

// BlobOf is the digest under which a message's content is stored, or "".
func BlobOf(header nats.Header) string {
	_, digest, _ := strings.Cut(header.Get(blobHeader), "/")
	return digest
}

// EraseBlobs removes the service's blobs that were last put before a time, unless
// a row of one of its tables is stored in one, or used has it.
func (c *Conn) EraseBlobs(ctx context.Context, before time.Time, used Digests) error {
	unused, err := c.blobsBut(ctx, used)
	if err == nil && len(unused) > 0 {
		err = c.spareRows(ctx, unused)
	}
	for digest := range unused {
		if err == nil {
			err = c.eraseBlob(ctx, digest, before)
		}
	}
	return err
}

func (c *Conn) blobsBut(ctx context.Context, used Digests) (Digests, error) {
	stream, err := c.JS.Stream(ctx, BlobStream(c.service))
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(">"))
	if err != nil {
		return nil, err
	}
	rest := Digests{}
	for subject := range info.State.Subjects {
		if digest, _, _ := strings.Cut(strings.TrimPrefix(subject, BlobSubject(c.service, "")), "."); !used[digest] {
			rest[digest] = true
		}
	}
	return rest, nil
}

// spareRows takes out of digests each blob that holds a row.
func (c *Conn) spareRows(ctx context.Context, digests Digests) error {
	owned, err := c.Streams(ctx)
	for _, stream := range owned {
		if name := stream.CachedInfo().Config.Name; strings.HasPrefix(name, TableStream("")) {
			for msg, err := range c.Read(ctx, name, ">", 1) {
				if err != nil {
					return err
				}
				delete(digests, BlobOf(msg.Header))
			}
		}
	}
	return err
}

func (c *Conn) eraseBlob(ctx context.Context, digest string, before time.Time) error {
	stream, parts := BlobStream(c.service), BlobSubject(c.service, digest+".*")
	newest, err := c.Last(ctx, stream, parts)
	if newest == nil || !newest.Time.Before(before) {
		return err
	}
	return c.Erase(ctx, stream, parts, newest.Sequence)
}
