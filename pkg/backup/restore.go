package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/parley-agents/parley/pkg/auditlog"
	"github.com/parley-agents/parley/pkg/bus"
	backupv1 "github.com/parley-agents/parley/pkg/gen/parley/backup/v1"
	"github.com/parley-agents/parley/pkg/home"
	"github.com/parley-agents/parley/pkg/keyfile"
	"github.com/parley-agents/parley/pkg/masterkey"
	"github.com/parley-agents/parley/pkg/rpc"
	"github.com/parley-agents/parley/pkg/secret"
)

// ErrNotEmpty refuses to restore over a deployment without being told to.
var ErrNotEmpty = errors.New("already holds a configuration or data; --force replaces them, and keeps a copy")

// Target is a stopped deployment.
type Target struct {
	Services []string
	// Home says where a service keeps its files.
	Home func(service string) home.Dir
	// Connect reaches NATS as a service. Nil means the server that `parley up` embeds.
	Connect func(service string) (*bus.Conn, error)
	// KeyFile is the master key, if neither the backup nor the vault has it.
	KeyFile string
	Force   bool
}

// restorer is one restore. Until swap, all that it makes lies in staging folders.
type restorer struct {
	Target
	archive *Archive
	stamp   string
	// kept lists the folders that hold what was replaced.
	kept []string
}

// Restore puts the backup in place, and returns where it keeps what was there.
func (a *Archive) Restore(ctx context.Context, t Target) (kept []string, err error) {
	r := &restorer{Target: t, archive: a, stamp: time.Now().UTC().Format("20060102T150405.000")}
	key, err := r.masterKey()
	if err != nil {
		return nil, err
	}
	if err := r.checkTarget(); err != nil {
		return nil, err
	}
	defer r.dropStaging()
	if err := errors.Join(r.stageFiles(), r.stageKey(key)); err != nil {
		return nil, err
	}
	if t.Connect == nil {
		err = r.stageStreams(ctx)
	} else {
		err = r.replaceStreams(ctx)
	}
	if err == nil {
		err = r.swap()
	}
	return r.kept, err
}

// masterKey finds the key that the vault will need, and proves it.
func (r *restorer) masterKey() (key *masterkey.Key, err error) {
	inPlace := masterkey.Path(r.Home(rpc.Vault))
	switch {
	case r.KeyFile != "":
		key, err = masterkey.Load(r.KeyFile)
	case r.archive.entries[keyEntry] != nil && !masterkey.IsGiven():
		key, err = r.archive.key()
	default:
		if key, err = masterkey.Load(inPlace); errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("the backup leaves the master key out, and %s is missing: name the key's file with --key", inPlace)
		}
	}
	if err != nil {
		return nil, err
	}
	s := newSieve()
	err = r.archive.eachMessage(named(r.archive.manifest.GetStreams(), vaultStream()), func(m *backupv1.Message) error {
		s.keeps(m)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if err := prove(key, s.keyring); err != nil {
		return nil, fmt.Errorf("%w: name the right one's file with --key", err)
	}
	return key, nil
}

func (a *Archive) key() (*masterkey.Key, error) {
	content, err := a.small(keyEntry)
	if err != nil {
		return nil, err
	}
	return masterkey.Parse("the key in the backup", content)
}

func (r *restorer) checkTarget() error {
	for _, stream := range r.archive.manifest.GetStreams() {
		if !slices.Contains(r.Services, stream.GetOwner()) {
			return fmt.Errorf("the backup has data of a service %q, which this Parley lacks: upgrade Parley", stream.GetOwner())
		}
	}
	for _, dir := range r.homes() {
		if !r.Force && slices.ContainsFunc(r.replaced(), func(name string) bool { return holdsFiles(dir.Path(name)) }) {
			return fmt.Errorf("%s %w", dir, ErrNotEmpty)
		}
	}
	return nil
}

func holdsFiles(path string) (found bool) {
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, _ error) error {
		if found = entry != nil && !entry.IsDir(); found {
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// stageKey leaves alone a key that is in place, and copies none that is kept outside the home.
func (r *restorer) stageKey(key *masterkey.Key) error {
	dir := r.Home(rpc.Vault)
	if key.Path == masterkey.Path(dir) || masterkey.IsGiven() {
		return nil
	}
	path := masterkey.Path(r.staging(dir))
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return keyfile.Write(path, key.File)
}

// loadAll creates every stream in its owner's account, and records that it did.
func (r *restorer) loadAll(ctx context.Context, conns map[string]*bus.Conn) error {
	for _, stream := range r.archive.manifest.GetStreams() {
		if err := r.archive.load(ctx, conns[stream.GetOwner()], stream); err != nil {
			return fmt.Errorf("restore %s: %w", stream.GetName(), err)
		}
	}
	trail := auditlog.NewWriter(rpc.Audit, conns[rpc.Audit], &secret.Mask{}, hclog.NewNullLogger())
	ctx, stop := context.WithTimeout(ctx, time.Minute)
	var writing sync.WaitGroup
	writing.Go(func() { trail.Run(ctx) })
	defer writing.Wait()
	defer stop()
	return trail.Write(ctx, auditlog.Record{Action: "backup.restore", Detail: "the backup of " + r.archive.Created().Format(time.RFC3339)})
}
