package export

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/org/mcp-skills-server/internal/catalog"
	ct "github.com/org/mcp-skills-server/internal/catalog/catalogtest"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/export/discovery"
	"github.com/org/mcp-skills-server/internal/httpx"
	"github.com/org/mcp-skills-server/internal/reload"
	"github.com/org/mcp-skills-server/internal/skill"
	"github.com/org/mcp-skills-server/internal/source"
	"github.com/org/mcp-skills-server/internal/treefs"
	"github.com/org/mcp-skills-server/telemetry"
)

type fixture struct {
	*Archives
	dir string
}

func newFixture(t *testing.T, files ct.Files) fixture {
	t.Helper()
	dir := files.Create(t)
	skills := reload.New(reload.Options{Sources: []source.Source{source.Folder(dir, "")}})
	ct.Must(t, skills.Load(t.Context()))
	return fixture{NewArchives(skills, telemetry.Nop()), dir}
}

func (f fixture) view(hidden ...string) *catalog.View {
	return f.catalog.Current().View(ct.Hiding(hidden))
}

func (f fixture) download(t *testing.T, view *catalog.View, id, etag string) (*httptest.ResponseRecorder, error) {
	w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
	r.Header.Set("If-None-Match", etag)
	return w, f.Send(w, r, view, view.ByID(id))
}

func (f fixture) mustDownload(t *testing.T, view *catalog.View, id string) *httptest.ResponseRecorder {
	t.Helper()
	w, err := f.download(t, view, id, "")
	ct.Must(t, err)
	return w
}

func (f fixture) entries(t *testing.T, view *catalog.View, scope string) []discovery.Entry {
	t.Helper()
	encoded, err := f.currentIndex(t.Context(), view, scope)
	ct.Must(t, err)
	var index discovery.Index
	ct.Must(t, json.Unmarshal(encoded.body, &index))
	return index.Skills
}

// unpack returns the contents of an archive's files, by path.
func unpack(t *testing.T, archive []byte) map[string]string {
	t.Helper()
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	ct.Must(t, err)
	files := map[string]string{}
	for reader := tar.NewReader(unzipped); ; {
		h, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		ct.Must(t, err)
		if len(h.PAXRecords) > 0 {
			t.Errorf("%s has PAX records, which the skills CLI does not read", h.Name)
		}
		content, err := io.ReadAll(reader)
		ct.Must(t, err)
		if h.Typeflag == tar.TypeReg {
			files[h.Name] = string(content)
		}
	}
}

func TestAnArchiveHoldsTheFilesAndMatchesItsIndexEntry(t *testing.T) {
	for name, content := range map[string]string{"buffered": "Short.", "streamed": strings.Repeat("x", smallArchive+1)} {
		t.Run(name, func(t *testing.T) {
			want := map[string]string{"SKILL.md": ct.Text("audit", "Steps."), "références/表.txt": content, strings.Repeat("folder/", 20) + "deep.txt": "Deep."}
			files := ct.Files{}
			for path, text := range want {
				files["audit/"+path] = text
			}
			f := newFixture(t, files)
			got, entry := f.mustDownload(t, f.view(), "audit"), f.entries(t, f.view(), "")[0]
			ct.Equal(t, "files", unpack(t, got.Body.Bytes()), want)
			ct.Equal(t, "digest", entry.Digest, treefs.Digest(got.Body.Bytes()))
			ct.Equal(t, "size", entry.Size, int64(got.Body.Len()))
			ct.Equal(t, "Content-Length", got.Header().Get("Content-Length"), strconv.Itoa(got.Body.Len()))

			again, err := f.download(t, f.view(), "audit", got.Header().Get("ETag"))
			ct.Must(t, err)
			ct.Equal(t, "status and length with the ETag", []int{again.Code, again.Body.Len()}, []int{http.StatusNotModified, 0})
		})
	}
}

func TestEqualFilesGiveEqualBytesWhateverTheirTimes(t *testing.T) {
	files := ct.SkillsAt("audit").And(ct.Files{"audit/notes.md": "Notes."})
	one, other := newFixture(t, files), newFixture(t, files)
	ct.Must(t, os.Chtimes(filepath.Join(other.dir, "audit", "notes.md"), time.Time{}, time.Unix(1e9, 0)))
	ct.Equal(t, "bytes", other.mustDownload(t, other.view(), "audit").Body.Bytes(), one.mustDownload(t, one.view(), "audit").Body.Bytes())
}

func TestAHiddenSkillIsInNeitherTheIndexNorItsParentsArchive(t *testing.T) {
	f := newFixture(t, ct.SkillsAt("audit", "audit/secret"))
	for hidden, want := range map[string]int{"nothing": 2, "audit/secret": 1} {
		view := f.view(hidden)
		archive, entries := f.mustDownload(t, view, "audit").Body.Bytes(), f.entries(t, view, "")
		ct.Equal(t, "files and entries, hiding "+hidden, []int{len(unpack(t, archive)), len(entries)}, []int{want, want})
		ct.Equal(t, "digest, hiding "+hidden, entries[0].Digest, treefs.Digest(archive))
	}
}

func TestAPollIsAnsweredAfterItsIndexWasForgotten(t *testing.T) {
	f := newFixture(t, ct.SkillsAt("a", "b"))
	index, err := f.currentIndex(t.Context(), f.view("b"), "")
	ct.Must(t, err)
	f.indexes.Purge()
	poll := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
	poll.Header.Set("If-None-Match", `"`+index.digest+`"`)
	unchanged := func(view *catalog.View, scope string) bool { return f.unchangedIndex(poll, view, scope) != nil }
	ct.Equal(t, "for the same rights, other rights and a scope", []bool{unchanged(f.view("b"), ""), unchanged(f.view(), ""), unchanged(f.view("b"), "a")}, []bool{true, false, false})
}

func TestADiskAheadOfTheSnapshotIsScannedAgain(t *testing.T) {
	f := newFixture(t, ct.SkillsAt("edited", "removed").And(ct.Files{"edited/notes.md": "Old.", "removed/notes.md": "Old."}))
	stale := f.view()
	ct.Files{"edited/notes.md": "New text."}.WriteTo(t, f.dir)
	ct.Must(t, os.RemoveAll(filepath.Join(f.dir, "removed")))

	ct.Equal(t, "the edited file", unpack(t, f.mustDownload(t, stale, "edited").Body.Bytes())["notes.md"], "New text.")
	w, err := f.download(t, stale, "removed", "")
	ct.Equal(t, "the removed skill's error", codeOf(t, err), errcode.SkillFileGone)
	ct.Equal(t, "bytes written before it", w.Body.Len(), 0)
}

func TestADownloadThatGetsNoTurnIsShed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, ct.SkillsAt("audit"))
		ct.Must(t, f.building.Acquire(t.Context(), smallAtOnce))
		_, err := f.download(t, f.view(), "audit", "")
		ct.Equal(t, "the error", codeOf(t, err), errcode.Overloaded)
		f.building.Release(1)
		f.mustDownload(t, f.view(), "audit")
	})
}

func TestInstallNamesAreValidAndDistinct(t *testing.T) {
	f := newFixture(t, ct.SkillsAt("api/deploy", "web/deploy", "web-deploy"))
	names := map[string]string{}
	for _, entry := range f.entries(t, f.view(), "") {
		if !skill.ValidName(entry.Name) || names[entry.Name] != "" {
			t.Errorf("%s is installed as %q, beside %v", entry.ID, entry.Name, names)
		}
		names[entry.Name] = entry.ID
	}
	ct.Equal(t, "owners of the plain names", []string{names["api-deploy"], names["web-deploy"]}, []string{"api/deploy", "web-deploy"})
}

func TestAScopedIndexLeadsBackToTheArchives(t *testing.T) {
	f := newFixture(t, ct.SkillsAt("team a/audit", "team ab/other"))
	entries := f.entries(t, f.view(), "team a")
	ct.Equal(t, "entries", len(entries), 1)
	archive, err := httptest.NewRequest(http.MethodGet, discovery.ScopePath("team a")+discovery.IndexPath, nil).URL.Parse(entries[0].URL)
	ct.Must(t, err)
	ct.Equal(t, "the archive's path", archive.EscapedPath(), discovery.ArchivePath("team a/audit"))
}

func TestDescriptionsAreCutInUTF16Units(t *testing.T) {
	ct.Equal(t, "emoji", fitDescription(strings.Repeat("🙂", skill.MaxDescription)), strings.Repeat("🙂", skill.MaxDescription/2))
	fits := strings.Repeat("é", skill.MaxDescription)
	ct.Equal(t, "accents", fitDescription(fits), fits)
}

func codeOf(t *testing.T, err error) errcode.Code {
	t.Helper()
	failure, ok := errors.AsType[*httpx.Error](err)
	if !ok {
		t.Fatalf("got %v, want an HTTP error", err)
	}
	return failure.Err.Code
}
