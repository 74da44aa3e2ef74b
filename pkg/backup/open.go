package backup

import (
	"archive/zip"
	"bufio"
	"bytes"
	"encoding/json" // JetStream's types are written for it
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/parley-agents/parley/pkg/bus"
	backupv1 "github.com/parley-agents/parley/pkg/gen/parley/backup/v1"
)

// maxSmall bounds an entry that is read whole.
const maxSmall = 4 << 20

// Archive is a backup that has been checked from end to end.
type Archive struct {
	zip      *zip.ReadCloser
	entries  map[string]*zip.File
	manifest *backupv1.Manifest
}

// Open reads the whole backup at name, and refuses one that cannot be restored.
func Open(name string) (*Archive, error) {
	r, err := zip.OpenReader(name)
	if _, unread := errors.AsType[*fs.PathError](err); unread {
		return nil, err
	} else if r == nil {
		return nil, fmt.Errorf("%s is cut short, or is no backup of Parley's", name)
	}
	a := &Archive{zip: r, entries: map[string]*zip.File{}, manifest: &backupv1.Manifest{}}
	if err := a.check(); err != nil {
		_ = r.Close()
		return nil, fmt.Errorf("%s %w", name, err)
	}
	return a, nil
}

// Close releases the file.
func (a *Archive) Close() error { return a.zip.Close() }

// Created is when the backup began.
func (a *Archive) Created() time.Time { return a.manifest.GetCreated().AsTime() }

// check's errors follow the file's name.
func (a *Archive) check() error {
	var format int
	var sum []byte
	_, _ = fmt.Sscanf(a.zip.Comment, commentForm, &format, &sum) // a later format may go on otherwise
	switch {
	case format == 0:
		return errors.New("is no backup of Parley's")
	case format > Format:
		return fmt.Errorf("is in format %d, and this Parley reads up to %d: upgrade Parley", format, Format)
	}
	if err := a.checkEntries(sum); err != nil {
		return fmt.Errorf("is damaged: %w", err)
	}
	if err := a.checkPaths(); err != nil {
		return err
	}
	for _, stream := range a.manifest.GetStreams() {
		if err := a.checkStream(stream); err != nil {
			return fmt.Errorf("cannot be restored: %w", err)
		}
	}
	return nil
}

func (a *Archive) checkEntries(want []byte) error {
	sum := newChecksum()
	for _, f := range a.zip.File {
		if a.entries[f.Name] != nil {
			return fmt.Errorf("it has %q twice", f.Name)
		}
		a.entries[f.Name] = f
		if err := a.copyTo(sum.next(&f.FileHeader), f.Name); err != nil {
			return fmt.Errorf("%q: %w", f.Name, err)
		}
	}
	if !bytes.Equal(sum.sum(), want) {
		return errors.New("its checksum does not match")
	}
	manifest, err := a.small(manifestName)
	if err != nil {
		return err
	}
	return protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(manifest, a.manifest)
}

// checkPaths refuses a file that would be written outside the configuration and
// the agents' folders, by its name or through a link.
func (a *Archive) checkPaths() error {
	for _, f := range a.files() {
		name := pathOf(f)
		top, _, _ := strings.Cut(name, "/")
		inside := path.Clean(name) == name && slices.Contains(topFiles(), top)
		for dir := path.Dir(name); inside && dir != "."; dir = path.Dir(dir) {
			inside = a.entries[homePrefix+dir] == nil // only a folder's name ends in a slash
		}
		if !inside {
			return fmt.Errorf("has a path that leaves the configuration and the agents' folders: %q", name)
		}
	}
	return nil
}

func (a *Archive) files() []*zip.File {
	return slices.DeleteFunc(slices.Clone(a.zip.File), func(f *zip.File) bool { return !strings.HasPrefix(f.Name, homePrefix) })
}

func pathOf(f *zip.File) string {
	return strings.TrimSuffix(strings.TrimPrefix(f.Name, homePrefix), "/")
}

func (a *Archive) checkStream(stream *backupv1.Stream) error {
	cfg, err := configOf(stream)
	if err == nil {
		err = bus.CheckFormat(cfg)
	}
	if err != nil {
		return err
	}
	var last uint64
	return a.eachMessage(stream, func(m *backupv1.Message) error {
		if m.GetSequence() <= last || m.GetSequence() < stream.GetFirstSequence() || m.GetSequence() > stream.GetLastSequence() {
			return fmt.Errorf("message %d of %s is out of order", m.GetSequence(), cfg.Name)
		}
		last = m.GetSequence()
		return nil
	})
}

func configOf(stream *backupv1.Stream) (cfg jetstream.StreamConfig, err error) {
	return cfg, json.Unmarshal([]byte(stream.GetConfig()), &cfg)
}

func (a *Archive) eachMessage(stream *backupv1.Stream, handle func(*backupv1.Message) error) error {
	for _, part := range stream.GetParts() {
		if err := a.use(part, func(r io.Reader) error { return readMessages(bufio.NewReader(r), handle) }); err != nil {
			return err
		}
	}
	return nil
}

func readMessages(r *bufio.Reader, handle func(*backupv1.Message) error) (err error) {
	for err == nil {
		m := &backupv1.Message{}
		if err = protodelim.UnmarshalFrom(r, m); errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = handle(m)
		}
	}
	return err
}

func (a *Archive) small(name string) (content []byte, err error) {
	err = a.use(name, func(r io.Reader) error {
		content, err = io.ReadAll(io.LimitReader(r, maxSmall))
		return err
	})
	return content, err
}

func (a *Archive) use(name string, read func(io.Reader) error) error {
	if a.entries[name] == nil {
		return fmt.Errorf("it lacks %q", name)
	}
	r, err := a.entries[name].Open()
	if err != nil {
		return err
	}
	defer r.Close()
	return read(r)
}

func (a *Archive) copyTo(w io.Writer, name string) error {
	return a.use(name, func(r io.Reader) error {
		_, err := io.Copy(w, r)
		return err
	})
}
