//go:build e2e

package sources_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
	"github.com/org/mcp-skills-server/internal/source"
)

// noise does not compress, so the size of a download shows whether it was sent.
func noise() string {
	var text strings.Builder
	for text.Len() < 20_000 {
		text.WriteString(rand.Text() + "\n")
	}
	return text.String()
}

// meteredRepository knows the size of its last pack, and can refuse to send only changes.
type meteredRepository struct {
	repository
	*front
	open        func() source.Remote
	lastPack    atomic.Int64
	rejectHaves atomic.Bool
}

func newMeteredRepository(t *testing.T, ref string, lfs *lfsHost) *meteredRepository {
	t.Helper()
	m := &meteredRepository{repository: newRepository(t)}
	m.lfs = lfs
	location, behind := m.serveHTTPS(t)
	m.front = newFront(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		if m.rejectHaves.Load() && bytes.Contains(request, []byte("have ")) {
			http.Error(w, "no", http.StatusInternalServerError)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(request))
		response := httptest.NewRecorder()
		behind.Config.Handler.ServeHTTP(response, r)
		if strings.HasSuffix(r.URL.Path, "/git-upload-pack") {
			m.lastPack.Store(int64(response.Body.Len()))
		}
		maps.Copy(w.Header(), response.Header())
		w.WriteHeader(response.Code)
		_, _ = response.Body.WriteTo(w)
	}))
	cacheDir := t.TempDir()
	m.open = func() source.Remote {
		return newRemote(t, strings.Replace(location, behind.URL, m.URL, 1)+ref, cacheDir, m.login())
	}
	return m
}

func (m *meteredRepository) wantOnlyChanges(t *testing.T, want bool) {
	t.Helper()
	if size := m.lastPack.Load(); size < 3000 != want {
		t.Errorf("the pack had %d bytes; want only the changes: %v", size, want)
	}
}

func sameFile(t *testing.T, a, b string) bool {
	t.Helper()
	first, err := os.Lstat(a)
	harness.Must(t, err)
	second, err := os.Lstat(b)
	harness.Must(t, err)
	return os.SameFile(first, second)
}

func TestOnlyChangesAreDownloaded(t *testing.T) {
	t.Parallel()
	m := newMeteredRepository(t, "", nil)
	content := files{"a/kept": noise(), "a/edited": noise(), "b/moved": noise(), "b/link": "-> ../a/kept", "c/run": "#!" + noise(), "gone": noise()}
	src := m.open()
	first := wantTree(t, src, content, m.push(t, content))
	m.wantOnlyChanges(t, false)
	before := maps.Clone(content)

	content["a/edited"] += "One more line.\n"
	content["d/moved"], content["d/copy"], content["d/target"] = content["b/moved"], content["a/kept"], "../a/kept"
	delete(content, "b/moved")
	delete(content, "gone")
	second := wantTree(t, src, content, m.push(t, content))
	m.wantOnlyChanges(t, true)
	wantFiles(t, first.Root, before)
	if kept := filepath.Join(second.Root, "a/kept"); !sameFile(t, filepath.Join(first.Root, "a/kept"), kept) || sameFile(t, kept, filepath.Join(second.Root, "d/copy")) {
		t.Error("a file should be shared with the revision before, and with no other name in its own")
	}
	src.Release(first)
	wantFiles(t, second.Root, content)

	t.Log("A restart, and a force push")
	src = m.open()
	src.Cached()
	content["a/edited"] += "Rewritten.\n"
	wantTree(t, src, content, m.push(t, content, "--amend"))
	m.wantOnlyChanges(t, true)

	t.Log("A change of mode alone")
	m.git(t, "update-index", "--chmod=-x", "c/run")
	m.git(t, "commit", "--message=Mode")
	m.git(t, "push", m.bare, "HEAD")
	tree, err := src.Fetch(t.Context())
	harness.Must(t, err)
	if info, err := os.Stat(filepath.Join(tree.Root, "c/run")); err != nil || info.Mode()&0o111 != 0 {
		t.Errorf("got %v, %v", info, err)
	}
	m.wantOnlyChanges(t, true)

	t.Log("A remote that has lost the cached commit")
	harness.Must(t, os.RemoveAll(m.bare))
	run(t, "git", "init", "--bare", "--initial-branch=main", m.bare)
	wantTree(t, src, content, m.push(t, content, "--amend", "--allow-empty"))
	if got := m.downloads.Load(); got != 5 {
		t.Errorf("five revisions took %d downloads", got)
	}
}

func TestOneFetchRecoversFromAnUnusableBase(t *testing.T) {
	overwrite := func(name, text string) func(*meteredRepository, string) error {
		return func(_ *meteredRepository, root string) error {
			return os.WriteFile(filepath.Join(root, name), []byte(text), 0o600)
		}
	}
	remove := func(name string) func(*meteredRepository, string) error {
		return func(_ *meteredRepository, root string) error { return os.RemoveAll(filepath.Join(root, name)) }
	}
	for name, damage := range map[string]func(*meteredRepository, string) error{
		"an edited file":                  overwrite("a/kept", "Edited by an agent."),
		"an edited base of a delta":       overwrite("a/edited", "Edited by an agent."),
		"a deleted file":                  remove("a/kept"),
		"an emptied cache":                remove("../../.."),
		"damaged objects":                 overwrite("../git-objects.json", `{"version":1,"objects":[{"kind":2,"content":"AAAA"}]}`),
		"the layout of the first release": remove("../git-objects.json"),
		"a host that refuses":             func(m *meteredRepository, _ string) error { m.rejectHaves.Store(true); return nil },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMeteredRepository(t, "", nil)
			content, src := files{"a/kept": noise(), "a/edited": noise()}, m.open()
			harness.Must(t, damage(m, wantTree(t, src, content, m.push(t, content)).Root))
			for _, onlyChanges := range []bool{false, true} {
				content["a/edited"] += "One more line.\n"
				wantTree(t, src, content, m.push(t, content))
				m.wantOnlyChanges(t, onlyChanges)
				m.rejectHaves.Store(false)
			}
		})
	}
}

func TestLimitsCountTheFilesThatAreReused(t *testing.T) {
	t.Parallel()
	m := newMeteredRepository(t, "", nil)
	content, src := files{"a": strings.Repeat("a", 600_000)}, m.open()
	wantTree(t, src, content, m.push(t, content))
	content["b"] = strings.Repeat("b", 600_000)
	m.push(t, content)
	_, err := src.Fetch(t.Context())
	harness.Contains(t, fmt.Sprint(err), "--source-max-size")
}

func TestUnchangedLFSFilesAreNotDownloadedAgain(t *testing.T) {
	t.Parallel()
	lfs := newLFSHost(t)
	m := newMeteredRepository(t, "", lfs)
	src := m.open()
	wantTree(t, src, files{"kept": "Slides.", "edited": "First."}, m.push(t, files{"kept": lfs.push("Slides."), "edited": lfs.push("First.")}))
	lfs.objects.Clear()
	wantTree(t, src, files{"kept": "Slides.", "edited": "Other."}, m.push(t, files{"kept": pointerTo("Slides."), "edited": lfs.push("Other.")}))
}

func TestAMovedTagBringsOnlyChanges(t *testing.T) {
	t.Parallel()
	m := newMeteredRepository(t, "#live", nil)
	content, src := files{"kept": noise()}, m.open()
	for _, onlyChanges := range []bool{false, true} {
		content["edited"] += "One more line.\n"
		commit := m.push(t, content)
		m.git(t, "tag", "--force", "--message=Release", "live")
		m.git(t, "push", "--force", "--tags", m.bare)
		wantTree(t, src, content, commit)
		m.wantOnlyChanges(t, onlyChanges)
	}
}

func TestAnyHistoryIsFollowedWithOneDownloadARevision(t *testing.T) {
	t.Parallel()
	m := newMeteredRepository(t, "", nil)
	long := noise()
	trees := rapid.MapOfN(
		rapid.SampledFrom([]string{"a", "b", "x/a", "x/b", "x/y/a", "z/y/a", "z/a"}),
		rapid.SampledFrom([]string{"", "a", "-> a", "-> b", "#!run", long, long + "More.", "#!" + long}), 1, 7)
	src := m.open()
	var previous source.Tree
	const revisions = 25
	for seed := range revisions {
		content := files(trees.Example(seed))
		tree := wantTree(t, src, content, m.push(t, content, "--allow-empty"))
		src.Release(previous)
		previous = tree
	}
	if got := m.downloads.Load(); got != revisions {
		t.Errorf("%d revisions took %d downloads", revisions, got)
	}
}
