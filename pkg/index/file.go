package index

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const maxReplicas = 64

var errRebuilding = errors.New("an index was damaged, and is being rebuilt; try again")

// file is a bbolt file that is thrown away when it turns out to be damaged,
// which bbolt reports by panicking.
type file struct {
	path    string
	buckets [][]byte
	db      atomic.Pointer[bbolt.DB]
	mu      sync.Mutex // held while resetting
}

func claim(dir, name string, buckets [][]byte) (*file, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	for replica := range maxReplicas {
		f := &file{path: filepath.Join(dir, fmt.Sprintf("%s-%d.db", name, replica)), buckets: buckets}
		switch err := f.open(); {
		case err == nil:
			return f, nil
		case !errors.Is(err, bolterrors.ErrTimeout):
			return f, f.reset(nil, false)
		}
	}
	return nil, fmt.Errorf("more than %d replicas share the folder", maxReplicas)
}

func (f *file) open() error {
	return survive(func() error {
		db, err := bbolt.Open(f.path, 0o600, &bbolt.Options{Timeout: time.Nanosecond, FreelistType: bbolt.FreelistMapType})
		if err != nil {
			return err
		}
		err = db.Update(func(tx *bbolt.Tx) (err error) {
			for i := 0; i < len(f.buckets) && err == nil; i++ {
				_, err = tx.CreateBucketIfNotExists(f.buckets[i])
			}
			return err
		})
		if err != nil {
			return errors.Join(err, db.Close())
		}
		f.db.Store(db)
		return nil
	})
}

// reset replaces old with an empty index. A damaged one is not closed, since it
// may have panicked with its locks held.
func (f *file) reset(old *bbolt.DB, sound bool) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.db.Load() != old {
		return nil
	}
	if sound {
		defer old.Close()
	}
	_ = os.Remove(f.path) // opening says what is wrong with the place
	return f.open()
}

func (f *file) use(begin func(*bbolt.DB, func(*bbolt.Tx) error) error, work func(*bbolt.Tx) error) error {
	db := f.db.Load()
	err := survive(func() error { return begin(db, work) })
	if errors.Is(err, errRebuilding) {
		return errors.Join(err, f.reset(db, false))
	}
	return err
}

func survive(work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("%w (%v)", errRebuilding, p)
		}
	}()
	return work()
}
