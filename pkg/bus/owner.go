package bus

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

// ownerKey names, in a stream's metadata, the service that created it. In one
// process all services share an account, so nothing else tells.
const ownerKey = "parley.owner"

// Streams lists the service's own streams. It fails rather than leave one out.
func (c *Conn) Streams(ctx context.Context) (owned []jetstream.Stream, err error) {
	names, err := c.StreamNames(ctx)
	for _, name := range names {
		stream, err := c.JS.Stream(ctx, name)
		if err != nil {
			return nil, unavailable("describe "+name, err)
		}
		switch stream.CachedInfo().Config.Metadata[ownerKey] {
		case c.service:
			owned = append(owned, stream)
		case "":
			return nil, fmt.Errorf("the stream %s names no service as its owner", name)
		}
	}
	return owned, err
}

// StreamNames lists every stream in the service's account.
func (c *Conn) StreamNames(ctx context.Context) (names []string, err error) {
	list := c.JS.StreamNames(ctx)
	for name := range list.Name() {
		names = append(names, name)
	}
	if err := list.Err(); err != nil {
		return nil, unavailable("list the streams", err)
	}
	return names, nil
}
