package embedded

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// reserve is kept free for the writes that NATS makes on its own.
const reserve = 16 << 20

// room refuses a write before the disk does. A stream that has met a full disk
// takes nothing more until NATS restarts, so it must not come to that.
func (s *Server) room(size int) error {
	var disk unix.Statfs_t
	if unix.Statfs(s.dir, &disk) == nil && disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < reserve+uint64(size) {
		return fmt.Errorf("the disk that holds %s is full; free some space", s.dir)
	}
	if s.logger.wedged.Load() {
		return errors.New("a write failed because the disk was full; restart Parley with `parley down` and `parley up`")
	}
	return nil
}
