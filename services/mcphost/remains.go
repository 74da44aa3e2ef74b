package mcphost

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	retentionv1 "github.com/parley-agents/parley/pkg/gen/parley/retention/v1"
)

// remains erases the folders of outside callers' threads.
type remains struct {
	retentionv1.UnimplementedRemainsServiceServer
	workspaces *workspaces
}

func (r *remains) Erase(_ context.Context, req *retentionv1.EraseRequest) (*retentionv1.EraseResponse, error) {
	for _, thread := range req.GetThreads() {
		if !filepath.IsLocal(thread.GetAgent()) {
			continue
		}
		dir := r.workspaces.outsidersFolder(thread.GetAgent(), thread.GetKey())
		// A folder that cannot be removed must not keep every other thread.
		if err := eraseFolder(dir, req.GetBefore().AsTime()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			r.workspaces.deps.Log.Warn("the folder of an expired thread is left", "folder", dir, "error", err)
		}
	}
	return &retentionv1.EraseResponse{}, nil
}

func eraseFolder(dir string, before time.Time) error {
	root, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		return err
	}
	defer root.Close()
	return eraseOlder(root, filepath.Base(dir), before)
}

// eraseOlder follows no link. It keeps what was written since a time, and the folders around that.
func eraseOlder(root *os.Root, name string, before time.Time) error {
	info, err := root.Lstat(name)
	if err != nil {
		return err
	}
	if info.IsDir() {
		children, err := fs.ReadDir(root.FS(), name)
		for _, child := range children {
			err = errors.Join(err, eraseOlder(root, path.Join(name, child.Name()), before))
		}
		if err != nil {
			return err
		}
	}
	if !info.ModTime().Before(before) {
		return nil
	}
	if err := root.Remove(name); !errors.Is(err, fs.ErrExist) { // which a folder that is not empty gives
		return err
	}
	return nil
}
