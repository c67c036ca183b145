package remote

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/org/mcp-skills-server/internal/source/verify"
)

const (
	// cacheVersion names the layout. Another layout gets another directory, so
	// that two releases can share a volume.
	cacheVersion = "v1"
	// unusedLifetime is how long the copy of a source that nobody asks for is kept.
	unusedLifetime = 7 * 24 * time.Hour
	// The pause between two checks of an entry in use is checkPauseFactor times what
	// the last one took, so that a large source costs no more CPU than a small one.
	checkPauseFactor   = 1000
	shortestCheckPause = time.Minute
	longestCheckPause  = time.Hour
)

// cache is one source's part of the cache directory, which several processes
// may share:
//
//	v1/lock                         held briefly, to make, lease or delete an entry
//	v1/SOURCE/ENTRY/lease            held, shared, by each process that uses the entry
//	v1/SOURCE/ENTRY/tree/            the files, hard-linked to those of the revision before where they are the same
//	v1/SOURCE/ENTRY/manifest.json    written last
//
// The system drops a lock when its process dies, so a crash leaves only entries
// that the next sweep deletes.
type cache struct {
	base string
	dir  string
}

func newCache(dir, address string) cache {
	base := filepath.Join(dir, cacheVersion)
	key := sha256.Sum256([]byte(address))
	return cache{base: base, dir: filepath.Join(base, hex.EncodeToString(key[:8]))}
}

// cacheEntry holds one revision. It is not deleted while it is leased.
type cacheEntry struct {
	dir        string
	revision   string
	signatures []verify.Signature
	lease      *flock.Flock
	leasedAt   time.Time
	// nextCheck is when stillIntact reads the files again.
	nextCheck time.Time

	pointers     int // LFS files that did not arrive
	lfsPause     time.Duration
	nextLFSRetry time.Time
}

func (s *cacheEntry) tree() string { return filepath.Join(s.dir, "tree") }

func leaseOf(entryDir string) *flock.Flock { return flock.New(filepath.Join(entryDir, "lease")) }

func manifestOf(entryDir string) string { return filepath.Join(entryDir, "manifest.json") }

// touch records that the entry is what the remote holds now. It fails when
// someone has emptied the cache.
func (s *cacheEntry) touch() error {
	now := time.Now()
	return os.Chtimes(manifestOf(s.dir), now, now)
}

// stillIntact notices, in time, a file that a cleaner of old files has deleted or
// an agent has edited. The entry then loses its manifest, so that nobody takes it again.
func (s *cacheEntry) stillIntact() bool {
	started := time.Now()
	if started.Before(s.nextCheck) {
		return true
	}
	if manifest, err := readManifest(manifestOf(s.dir)); err != nil || !manifest.matches(s.tree()) {
		_ = os.Remove(manifestOf(s.dir)) // If it stays, the next check fails too.
		return false
	}
	s.nextCheck = time.Now().Add(min(max(checkPauseFactor*time.Since(started), shortestCheckPause), longestCheckPause))
	return true
}

func (c cache) locked(work func() error) error {
	if err := os.MkdirAll(c.base, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(c.base, "lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	return errors.Join(work(), lock.Unlock())
}

// create returns a new, empty entry.
func (c cache) create(revision string) (*cacheEntry, error) {
	created := &cacheEntry{revision: revision}
	err := c.locked(func() (err error) {
		if err := os.MkdirAll(c.dir, 0o700); err != nil {
			return err
		}
		if created.dir, err = os.MkdirTemp(c.dir, ""); err != nil {
			return err
		}
		created.lease = leaseOf(created.dir)
		return errors.Join(os.Mkdir(created.tree(), 0o755), created.lease.RLock())
	})
	return created, err
}

// open leases the most recent undamaged entry that holds the revision, or any
// revision if that is empty, and whose signatures are accepted.
func (c cache) open(revision string, accepts func(revision string, signatures []verify.Signature) bool) (*cacheEntry, bool) {
	for _, candidate := range listEntries(c.dir) {
		manifest, err := readManifest(manifestOf(candidate.dir))
		if err != nil || (revision != "" && manifest.Revision != revision) || !accepts(manifest.Revision, manifest.Signatures) {
			continue
		}
		found := &cacheEntry{dir: candidate.dir, revision: manifest.Revision, signatures: manifest.Signatures, lease: leaseOf(candidate.dir)}
		if c.locked(found.lease.RLock) != nil {
			continue
		}
		if manifest.matches(found.tree()) {
			return found, true
		}
		c.discard(found)
	}
	return nil, false
}

// discard gives up the lease, and deletes the entry unless another process uses it.
// What cannot be deleted now is left to a later sweep.
func (c cache) discard(s *cacheEntry) {
	_ = s.lease.Unlock()
	var retired bool
	_ = c.locked(func() error {
		retired = retire(s.dir)
		return nil
	})
	if retired {
		_ = os.RemoveAll(s.dir)
	}
}

// retire makes an unleased entry invisible to open, so that its files can be
// deleted without holding the cache's lock.
func retire(entryDir string) bool {
	lease := leaseOf(entryDir)
	if free, err := lease.TryLock(); err != nil || !free {
		return false
	}
	err := os.Remove(manifestOf(entryDir))
	return lease.Unlock() == nil && (err == nil || errors.Is(err, fs.ErrNotExist))
}

// sweep deletes every unleased entry of every source, except each source's most
// recent one while that is still in demand.
func (c cache) sweep() {
	var retired []string
	_ = c.locked(func() error {
		sources, err := os.ReadDir(c.base)
		for _, source := range sources {
			if !source.IsDir() {
				continue
			}
			dir := filepath.Join(c.base, source.Name())
			entries := listEntries(dir)
			if len(entries) == 0 {
				_ = os.Remove(dir)
			}
			for i, s := range entries {
				keep := i == 0 && !s.used.IsZero() && (dir == c.dir || time.Since(s.used) < unusedLifetime)
				if !keep && retire(s.dir) {
					retired = append(retired, s.dir)
				}
			}
		}
		return err
	})
	for _, dir := range retired {
		_ = os.RemoveAll(dir)
	}
}

type listedEntry struct {
	dir string
	// used is zero for an entry that is not complete.
	used time.Time
}

// listEntries returns the most recently used first.
func listEntries(sourceDir string) []listedEntry {
	dirs, _ := os.ReadDir(sourceDir) // A source that was never fetched has no directory.
	var entries []listedEntry
	for _, entry := range dirs {
		listed := listedEntry{dir: filepath.Join(sourceDir, entry.Name())}
		if info, err := os.Stat(manifestOf(listed.dir)); err == nil {
			listed.used = info.ModTime()
		}
		entries = append(entries, listed)
	}
	slices.SortFunc(entries, func(a, b listedEntry) int { return b.used.Compare(a.used) })
	return entries
}
