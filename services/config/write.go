package config

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

// prepare writes a draft beside the file that it will replace: the one at the
// end of any links, whose mode and owner it takes.
func prepare(d *draft) (*renameio.PendingFile, error) {
	target := cmp.Or(d.original.target, d.path)
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return nil, err
	}
	// A rename would replace a read-only file without complaint.
	if err := unix.Access(target, unix.W_OK); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	pending, err := renameio.NewPendingFile(target, renameio.WithTempDir(filepath.Dir(target)),
		renameio.WithPermissions(0o600), renameio.WithExistingPermissions())
	if err != nil {
		return nil, err
	}
	var st unix.Stat_t
	if unix.Stat(target, &st) == nil {
		_ = pending.Chown(int(st.Uid), int(st.Gid)) // only root may give a file away
	}
	if _, err := pending.Write(d.data()); err != nil {
		_ = pending.Cleanup()
		return nil, err
	}
	return pending, nil
}
