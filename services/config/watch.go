package config

import (
	"context"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// A mounted folder may send no events, and the system limits watches.
	pollEvery = 2 * time.Second
	// One save is several events.
	gatherFor = 25 * time.Millisecond
)

// watch syncs whenever the files may have changed, until ctx ends. It watches
// folders, since an editor's save replaces the file.
func (s *Service) watch(ctx context.Context) {
	var events <-chan fsnotify.Event
	var lost <-chan error
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		s.deps.Log.Warn("the files cannot be watched, so they are only polled", "error", err)
	} else {
		defer watcher.Close()
		events, lost = watcher.Events, watcher.Errors
	}
	due, gathering := time.NewTimer(0), true
	soon := func() {
		if !gathering {
			due.Reset(gatherFor)
		}
		gathering = true
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-events:
			soon()
		case err := <-lost:
			s.deps.Log.Debug("file events were lost", "error", err)
			soon()
		case <-due.C:
			if _, err := s.fresh(ctx); err != nil {
				s.deps.Log.Warn("the files are not in force yet", "error", err)
			}
			gathering = false
			due.Reset(pollEvery)
			if watcher != nil && follow(watcher, s.folders()) {
				soon() // a file may have been written before its folder was watched
			}
		}
	}
}

func (s *Service) folders() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.scanned.folders(s.deps.Home)
}

// follow makes the watcher watch just these folders, which are sorted.
func follow(watcher *fsnotify.Watcher, folders []string) (added bool) {
	watched := map[string]bool{}
	for _, folder := range watcher.WatchList() {
		if _, watched[folder] = slices.BinarySearch(folders, folder); !watched[folder] {
			_ = watcher.Remove(folder) // it may be gone already
		}
	}
	before := len(watcher.WatchList())
	for _, folder := range folders {
		if !watched[folder] {
			_ = watcher.Add(folder) // polling covers a folder that is absent or refused
		}
	}
	return len(watcher.WatchList()) > before
}
