package lease

import (
	"crypto/rand"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// locks is a folder in which each replica keeps a file locked. A file that is
// there and unlocked proves its process dead, which saves waiting out its term.
// Replicas that do not share the folder, or cannot write it, do without.
type locks string

func (l locks) path(name string) string { return filepath.Join(string(l), filepath.Base(name)) }

// take returns an empty name if it could lock nothing.
func (l locks) take() (name string, release func()) {
	name = rand.Text()
	lock := flock.New(l.path(name))
	release = func() {
		_ = os.Remove(lock.Path()) // first, since the servers may still be ending
		_ = lock.Close()
	}
	if os.MkdirAll(string(l), 0o700) != nil || lock.Lock() != nil {
		return "", release
	}
	return name, release
}

func (l locks) abandoned(name string) bool {
	if name == "" {
		return false
	}
	lock := flock.New(l.path(name), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, _ := lock.TryRLock() // a file that cannot be tried proves nothing
	return free
}

func (l locks) discard(name string) {
	if l.abandoned(name) {
		_ = os.Remove(l.path(name))
	}
}
