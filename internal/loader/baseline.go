package loader

import (
	"path/filepath"

	"github.com/org/mcp-skills-server/internal/treefs"
)

// Baseline is what a scan may take from the one before.
type Baseline struct {
	Scan *Scan // nil the first time
	// Touched names the only watched folders in which anything has changed. If it
	// is nil, nobody vouches for any folder, and each is looked at again.
	Touched map[string]bool
}

func (b Baseline) folder(path string) *loaded {
	if b.Scan == nil {
		return nil
	}
	return b.Scan.byPath[path]
}

func (b Baseline) archive(path string) *archive {
	if b.Scan == nil {
		return nil
	}
	return b.Scan.archives[path]
}

func (b Baseline) shared(real string) content {
	if b.Scan == nil {
		return content{}
	}
	return b.Scan.shared[real]
}

// listing returns a directory's entries, if they are known to be as they were.
func (b Baseline) listing(dir string) ([]entry, bool) {
	if b.Touched == nil || b.Touched[dir] {
		return nil, false
	}
	entries, ok := b.Scan.listings[dir]
	return entries, ok
}

// stat spares the system call for a file that is known to be as it was.
func (s *scanner) stat(real string, before content) (treefs.FileStat, error) {
	if s.before.Touched != nil && before.settled && before.real == real {
		if _, ok := s.before.listing(filepath.Dir(real)); ok {
			return before.stat, nil
		}
	}
	at, err := s.Stat(real)
	if s.info.Kind.Remote() {
		at = at.IgnoringLinks() // A fetched tree shares its unchanged files with the one before.
	}
	return at, err
}
