// Package disk says when a disk is about to fill.
package disk

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/sys/unix"
)

const (
	// A disk is low with less than a tenth of it free, and less than ample.
	ample      = 5 << 30
	checkEvery = time.Minute
	repeatIn   = time.Hour
)

// Space is the room on the disk that holds a folder. It is zero if that is unknown.
type Space struct {
	Dir        string
	Free, Size uint64
}

// Of measures the disk that holds dir.
func Of(dir string) Space {
	var stat unix.Statfs_t
	if unix.Statfs(dir, &stat) != nil {
		return Space{}
	}
	return Space{Dir: dir, Free: stat.Bavail * uint64(stat.Bsize), Size: stat.Blocks * uint64(stat.Bsize)}
}

// Warning is empty unless the disk is low. It does not change with each byte,
// so services that share a disk say the same.
func (s Space) Warning() string {
	low := min(s.Size/10, ample)
	if s.Free >= low {
		return ""
	}
	return fmt.Sprintf("the disk that holds %s has less than %d MiB free, and Parley stops taking work when it is full; "+
		"free some space, or set retention in config.yaml", s.Dir, low>>20)
}

// Watch logs the warning, once an hour for as long as it holds, until ctx ends.
func Watch(ctx context.Context, dir string, log hclog.Logger) {
	for ctx.Err() == nil {
		pause := checkEvery
		if space := Of(dir); space.Warning() != "" {
			log.Warn(space.Warning(), "free_bytes", space.Free)
			pause = repeatIn
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}
