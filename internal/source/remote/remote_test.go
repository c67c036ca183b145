package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/source"
	"github.com/org/mcp-skills-server/internal/source/unpack"
)

// fakeAddress offers one file, which holds the revision.
type fakeAddress struct {
	revision, subfolder     string
	pinned                  bool
	resolveErr, downloadErr error
	downloads               int
}

func (o *fakeAddress) Host() string           { return "git.example.com" }
func (o *fakeAddress) Encrypted() bool        { return true }
func (o *fakeAddress) Subfolder() string      { return o.subfolder }
func (o *fakeAddress) Pinned() (string, bool) { return o.revision, o.pinned }
func (o *fakeAddress) Revision() string       { return o.revision }
func (o *fakeAddress) Close()                 {}

func (o *fakeAddress) Resolve(context.Context, Credentials, string) (ResolvedRef, error) {
	return o, o.resolveErr
}

func (o *fakeAddress) Download(_ context.Context, into *unpack.Writer, _ string) error {
	o.downloads++
	return errors.Join(into.File("file", false, int64(len(o.revision)), strings.NewReader(o.revision)), into.Link("up", ".."), o.downloadErr)
}

func newSource(t *testing.T, cacheDir, name string, parsed Address) *Source {
	t.Helper()
	created := New(Options{
		Info: source.Info{Kind: source.KindGit, Name: name}, Address: parsed, CacheDir: cacheDir,
		Keyring: keyring(map[string]string{"MCP_SOURCE_1_TOKEN": "hunter2-token"}),
		Limits:  unpack.Limits{Bytes: 100, Entries: 10}, Tracer: noop.NewTracerProvider().Tracer(""),
	})
	t.Cleanup(func() { exit(created) })
	return created
}

// exit drops the source's leases, as the end of its process would.
func exit(s *Source) {
	for _, held := range s.held {
		_ = held.lease.Unlock()
	}
}

func fetch(t *testing.T, s *Source) source.Tree {
	t.Helper()
	tree, err := s.Fetch(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if !intact(tree) {
		t.Fatalf("%+v does not hold its revision", tree)
	}
	return tree
}

func intact(tree source.Tree) bool {
	content, err := os.ReadFile(filepath.Join(tree.Root, "file"))
	return err == nil && string(content) == tree.Revision
}

func wantEntries(t *testing.T, cacheDir string, want int) {
	t.Helper()
	if entries, _ := filepath.Glob(filepath.Join(cacheDir, "v1", "*", "*")); len(entries) != want {
		t.Fatalf("the cache holds %v, want %d entries", entries, want)
	}
}

func TestDownloadsOnlyWhenTheRevisionMoves(t *testing.T) {
	dir, parsed := t.TempDir(), &fakeAddress{}
	s := newSource(t, dir, "a", parsed)
	var served source.Tree
	for i := range 5 {
		parsed.revision = fmt.Sprint("r", i)
		next := fetch(t, s)
		if again := fetch(t, s); again != next || parsed.downloads != i+1 {
			t.Fatalf("a poll gave %+v after %+v, with %d downloads", again, next, parsed.downloads)
		}
		s.Release(served)
		served = next
		wantEntries(t, dir, 1)
	}
}

func TestProcessesShareTheCache(t *testing.T) {
	dir, parsed := t.TempDir(), &fakeAddress{revision: "old"}
	fast, slow := newSource(t, dir, "a", parsed), newSource(t, dir, "a", parsed)
	old := fetch(t, fast)
	if shared := fetch(t, slow); shared != old || parsed.downloads != 1 {
		t.Fatalf("the second process got %+v after %d downloads", shared, parsed.downloads)
	}
	parsed.revision = "new"
	fetch(t, fast)
	fast.Release(old)
	fast.cache.sweep()
	if !intact(old) {
		t.Fatal("a tree that another process serves was deleted")
	}
	fetch(t, slow)
	slow.Release(old)
	wantEntries(t, dir, 1)
}

func TestRestart(t *testing.T) {
	for name, test := range map[string]struct {
		after func(newest source.Tree) error
		want  string
	}{
		"clean": {func(source.Tree) error { return nil }, "new"},
		"with a file that an agent left": {func(tree source.Tree) error {
			return os.WriteFile(filepath.Join(tree.Root, "script.pyc"), nil, 0o600)
		}, "new"},
		"after a crash in mid-fetch": {func(tree source.Tree) error { return os.Remove(manifestOf(filepath.Dir(tree.Root))) }, "old"},
		"after a power cut zeroed a file": {func(tree source.Tree) error {
			return os.WriteFile(filepath.Join(tree.Root, "file"), make([]byte, len("new")), 0o600)
		}, "old"},
		"after a later release wrote the manifest": {func(tree source.Tree) error {
			return os.WriteFile(manifestOf(filepath.Dir(tree.Root)), []byte(`{"version":2,"revision":"new"}`), 0o600)
		}, "old"},
	} {
		t.Run(name, func(t *testing.T) {
			dir, parsed := t.TempDir(), &fakeAddress{revision: "old"}
			before := newSource(t, dir, "a", parsed)
			age(t, fetch(t, before), time.Minute)
			parsed.revision = "new"
			if err := test.after(fetch(t, before)); err != nil {
				t.Fatal(err)
			}
			exit(before)

			after := newSource(t, dir, "a", parsed)
			cached, ok := after.Cached()
			if !ok || cached.Revision != test.want || !intact(cached) {
				t.Fatalf("Cached() = %+v, %v; want revision %s", cached, ok, test.want)
			}
			parsed.revision = "newest"
			fetch(t, after)
			after.Release(cached)
			wantEntries(t, dir, 1)
		})
	}
}

func age(t *testing.T, tree source.Tree, by time.Duration) {
	t.Helper()
	if err := os.Chtimes(manifestOf(filepath.Dir(tree.Root)), time.Time{}, time.Now().Add(-by)); err != nil {
		t.Fatal(err)
	}
}

func TestSourcesThatNobodyAsksForExpire(t *testing.T) {
	dir := t.TempDir()
	trees := map[string]source.Tree{}
	for _, name := range []string{"recent", "forgotten", "served during a long outage"} {
		s := newSource(t, dir, name, &fakeAddress{revision: name})
		trees[name] = fetch(t, s)
		if name != "served during a long outage" {
			exit(s)
		}
		if name != "recent" {
			age(t, trees[name], unusedLifetime+time.Hour)
		}
	}
	fetch(t, newSource(t, dir, "another", &fakeAddress{revision: "r"}))
	for name, tree := range trees {
		if kept := intact(tree); kept != (name != "forgotten") {
			t.Errorf("%s: kept = %v", name, kept)
		}
	}
}

func TestAnEmptiedCacheIsFilledAgain(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "cache")
	s := newSource(t, dir, "a", &fakeAddress{revision: "r"})
	lost := fetch(t, s)
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	found := fetch(t, s)
	if s.Release(lost); !intact(found) {
		t.Error("releasing the lost tree deleted the new one")
	}
}

func TestATreeThatIsDamagedWhileServedIsFetchedAgain(t *testing.T) {
	for name, damage := range map[string]func(string) error{
		"deleted": os.Remove,
		"edited":  func(file string) error { return os.WriteFile(file, []byte("x"), 0o600) },
	} {
		t.Run(name, func(t *testing.T) {
			dir, parsed := t.TempDir(), &fakeAddress{revision: "r", pinned: true}
			s := newSource(t, dir, "a", parsed)
			served := fetch(t, s)
			s.held[served.Root].nextCheck = time.Time{}
			if fetch(t, s) != served {
				t.Fatal("an intact tree was replaced")
			}
			if err := damage(filepath.Join(served.Root, "file")); err != nil {
				t.Fatal(err)
			}
			s.held[served.Root].nextCheck = time.Time{}
			if mended := fetch(t, s); fetch(t, s) != mended || parsed.downloads != 2 {
				t.Errorf("mending took %d downloads", parsed.downloads-1)
			}
			wantEntries(t, dir, 2) // Requests may still be reading the other files.
			s.Release(served)
			wantEntries(t, dir, 1)
		})
	}
}

func TestAPinnedRevisionNeedsTheRemoteOnce(t *testing.T) {
	dir, parsed := t.TempDir(), &fakeAddress{revision: "r", pinned: true}
	fetch(t, newSource(t, dir, "a", parsed))
	parsed.resolveErr = errors.New("down")
	fetch(t, newSource(t, dir, "a", parsed))
}

func TestFailedDownloads(t *testing.T) {
	for name, test := range map[string]struct {
		parsed    fakeAddress
		code      errcode.Code
		downloads int
	}{
		"a broken connection is tried again":   {fakeAddress{downloadErr: io.ErrUnexpectedEOF}, errcode.SourceUnavailable, 2},
		"refused content is not":               {fakeAddress{downloadErr: unpack.Refuse("too large")}, errcode.SourceRefused, 1},
		"a missing subfolder is refused":       {fakeAddress{subfolder: "skills"}, errcode.SourceRefused, 1},
		"so is a subfolder that links outside": {fakeAddress{subfolder: "up"}, errcode.SourceRefused, 1},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			test.parsed.revision = "r"
			s := newSource(t, dir, "a", &test.parsed)
			for range 2 {
				if _, err := s.Fetch(t.Context()); errcode.CodeOf(err) != test.code {
					t.Fatalf("got %v, want %s", err, test.code)
				}
			}
			if test.parsed.downloads != test.downloads {
				t.Errorf("%d downloads, want %d", test.parsed.downloads, test.downloads)
			}
			wantEntries(t, dir, 0)
		})
	}
}

func TestAnUnwritableCacheIsExplainedWithoutItsPath(t *testing.T) {
	file := filepath.Join(t.TempDir(), "a-file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := newSource(t, file, "a", &fakeAddress{revision: "r"}).Fetch(t.Context())
	coded, ok := errors.AsType[*errcode.Error](err)
	if !ok || !strings.Contains(coded.Remedy(), "--cache-dir") || strings.Contains(coded.Public(), file) || !strings.Contains(err.Error(), file) {
		t.Errorf("got %v", err)
	}
}

func TestErrorsAndSpansHoldNoSecret(t *testing.T) {
	said := errors.New("bad token hunter2-token\n\x1b[31min Basic eC1hY2Nlc3MtdG9rZW46aHVudGVyMi10b2tlbg== " +
		`at "https://me:hunter2@store.example.com/blob?signature=hunter2"` + strings.Repeat(" more", 1000))
	s := newSource(t, t.TempDir(), "a", &fakeAddress{revision: "r", downloadErr: said})
	spans := tracetest.NewSpanRecorder()
	s.options.Tracer = sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)).Tracer("")
	_, err := s.Fetch(t.Context())

	ended := spans.Ended()
	if len(ended) != 2 || ended[0].Name() != "source.resolve" || ended[1].Name() != "source.download" {
		t.Fatalf("spans: %v", ended)
	}
	for _, text := range []string{fmt.Sprint(err), ended[1].Status().Description} {
		if !strings.Contains(text, `bad token [redacted] [31min Basic [redacted] at "https://store.example.com/blob"`) || len(text) > 600 {
			t.Errorf("got %q", text)
		}
	}
}

func (*fakeAddress) Username(string) string { return "" }
