// Package lockfile keeps processes apart with a file that its holder may remove.
package lockfile

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"
)

const (
	retry = 20 * time.Millisecond
	// maxFailures in a row end the wait. One may only mean that the last holder has just removed the folder.
	maxFailures = 5
)

// Lock is held until Release or Remove.
type Lock struct{ file *flock.Flock }

// Acquire waits for the lock until ctx ends, and calls waiting once if it must wait. It makes the file and its
// folders with perm, less the umask.
func Acquire(ctx context.Context, path string, perm fs.FileMode, waiting func()) (*Lock, error) {
	// NFS locks only a writable file.
	l := &Lock{flock.New(path, flock.SetPermissions(perm&0o666), flock.SetFlag(os.O_CREATE|os.O_RDWR))}
	for failures := 0; ctx.Err() == nil; time.Sleep(retry) {
		locked, err := false, os.MkdirAll(filepath.Dir(path), perm)
		if err == nil {
			locked, err = l.file.TryLock()
		}
		if locked && l.isAtPath() {
			return l, nil
		}
		l.Release()
		if err == nil {
			failures = 0
		} else if failures++; failures == maxFailures {
			return nil, err
		}
		if err == nil && waiting != nil {
			waiting()
			waiting = nil
		}
	}
	return nil, ctx.Err()
}

// isAtPath is false for a file that was removed between its opening and its locking, and so keeps nobody out.
func (l *Lock) isAtPath() bool {
	held, err1 := l.file.Stat()
	named, err2 := os.Stat(l.file.Path())
	return err1 == nil && err2 == nil && os.SameFile(held, named)
}

// ReleaseFor releases the lock, and leaves its file only if that which it guards exists.
func (l *Lock) ReleaseFor(guarded string) {
	if _, err := os.Lstat(guarded); err != nil {
		l.Remove()
	}
	l.Release()
}

// Release leaves the file. It may be called again.
func (l *Lock) Release() { _ = l.file.Close() } // Nothing was written.

// Remove releases the lock, and removes its file if it can.
func (l *Lock) Remove() {
	// Windows removes no open file. There it is safe to try once it is closed, for the same reason.
	if runtime.GOOS == "windows" {
		l.Release()
	}
	_ = os.Remove(l.file.Path())
	l.Release()
}
