package backup

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"google.golang.org/protobuf/types/known/timestamppb"

	backupv1 "github.com/parley-agents/parley/pkg/gen/parley/backup/v1"
	"github.com/parley-agents/parley/pkg/rpc"
)

const agentsFolder = "agents"

// topFiles is what a backup holds of a home, beside its data.
func topFiles() []string { return []string{"config.yaml", "mcp.json", agentsFolder} }

// ownerOf names the service in whose home a path lies.
func ownerOf(name string) string {
	if parts := strings.Split(name, "/"); len(parts) > 2 && slices.Contains([]string{"workspace", "outside"}, parts[2]) {
		return rpc.MCPHost
	}
	return rpc.Config
}

// walker sends one service's files.
type walker struct {
	Store
	send Sink
}

func (s Store) exportFiles(send Sink) (err error) {
	for _, name := range topFiles() {
		if err == nil {
			err = walker{s, send}.follow(name, 1)
		}
	}
	return err
}

// follow sends what people lay out, down to the contents of each agent's folder.
// A link there, as into a repository of dotfiles, stands for what it leads to.
func (w walker) follow(name string, depth int) error {
	const agentContents = 3
	info, err := os.Stat(w.Home.Path(name))
	switch mine := ownerOf(name) == w.Service; {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.IsDir() && depth < agentContents:
		entries, err := os.ReadDir(w.Home.Path(name))
		if err == nil && mine {
			err = w.begin(name, info, "")
		}
		for i := 0; i < len(entries) && err == nil; i++ {
			err = w.follow(path.Join(name, entries[i].Name()), depth+1)
		}
		return err
	case !mine:
		return nil
	case info.IsDir():
		return w.tree(name)
	}
	f, err := os.OpenFile(w.Home.Path(name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	return w.content(name, f)
}

// tree sends a folder that agents write to. No link in it is followed, and
// nothing outside it is read, even if it changes meanwhile.
func (w walker) tree(top string) error {
	root, err := os.OpenRoot(w.Home.Path(top))
	if err != nil {
		return w.skip(top, err)
	}
	defer root.Close()
	return w.entry(root, top, ".")
}

func (w walker) entry(root *os.Root, top, inside string) error {
	name := path.Join(top, inside)
	info, err := root.Lstat(inside)
	switch {
	case err != nil:
		return w.skip(name, err)
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := root.Readlink(inside)
		if err != nil {
			return w.skip(name, err)
		}
		return w.begin(name, info, target)
	case !info.IsDir() && !info.Mode().IsRegular(): // a socket or a pipe holds nothing
		return nil
	}
	f, err := root.OpenFile(inside, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return w.skip(name, err)
	}
	defer f.Close()
	if !info.IsDir() {
		return w.content(name, f)
	}
	children, err := f.Readdirnames(0)
	if err != nil {
		return w.skip(name, err)
	}
	err = w.begin(name, info, "")
	for i := 0; i < len(children) && err == nil; i++ {
		err = w.entry(root, top, path.Join(inside, children[i]))
	}
	return err
}

// skip keeps one unreadable file of an agent's from failing every backup.
func (w walker) skip(name string, cause error) error {
	if errors.Is(cause, fs.ErrNotExist) {
		return nil
	}
	return w.send(&backupv1.ExportResponse{Skipped: fmt.Sprintf("%q: %v", name, errors.Unwrap(cause))})
}

func (w walker) begin(name string, info fs.FileInfo, data string) error {
	file := &backupv1.File{Path: []byte(name), Mode: uint32(info.Mode() & (fs.ModeType | fs.ModePerm)), Modified: timestamppb.New(info.ModTime())}
	return w.send(&backupv1.ExportResponse{File: file, Data: []byte(data)})
}

// content stops at the size that the file had at first, so a growing log ends.
func (w walker) content(name string, f *os.File) error {
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	err = w.begin(name, info, "")
	for left := info.Size(); left > 0 && err == nil; left -= chunkBytes {
		var data []byte
		if data, err = io.ReadAll(io.LimitReader(f, min(left, chunkBytes))); err == nil {
			err = w.send(&backupv1.ExportResponse{Data: data})
		}
	}
	return err
}
