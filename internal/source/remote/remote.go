// Package remote is what remote sources share: the cache on disk, the
// credentials, the network client, and errors that give no secret away.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/source"
	"github.com/org/mcp-skills-server/internal/source/unpack"
	"github.com/org/mcp-skills-server/internal/source/verify"
)

// Address is a parsed address of one kind of remote.
type Address interface {
	// Host is where credentials are sent.
	Host() string
	// Username is what the host expects with the token if none is configured, or "".
	Username(token string) string
	// Encrypted reports whether they are protected on the way.
	Encrypted() bool
	// Subfolder is where the skills are, or empty.
	Subfolder() string
	// Pinned returns the revision if the address itself fixes it.
	Pinned() (revision string, ok bool)
	// Resolve asks the remote, cheaply, what the address stands for now. It may
	// keep temporary files in scratchDir, since nothing else need be writable.
	Resolve(ctx context.Context, credentials Credentials, scratchDir string) (ResolvedRef, error)
}

// ResolvedRef is a revision that a remote is ready to send.
type ResolvedRef interface {
	Revision() string
	// Download writes the files. What it leaves in dir lasts as long as they do.
	Download(ctx context.Context, into *unpack.Writer, dir string) error
	Close()
}

// Options describe one remote source.
type Options struct {
	Info    source.Info
	Address Address
	Keyring Keyring
	// CacheDir is absolute.
	CacheDir string
	Limits   unpack.Limits
	Tracer   trace.Tracer
}

// Source is a source.Remote that keeps a remote's revisions in the cache.
type Source struct {
	options Options
	cache   cache

	onDownload func(ctx context.Context, revision string)

	// signers is nil if none are configured.
	signers *verify.Signers

	// refused spares downloading a bad revision again on every poll.
	refusedRevision string
	refusedErr      error

	mu   sync.Mutex
	held map[string]*cacheEntry // by tree
}

// New returns a source. It touches neither the network nor the disk.
func New(options Options) *Source {
	return &Source{options: options, cache: newCache(options.CacheDir, options.Info.Name), held: map[string]*cacheEntry{}, onDownload: func(context.Context, string) {}}
}

// Info implements source.Source.
func (s *Source) Info() source.Info { return s.options.Info }

// Cached implements source.Remote.
func (s *Source) Cached() (source.Tree, bool) {
	if s.loadSigners() != nil {
		return source.Tree{}, false // Fetch reports it.
	}
	found, ok := s.cache.open("", s.accepts)
	if !ok {
		return source.Tree{}, false
	}
	return s.treeOf(s.hold(found)), true
}

// Restore is Cached for one revision, whose Download needs no network and is used if its tree is gone or damaged.
func (s *Source) Restore(revision ResolvedRef) (source.Tree, bool) {
	if s.loadSigners() != nil {
		return source.Tree{}, false // Fetch reports it.
	}
	held, err := s.recall(revision.Revision())
	if held == nil {
		held, err = s.download(context.Background(), revision)
	}
	if err != nil {
		return source.Tree{}, false
	}
	return s.treeOf(held), true
}

// Release implements source.Remote.
func (s *Source) Release(tree source.Tree) {
	s.mu.Lock()
	held, ok := s.held[tree.Root]
	delete(s.held, tree.Root)
	s.mu.Unlock()
	if ok {
		s.cache.discard(held)
	}
}

// Refuse implements source.Remote.
func (s *Source) Refuse(tree source.Tree, cause error) {
	s.refusedRevision, s.refusedErr = tree.Revision, cause
	s.Release(tree)
}

// OnDownload implements source.Remote.
func (s *Source) OnDownload(notify func(ctx context.Context, revision string)) { s.onDownload = notify }

// Fetch implements source.Source.
func (s *Source) Fetch(ctx context.Context) (source.Tree, error) {
	if err := s.loadSigners(); err != nil {
		return source.Tree{}, s.withUntrusted(s.explain(ctx, err, Credentials{}))
	}
	held, err := s.fetch(ctx)
	if err != nil {
		return source.Tree{}, s.withUntrusted(err)
	}
	return s.treeOf(held), nil
}

func (s *Source) fetch(ctx context.Context) (*cacheEntry, error) {
	var pinned *cacheEntry
	if revision, ok := s.options.Address.Pinned(); ok {
		var err error
		if pinned, err = s.recall(revision); err != nil || pinned != nil && !pinned.lfsIsDue() {
			return pinned, err
		}
	}
	resolved, credentials, err := s.resolve(ctx)
	if err != nil && pinned != nil {
		pinned.postponeLFS()
		return pinned, nil
	} else if err != nil {
		return nil, err
	}
	defer resolved.Close()

	held, err := s.recall(resolved.Revision())
	if held != nil && held.lfsIsDue() {
		return s.retryLFS(ctx, held, resolved, credentials), nil
	} else if held != nil || err != nil {
		return held, err
	}
	if s.signers == nil {
		s.onDownload(ctx, resolved.Revision())
	}
	var refused, noSubfolder bool
	err = s.step(ctx, "source.download", credentials, func(ctx context.Context) (err error) {
		held, err = s.downloadChanges(ctx, resolved, credentials)
		_, refused = errors.AsType[*unpack.RefusedError](err)
		noSubfolder = errors.Is(err, errNoSubfolder)
		return err
	})
	if coded, ok := errors.AsType[*errcode.Error](err); ok && noSubfolder {
		err = coded.WithFix("Correct the subfolder at the end of --source, or publish a revision that has it.")
	}
	if refused {
		s.refusedRevision, s.refusedErr = resolved.Revision(), err
	}
	return held, err
}

// Check returns the remote's revision, and makes sure that the cache could take it.
func (s *Source) Check(ctx context.Context) (revision string, err error) {
	resolved, credentials, err := s.resolve(ctx)
	if err != nil {
		return "", err
	}
	defer resolved.Close()
	trial, err := s.cache.create(resolved.Revision())
	if err != nil {
		return "", s.explain(ctx, err, credentials)
	}
	s.cache.discard(trial)
	return resolved.Revision(), nil
}

func (s *Source) resolve(ctx context.Context) (resolved ResolvedRef, credentials Credentials, err error) {
	if credentials, err = s.options.Keyring.Load(); err != nil {
		return nil, credentials, s.explain(ctx, err, credentials)
	}
	credentials.Username = cmp.Or(credentials.Username, s.options.Address.Username(credentials.Token))
	err = s.step(ctx, "source.resolve", credentials, func(ctx context.Context) (err error) {
		resolved, err = s.options.Address.Resolve(ctx, credentials, s.cache.base)
		return err
	})
	return resolved, credentials, err
}

// step runs work in a span, and explains its error.
func (s *Source) step(ctx context.Context, name string, credentials Credentials, work func(context.Context) error) error {
	ctx, span := s.options.Tracer.Start(ctx, name, trace.WithSpanKind(trace.SpanKindClient),
		trace.WithAttributes(attribute.String("server.address", s.options.Address.Host())))
	defer span.End()
	err := work(ctx)
	if err != nil {
		err = s.explain(ctx, err, credentials)
		span.SetStatus(codes.Error, err.Error())
	}
	return err
}

// recall answers for a revision that needs no download: one that is on disk,
// perhaps thanks to another process, or one that was refused. For any other it returns nil.
func (s *Source) recall(revision string) (*cacheEntry, error) {
	if revision == s.refusedRevision {
		return nil, s.refusedErr
	}
	s.mu.Lock()
	leased := slices.SortedFunc(maps.Values(s.held), func(a, b *cacheEntry) int { return a.pointers - b.pointers })
	s.mu.Unlock()
	for _, held := range leased {
		if held.revision == revision && s.accepts(revision, held.signatures) && held.stillIntact() && held.touch() == nil {
			return held, nil
		}
	}
	if found, ok := s.cache.open(revision, s.accepts); ok {
		_ = found.touch() // The time only orders the entries.
		return s.hold(found), nil
	}
	return nil, nil
}

func (s *Source) download(ctx context.Context, resolved ResolvedRef) (*cacheEntry, error) {
	// Sweeping first makes room, even when every attempt ends in a crash.
	s.cache.sweep()
	defer s.cache.sweep()
	created, err := s.cache.create(resolved.Revision())
	if err != nil {
		return nil, err
	}
	if created.signatures, err = s.checkSignatures(ctx, resolved); err == nil {
		if s.signers != nil {
			s.onDownload(ctx, resolved.Revision()) // No replica should wait for a revision that will be refused.
		}
		err = s.fill(ctx, created, resolved)
	}
	if err != nil {
		s.cache.discard(created)
		return nil, err
	}
	created.postponeLFS()
	return s.hold(created), nil
}

func (s *Source) fill(ctx context.Context, into *cacheEntry, resolved ResolvedRef) error {
	writer, err := unpack.NewWriter(into.tree(), s.options.Limits)
	if err != nil {
		return err
	}
	err = errors.Join(resolved.Download(ctx, writer, into.dir), writer.Close())
	entries, bytes := writer.Written()
	trace.SpanFromContext(ctx).SetAttributes(attribute.String("source.revision", into.revision),
		attribute.Int("source.entries", entries), attribute.Int64("source.bytes", bytes))
	if err != nil {
		return err
	}
	if err := checkSubfolder(into, s.options.Address.Subfolder()); err != nil {
		return err
	}
	return writeManifest(into, s.options.Info.Name, s.reusedChecksums(writer))
}

var errNoSubfolder = errors.New("wrong subfolder")

func checkSubfolder(in *cacheEntry, subfolder string) error {
	root, err := os.OpenRoot(in.tree())
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	if info, err := root.Stat(path.Clean(subfolder)); err != nil || !info.IsDir() {
		return fmt.Errorf("%w: %w", errNoSubfolder, unpack.Refuse("revision %s has no folder %q", in.revision, subfolder))
	}
	return nil
}

func (s *Source) hold(leased *cacheEntry) *cacheEntry {
	leased.pointers = s.countPointers(leased)
	s.mu.Lock()
	defer s.mu.Unlock()
	if replaced, ok := s.held[leased.tree()]; ok {
		_ = replaced.lease.Unlock()
	}
	leased.leasedAt = time.Now()
	s.held[leased.tree()], leased.nextCheck = leased, time.Now().Add(shortestCheckPause)
	return leased
}

func (s *Source) treeOf(held *cacheEntry) source.Tree {
	signer, _ := s.trusts(held.revision, held.signatures) // It has been accepted.
	return source.Tree{Root: held.tree(), Subfolder: s.options.Address.Subfolder(), Revision: held.revision, Signer: signer}
}

// ParseSubfolder checks the subfolder of an address, and drops needless slashes and dots.
func ParseSubfolder(text string) (string, error) {
	subfolder := path.Clean(strings.Trim(text, "/"))
	if subfolder == "." {
		return "", nil
	}
	if !fs.ValidPath(subfolder) || !filepath.IsLocal(subfolder) {
		return "", fmt.Errorf("the subfolder %q is not inside the source", text)
	}
	return subfolder, nil
}

// ErrSecretInAddress refuses an address that carries credentials. It does not repeat it.
var ErrSecretInAddress = errors.New("the address holds a user name, a password or a query, which would show in process lists and logs; " +
	"remove it, and set " + variablePrefix + "TOKEN and " + variablePrefix + "USERNAME instead")
