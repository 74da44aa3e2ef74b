package bus

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"
)

const (
	// A message past maxInline is stored as a blob, which blobHeader names.
	maxInline   = 512 << 10
	blobHeader  = "Parley-Blob"
	blobBucket  = "blobs"
	blobTimeout = time.Minute
)

// PutBlob stores data under its digest, which it returns.
func (c *Conn) PutBlob(ctx context.Context, data []byte) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, blobTimeout)
	defer cancel()
	store, err := c.blobStore(ctx)
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(data)
	digest := hex.EncodeToString(sum[:])
	if _, err = store.GetInfo(ctx, digest); errors.Is(err, jetstream.ErrObjectNotFound) {
		if err = c.Room(len(data)); err == nil {
			_, err = store.PutBytes(ctx, digest, data)
		}
	}
	if err != nil {
		return "", unavailable("write a large value", err)
	}
	return digest, nil
}

// Blob returns what PutBlob stored.
func (c *Conn) Blob(ctx context.Context, digest string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, blobTimeout)
	defer cancel()
	store, err := c.blobStore(ctx)
	if err != nil {
		return nil, err
	}
	data, err := store.GetBytes(ctx, digest)
	if err != nil {
		return nil, unavailable("read a large value", err)
	}
	return data, nil
}

// blobStore opens the one store that has no owner: its first user creates it.
func (c *Conn) blobStore(ctx context.Context) (jetstream.ObjectStore, error) {
	if store := c.blobs.Load(); store != nil {
		return *store, nil
	}
	store, err := c.JS.ObjectStore(ctx, blobBucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		store, err = c.JS.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: blobBucket, Metadata: formatMetadata()})
	}
	if err != nil {
		return nil, unavailable("open the store of large values", err)
	}
	c.blobs.Store(&store)
	return store, nil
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
	return &nats.Msg{Subject: subject, Header: nats.Header{blobHeader: {digest}}}, err
}

// Decode reads into m a message that Append stored.
func (c *Conn) Decode(ctx context.Context, header nats.Header, data []byte, m proto.Message) (err error) {
	if digest := header.Get(blobHeader); digest != "" {
		if data, err = c.Blob(ctx, digest); err != nil {
			return err
		}
	}
	if err := proto.Unmarshal(data, m); err != nil {
		return fmt.Errorf("decode %s: %w", proto.MessageName(m), err)
	}
	return nil
}
