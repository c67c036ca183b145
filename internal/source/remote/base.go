package remote

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"strings"

	"go.opentelemetry.io/otel/trace"

	"github.com/org/mcp-skills-server/internal/source/unpack"
	"github.com/org/mcp-skills-server/internal/source/verify"
)

// Base is a revision in the cache, which stays there until the next has been downloaded.
type Base struct {
	Revision string
	// Tree holds its files, which may be damaged, and Dir what its Download left beside them.
	Tree, Dir string
}

// Incremental is a ResolvedRef that can download only what differs from another revision.
type Incremental interface {
	// UseBase is called first, and reports whether the download will depend on the base.
	UseBase(Base) bool
}

// base returns the entry that was leased last, or nil.
func (s *Source) base() (latest *cacheEntry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, held := range s.held {
		if latest == nil || held.leasedAt.After(latest.leasedAt) {
			latest = held
		}
	}
	return latest
}

// useBase reports whether the download will depend on the base.
func (s *Source) useBase(resolved ResolvedRef) bool {
	latest := s.base()
	incremental, ok := resolved.(Incremental)
	return ok && latest != nil && incremental.UseBase(Base{Revision: latest.revision, Tree: latest.tree(), Dir: latest.dir})
}

// reusedChecksums returns those of the files that the writer took from the base.
func (s *Source) reusedChecksums(writer *unpack.Writer) map[string]string {
	base := s.base()
	if base == nil {
		return nil
	}
	listed, _ := readManifest(manifestOf(base.dir)) // Without it, every file is read.
	maps.DeleteFunc(listed.Files, func(name, _ string) bool {
		return writer.Original(strings.TrimPrefix(name, "/")) != filepath.Join(base.tree(), name)
	})
	return listed.Files
}

// downloadChanges falls back on the whole revision, so that neither a damaged base nor a host that mishandles the
// request holds it back.
func (s *Source) downloadChanges(ctx context.Context, resolved ResolvedRef, credentials Credentials) (*cacheEntry, error) {
	incremental := s.useBase(resolved)
	held, err := s.download(ctx, resolved)
	_, refused := errors.AsType[*unpack.RefusedError](err)
	_, unsigned := errors.AsType[*verify.Error](err)
	if err == nil || !incremental || refused || unsigned || ctx.Err() != nil {
		return held, err
	}
	trace.SpanFromContext(ctx).RecordError(s.explain(ctx, err, credentials))
	again, resolveErr := s.options.Address.Resolve(ctx, credentials, s.cache.base)
	if resolveErr != nil {
		return nil, err
	}
	defer again.Close()
	if again.Revision() != resolved.Revision() {
		return nil, err // The next fetch takes the new one.
	}
	return s.download(ctx, again)
}
