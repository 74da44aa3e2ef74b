package config

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/parley-agents/parley/pkg/configfile"
)

// A file's times are this coarse on some systems, so a second write within it
// may leave them as they were.
const clockGrain = 2 * time.Second

// file is what a path held when it was last looked at.
type file struct {
	data    []byte
	missing bool
	err     error
	// target is where the path leads, if that is elsewhere.
	target string
	// stamp is zero if it cannot vouch for the content.
	stamp stamp
}

type stamp struct {
	inode             uint64
	size              int64
	modified, changed unix.Timespec
}

// look reads a file, unless it is still as it was last time.
func look(path string, last file) file {
	var st unix.Stat_t
	if err := unix.Stat(path, &st); errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) {
		return absent(path)
	} else if err != nil {
		return file{err: fmt.Errorf("cannot be read: %w", err)}
	}
	f := file{stamp: stamp{st.Ino, st.Size, st.Mtim, st.Ctim}}
	if f.stamp == last.stamp {
		return last
	}
	f.data, f.err = configfile.Read(path, configfile.MaxSize)
	if f.err != nil || time.Since(time.Unix(st.Ctim.Unix())) < clockGrain {
		f.stamp = stamp{}
	}
	if target, err := filepath.EvalSymlinks(path); err == nil && target != path {
		f.target = target
	}
	return f
}

// absent tells a file that is not there from one that was meant to be.
func absent(path string) file {
	if _, err := os.Lstat(path); err == nil {
		return file{err: errors.New("is a link to a file that does not exist")}
	}
	for _, name := range misnamings(filepath.Base(path)) {
		if _, err := os.Lstat(filepath.Join(filepath.Dir(path), name)); err == nil {
			return file{err: fmt.Errorf("does not exist, and %s beside it is not read; rename that file", name)}
		}
	}
	return file{missing: true}
}

func misnamings(name string) []string {
	return map[string][]string{deploymentName: {"config.yml"}, agentName: {"agent.json", "agent.jsonc", "agent.yaml"}}[name]
}

func (f file) same(other file) bool {
	return f.missing == other.missing && bytes.Equal(f.data, other.data) && fmt.Sprint(f.err) == fmt.Sprint(other.err)
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
