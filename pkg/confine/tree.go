package confine

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"
)

// tree is the shim's view of a child and all that descends from it.
type tree struct {
	child int
	// exited is closed when the child has ended, and empty when all have.
	exited, empty chan struct{}
	status        syscall.WaitStatus
}

// watch waits until the child ends or is to be stopped, ends its whole tree,
// and says how the child ended.
func watch(child int, stop <-chan os.Signal) string {
	t := &tree{child: child, exited: make(chan struct{}), empty: make(chan struct{})}
	go t.reap()
	select {
	case <-t.exited:
	case <-stop:
		t.signal(syscall.SIGTERM)
		t.emptyWithin(termGrace)
	}
	// Each round also catches what was forked during the last.
	for t.signal(syscall.SIGKILL); !t.emptyWithin(20 * time.Millisecond); {
		t.signal(syscall.SIGKILL)
	}
	if t.status.Signaled() {
		return fmt.Sprintf("signal: %v", t.status.Signal())
	}
	return fmt.Sprintf("exit status %d", t.status.ExitStatus())
}

// reap collects the child, and the orphans that the system hands to the shim.
func (t *tree) reap() {
	defer close(t.empty)
	for reaped := false; ; {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return
		}
		if pid == t.child && !reaped {
			t.status, reaped = status, true
			close(t.exited)
		}
	}
}

func (t *tree) emptyWithin(limit time.Duration) bool {
	select {
	case <-t.empty:
		return true
	case <-time.After(limit):
		return false
	}
}

// signal reaches the child's process group, and the descendants that left it.
func (t *tree) signal(sig syscall.Signal) {
	family := childrenByParent()
	_ = syscall.Kill(-t.child, sig)
	for queue := family[os.Getpid()]; len(queue) > 0; {
		pid := queue[0]
		if group, _ := syscall.Getpgid(pid); group != t.child {
			_ = syscall.Kill(pid, sig) // it may have ended meanwhile
		}
		queue = append(queue[1:], family[pid]...)
		delete(family, pid)
	}
}
