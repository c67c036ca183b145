package lockfile

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
)

func TestOneHoldsTheLockThoughEachRemovesItAndItsFolder(t *testing.T) {
	path := filepath.Join(t.TempDir(), "work", "lock")
	var holders atomic.Int32
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			for range 200 {
				l, err := Acquire(t.Context(), path, 0o700, nil)
				if err != nil {
					t.Error(err)
					return
				}
				if holders.Add(1) > 1 {
					t.Error("two hold the lock")
				}
				runtime.Gosched()
				holders.Add(-1)
				l.Remove()
				_ = os.Remove(filepath.Dir(path))
			}
		})
	}
	group.Wait()
	if _, err := os.Stat(path); err == nil {
		t.Error("the file is left")
	}
}

func TestALockOnARemovedFileDoesNotCount(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be removed")
	}
	path := filepath.Join(t.TempDir(), "lock")
	l, err := Acquire(t.Context(), path, 0o700, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer l.Release()
	if err := errors.Join(os.Remove(path), os.WriteFile(path, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	if l.isAtPath() {
		t.Error("another file is taken for the locked one")
	}
}
