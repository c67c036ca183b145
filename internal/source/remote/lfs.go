package remote

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/org/mcp-skills-server/internal/slashpath"
	"github.com/org/mcp-skills-server/internal/source"
)

// A git revision that still holds LFS pointers is downloaded again, ever more seldom. Its
// objects may have been pushed since, the limit raised, or the copy made by a release that fetched none.
const (
	firstLFSRetry = 2 * time.Second
	lastLFSRetry  = 6 * time.Hour
)

// countPointers counts the LFS pointers among an entry's skills.
func (s *Source) countPointers(in *cacheEntry) (count int) {
	if s.options.Info.Kind != source.KindGit {
		return 0
	}
	// What cannot be read is the catalog's to report.
	listed, _ := readManifest(manifestOf(in.dir))
	for name, sum := range listed.Files {
		digits, _, _ := strings.Cut(sum, ":")
		if size, err := strconv.Atoi(digits); err != nil || size > source.MaxLFSPointerBytes || !slashpath.InFolder(s.options.Address.Subfolder(), strings.TrimPrefix(name, "/")) {
			continue
		}
		if content, err := os.ReadFile(filepath.Join(in.tree(), name)); err == nil && source.IsLFSPointer(content) {
			count++
		}
	}
	return count
}

func (s *cacheEntry) lfsIsDue() bool { return s.pointers > 0 && time.Now().After(s.nextLFSRetry) }

func (s *cacheEntry) postponeLFS() {
	s.lfsPause = min(max(2*s.lfsPause, firstLFSRetry), lastLFSRetry)
	s.nextLFSRetry = time.Now().Add(s.lfsPause)
}

// retryLFS returns a new copy of the revision if that has fewer pointers, and otherwise the one that is held.
func (s *Source) retryLFS(ctx context.Context, held *cacheEntry, resolved ResolvedRef, credentials Credentials) *cacheEntry {
	held.postponeLFS()
	var fresh *cacheEntry
	err := s.step(ctx, "source.download", credentials, func(ctx context.Context) (err error) {
		fresh, err = s.downloadChanges(ctx, resolved, credentials)
		return err
	})
	if err != nil {
		return held
	}
	if fresh.pointers >= held.pointers {
		s.Release(s.treeOf(fresh))
		return held
	}
	return fresh
}
