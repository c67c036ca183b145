// Package upstream makes a source of another server of this kind: the caller's skills, kept on disk.
package upstream

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"go.uber.org/zap"

	"github.com/org/mcp-skills-server/internal/export/discovery"
	"github.com/org/mcp-skills-server/internal/source"
	"github.com/org/mcp-skills-server/internal/source/remote"
	"github.com/org/mcp-skills-server/internal/source/unpack"
)

// Options say how to reach a server, and where to keep what it sends.
type Options struct {
	// Token returns the stored login's token for a server, or "" if there is none. It is asked when the source has no
	// token of its own. An error that wraps remote.ErrLoginRefused is a refusal; any other is an outage.
	// rejected is a token that the server has just answered with 401, or "".
	Token func(ctx context.Context, server, rejected string) (string, error)
	// CacheDir is absolute.
	CacheDir string
	Limits   unpack.Limits
}

// Address is a server. It implements remote.Address.
type Address struct {
	base    *url.URL
	options Options
	log     *zap.Logger
	// dir holds the archives, the listing and the loads that are not yet reported.
	dir string

	// told is the revision that the server knows this process to have.
	told string
	// blocked holds the ids that a block has taken from the listing, until their files are deleted.
	blocked []string
	// archiveLost makes the next fetch read the index, although it has not changed.
	archiveLost bool
	// lastProblem keeps a skill that cannot be downloaded from filling the log.
	lastProblem string

	mu       sync.Mutex
	listing  *listing // nil until it is read from disk
	client   *http.Client
	clientCA string
}

// Parse takes the address of a server, of its MCP endpoint or of its index.
func Parse(location string, options Options) (*Address, error) {
	u, err := url.Parse(location)
	switch {
	case err != nil || u.Hostname() == "":
		return nil, errors.New("the address names no host; write https://HOST")
	case u.User != nil || u.RawQuery != "":
		return nil, remote.ErrSecretInAddress
	case u.Scheme != "https" && !isLoopback(u.Hostname()):
		return nil, errors.New("a server that is not on this machine needs https://; for a git repository, write git+ before the address")
	}
	path := strings.TrimRight(u.Path, "/")
	for _, endpoint := range []string{discovery.IndexPath, "/mcp", "/sse"} {
		path = strings.TrimSuffix(path, endpoint)
	}
	base := &url.URL{Scheme: u.Scheme, Host: strings.ToLower(u.Host), Path: path}
	key := sha256.Sum256([]byte(base.String()))
	return &Address{base: base, options: options, log: zap.NewNop(), dir: filepath.Join(options.CacheDir, serversFolder, hex.EncodeToString(key[:8]))}, nil
}

func isLoopback(host string) bool {
	address, _ := netip.ParseAddr(host)
	return host == "localhost" || address.IsLoopback()
}

// Host implements remote.Address.
func (a *Address) Host() string { return a.base.Host }

// Username implements remote.Address.
func (*Address) Username(string) string { return "" }

// Encrypted implements remote.Address. Parse lets plain HTTP go nowhere but this machine.
func (*Address) Encrypted() bool { return true }

// Subfolder implements remote.Address.
func (*Address) Subfolder() string { return "" }

// Pinned implements remote.Address.
func (*Address) Pinned() (string, bool) { return "", false }

// Source is a source.Remote that also reports loads to its server.
type Source struct {
	*remote.Source
	address *Address
	keyring remote.Keyring
	wake    chan struct{}

	mu sync.Mutex
	// given has the roots of the trees that were handed out, by revision.
	given map[string][]string
}

// New returns the source of a server. It touches neither the network nor the disk.
func New(address *Address, options remote.Options, log *zap.Logger) *Source {
	address.log = log.With(zap.String("source", options.Info.Name))
	return &Source{Source: remote.New(options), address: address, keyring: options.Keyring, wake: make(chan struct{}, 1), given: map[string][]string{}}
}

// Cached implements source.Remote. A refusal or a block outlasts the process that heard of it, so only the tree of the
// last listing will do.
func (s *Source) Cached() (source.Tree, bool) {
	last := s.address.current()
	if last.Refused || last.Tree == "" {
		return source.Tree{}, false
	}
	tree, ok := s.Restore(last)
	if ok {
		s.give(&tree)
	}
	return tree, ok
}

// Fetch implements source.Source.
func (s *Source) Fetch(ctx context.Context) (source.Tree, error) {
	tree, err := s.Source.Fetch(ctx)
	s.address.archiveLost = err != nil && slices.ContainsFunc(s.address.current().Skills, func(sk listed) bool { return !s.address.has(sk) })
	if errors.Is(err, remote.ErrLoginRefused) {
		return tree, &source.WithdrawnError{Err: err}
	} else if err == nil {
		s.give(&tree)
		s.eraseBlocked(tree.Root)
		s.wakeReporter()
	}
	return tree, err
}

func (a *Address) copyPrefix() string { return filepath.Base(a.dir) + "-" }

func (s *Source) give(tree *source.Tree) {
	tree.CopyPrefix = s.address.copyPrefix()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.given[tree.Revision], tree.Root) {
		s.given[tree.Revision] = append(s.given[tree.Revision], tree.Root)
	}
}

func (s *Source) gave(revision string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.given[revision]) > 0
}

// eraseBlocked takes blocked skills out of the earlier trees and the copies, whose paths an agent may still hold.
func (s *Source) eraseBlocked(current string) {
	if len(s.address.blocked) == 0 {
		return
	}
	s.mu.Lock()
	roots := slices.Concat(slices.Collect(maps.Values(s.given))...)
	s.mu.Unlock()
	erase := func(root string) {
		for _, id := range s.address.blocked {
			if err := os.RemoveAll(filepath.Join(root, filepath.FromSlash(id))); err != nil {
				s.address.log.Warn("The files of a blocked skill could not be deleted", zap.Error(err))
			}
		}
	}
	for _, root := range slices.DeleteFunc(roots, func(root string) bool { return root == current }) {
		erase(root)
	}
	// The copies come second: one that is made from now on finds its tree gone, and deletes itself.
	unpacked := filepath.Join(s.address.options.CacheDir, source.UnpackedDir)
	copies, _ := fs.Glob(os.DirFS(unpacked), s.address.copyPrefix()+"*") // The pattern is valid.
	for _, name := range copies {
		erase(filepath.Join(unpacked, name))
	}
	s.address.blocked = nil
}
