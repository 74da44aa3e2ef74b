// Package backup copies a running deployment into one file, and puts it back.
//
// Each service exports only what it owns, so no credential reads everything. The
// file holds messages with their sequences and times rather than NATS's own files,
// so it fits one process, separate accounts and a cluster alike. It is a zip:
//
//	streams/<name>.<n>   backup.v1.Message, each behind its length as a varint
//	home/<path>          the configuration and the agents' folders
//	master.key           if it was asked for
//	manifest.json        backup.v1.Manifest
//
// The zip's comment has the format, and a SHA-256 of every entry's name, mode and content.
package backup

import (
	"archive/zip"
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"time"
)

// Format is the version of the file's layout.
const Format = 1

const (
	commentForm  = "Parley backup, format %d, SHA-256 %x"
	homePrefix   = "home/"
	keyEntry     = "master.key"
	manifestName = "manifest.json"
	private      = 0o600
)

// checksum covers entries in their order.
type checksum struct{ all, entry hash.Hash }

func newChecksum() checksum { return checksum{all: sha256.New(), entry: sha256.New()} }

// next ends an entry, and returns where the content of the next one goes.
func (c checksum) next(header *zip.FileHeader) io.Writer {
	fmt.Fprintf(c.all, "%x\n%q %d\n", c.entry.Sum(nil), header.Name, header.Mode())
	c.entry.Reset()
	return c.entry
}

func (c checksum) sum() []byte {
	c.next(&zip.FileHeader{})
	return c.all.Sum(nil)
}

// writer writes entries one after the other.
type writer struct {
	zip *zip.Writer
	sum checksum
	// Writer takes the content of the entry that was begun last.
	io.Writer
}

func newWriter(w io.Writer) *writer { return &writer{zip: zip.NewWriter(w), sum: newChecksum()} }

func (w *writer) begin(name string, mode fs.FileMode, modified time.Time) error {
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: modified}
	if header.SetMode(mode); mode.IsDir() {
		header.Name += "/"
	}
	entry, err := w.zip.CreateHeader(header)
	w.Writer = io.MultiWriter(entry, w.sum.next(header))
	return err
}

func (w *writer) add(name string, content []byte) error {
	err := w.begin(name, private, time.Now())
	if err == nil {
		_, err = w.Write(content)
	}
	return err
}

func (w *writer) close() error {
	if err := w.zip.SetComment(fmt.Sprintf(commentForm, Format, w.sum.sum())); err != nil {
		return err
	}
	return w.zip.Close()
}
