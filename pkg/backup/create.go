package backup

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"
	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/parley-agents/parley/pkg/bus"
	backupv1 "github.com/parley-agents/parley/pkg/gen/parley/backup/v1"
	"github.com/parley-agents/parley/pkg/masterkey"
	"github.com/parley-agents/parley/pkg/rpc"
)

// Job says what to back up.
type Job struct {
	Source   Source
	Services []string
	// Key, if set, is stored too. It must be the vault's.
	Key *masterkey.Key
	// Skipped is told of each file in an agent's folder that cannot be read.
	Skipped func(why string)
}

// Create writes the backup at path, whole or not at all, for its owner alone.
func (j Job) Create(ctx context.Context, path string) error {
	f, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(private))
	if err != nil {
		return err
	}
	defer func() { _ = f.Cleanup() }()
	buffer := bufio.NewWriterSize(f, chunkBytes)
	c := &copier{Job: j, out: newWriter(buffer), manifest: &backupv1.Manifest{Created: timestamppb.Now()}, read: map[string]uint64{}, sieve: newSieve()}
	if err := c.run(ctx); err != nil {
		return err
	}
	if err := cmp.Or(c.out.close(), buffer.Flush(), context.Cause(ctx)); err != nil {
		return err
	}
	return f.CloseAtomicallyReplace()
}

// copier is one run of a job.
type copier struct {
	Job
	out      *writer
	manifest *backupv1.Manifest
	// read has the last sequence that was read of each stream.
	read  map[string]uint64
	sieve *sieve
}

// run takes whatever is referred to after what refers to it.
func (c *copier) run(ctx context.Context) error {
	is := func(prefix string) func(context.Context) error {
		return func(ctx context.Context) error { return c.copyAll(ctx, prefix) }
	}
	for _, step := range []func(context.Context) error{
		c.list,                        // where consumers stand, so that none is ahead of its work's effects
		is(bus.TableStream("audit")),  // a signed head, before the records that it covers
		is(bus.TableStream("claims")), // each names a call
		is(callsStream()),             // each has its place in a thread
		is("THREADS_"),                // each names credentials and blobs
		c.copyResults,                 // of the calls that a thread has seen end since
		c.list,                        // some tables are made on first use
		c.copyTables,
		c.list, // and so are the blobs' streams
		is(bus.BlobStream("")),
		c.copyFiles, // with every write that a thread knows of
		c.addKey,
		c.addManifest,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// list notes new streams, and how far the others have come. No sequence that was
// given out before the last listing is given out again after a restore.
func (c *copier) list(ctx context.Context) error {
	for _, service := range c.Services {
		err := c.Source(ctx, &backupv1.ExportRequest{Service: service}, func(resp *backupv1.ExportResponse) error {
			for _, stream := range resp.GetStreams() {
				if known := named(c.manifest.GetStreams(), stream.GetName()); known != nil {
					known.LastSequence = max(known.GetLastSequence(), stream.GetLastSequence())
				} else if !isLease(stream.GetName()) {
					c.manifest.Streams = append(c.manifest.Streams, stream)
				}
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("list the streams of %s: %w", service, err)
		}
	}
	return nil
}

// copyTables ends with the audit trail, and then the vault, which has the key of
// every signature in it, and of whatever else is encrypted.
func (c *copier) copyTables(ctx context.Context) error {
	last := []string{bus.AuditStream, vaultStream()}
	err := c.copyIf(ctx, func(name string) bool {
		return !slices.Contains(last, name) && !strings.HasPrefix(name, bus.BlobStream(""))
	})
	for i := 0; i < len(last) && err == nil; i++ {
		err = c.copyAll(ctx, last[i])
	}
	return err
}

func (c *copier) copyAll(ctx context.Context, prefix string) error {
	return c.copyIf(ctx, func(name string) bool { return strings.HasPrefix(name, prefix) })
}

// copyIf copies the wanted streams that have not had their turn.
func (c *copier) copyIf(ctx context.Context, wanted func(name string) bool) error {
	for _, service := range c.Services {
		req := &backupv1.ExportRequest{Service: service}
		for _, stream := range c.manifest.GetStreams() {
			if stream.GetOwner() == service && len(stream.GetParts()) == 0 && wanted(stream.GetName()) {
				req.Streams = append(req.Streams, stream.GetName())
			}
		}
		if err := c.copy(ctx, req, c.sieve.keeps); err != nil {
			return err
		}
	}
	return nil
}

func (c *copier) copyResults(ctx context.Context) error {
	if !c.sieve.awaitsResults() {
		return nil
	}
	req := &backupv1.ExportRequest{Service: rpc.Registry, Streams: []string{callsStream()}, After: c.read[callsStream()]}
	return c.copy(ctx, req, c.sieve.isResult)
}

func (c *copier) copy(ctx context.Context, req *backupv1.ExportRequest, keep func(*backupv1.Message) bool) error {
	if len(req.GetStreams()) == 0 {
		return nil
	}
	var stream *backupv1.Stream
	return c.Source(ctx, req, func(resp *backupv1.ExportResponse) (err error) {
		if stream.GetName() != resp.GetStream() {
			stream, err = c.beginPart(resp.GetStream())
		}
		for _, m := range resp.GetMessages() {
			if c.read[resp.GetStream()] = m.GetSequence(); err == nil && keep(m) {
				stream.FirstSequence = cmp.Or(stream.GetFirstSequence(), m.GetSequence())
				_, err = protodelim.MarshalTo(c.out, m)
			}
		}
		return err
	})
}

func (c *copier) beginPart(name string) (*backupv1.Stream, error) {
	stream := named(c.manifest.GetStreams(), name)
	if stream == nil {
		return nil, fmt.Errorf("the stream %q was not asked for", name)
	}
	part := fmt.Sprintf("streams/%s.%d", name, len(stream.GetParts()))
	stream.Parts = append(stream.Parts, part)
	return stream, c.out.begin(part, private, time.Now())
}

func (c *copier) copyFiles(ctx context.Context) error {
	for _, service := range []string{rpc.Config, rpc.MCPHost} {
		if err := c.Source(ctx, &backupv1.ExportRequest{Service: service, Files: true}, c.takeFile); err != nil {
			return fmt.Errorf("copy the files of %s: %w", service, err)
		}
	}
	return nil
}

func (c *copier) takeFile(resp *backupv1.ExportResponse) (err error) {
	if file := resp.GetFile(); file != nil {
		err = c.out.begin(homePrefix+string(file.GetPath()), fs.FileMode(file.GetMode()), file.GetModified().AsTime())
	}
	if resp.GetSkipped() != "" {
		c.Skipped(resp.GetSkipped())
	}
	if err == nil && len(resp.GetData()) > 0 {
		_, err = c.out.Write(resp.GetData())
	}
	return err
}

func (c *copier) addKey(context.Context) error {
	if c.Key == nil {
		return nil
	}
	if err := prove(c.Key, c.sieve.keyring); err != nil {
		return err
	}
	return c.out.add(keyEntry, c.Key.File)
}

func (c *copier) addManifest(context.Context) error {
	for _, stream := range c.manifest.GetStreams() {
		if stream.GetName() == bus.AuditStream { // a gap in it would be a loss
			stream.LastSequence = 0
		}
		stream.LastSequence = max(stream.GetLastSequence(), c.read[stream.GetName()])
	}
	manifest, err := protojson.MarshalOptions{Multiline: true, UseProtoNames: true}.Marshal(c.manifest)
	if err != nil {
		return err
	}
	return c.out.add(manifestName, manifest)
}
