package downloads_test

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

// These tests pull from stubs, which do what the real server never would.

func startStub(t *testing.T, handler http.Handler) *httptest.Server {
	t.Helper()
	stub := httptest.NewServer(handler)
	t.Cleanup(func() {
		stub.CloseClientConnections()
		stub.Close()
	})
	return stub
}

func indexOf(entries ...string) string {
	return `{"$schema":"https://schemas.agentskills.io/discovery/0.2.0/schema.json","skills":[` + strings.Join(entries, ",") + `]}`
}

func entryOf(name, kind, url, content string) string {
	return fmt.Sprintf(`{"name":%q,"type":%q,"description":"A skill.","url":%q,"digest":%q}`, name, kind, url, digest(content))
}

func text(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
}

// archiveOf holds empty entries.
func archiveOf(t *testing.T, headers ...tar.Header) string {
	t.Helper()
	var out strings.Builder
	compressor := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressor)
	for _, header := range headers {
		harness.Must(t, archive.WriteHeader(&header))
	}
	harness.Must(t, errors.Join(archive.Close(), compressor.Close()))
	return out.String()
}

func TestPullRefusesBadSkillsAndTakesTheRest(t *testing.T) {
	t.Parallel()
	parent := t.TempDir()
	dir, top := filepath.Join(parent, "skills"), tar.Header{Name: "SKILL.md"}
	mux := http.NewServeMux()
	var entries []string
	for name, archive := range map[string]string{
		"good":     archiveOf(t, tar.Header{Name: "./", Typeflag: tar.TypeDir}, tar.Header{Name: "./SKILL.md"}, tar.Header{Name: recordFile}),
		"climbs":   archiveOf(t, top, tar.Header{Name: "../../../../../escaped"}),
		"absolute": archiveOf(t, top, tar.Header{Name: filepath.Join(parent, "escaped")}),
		"links":    archiveOf(t, top, tar.Header{Name: "up", Typeflag: tar.TypeSymlink, Linkname: parent}, tar.Header{Name: "up/escaped"}),
		"git":      archiveOf(t, top, tar.Header{Name: ".Git/config"}),
		"forges":   archiveOf(t, top, tar.Header{Name: strings.ToUpper(recordFile)}),
		"twice":    archiveOf(t, top, top),
		"wrapped":  archiveOf(t, tar.Header{Name: "wrapped/SKILL.md"}),
		"zip":      "PK\x03\x04",
	} {
		mux.Handle("/"+name, text(archive))
		entries = append(entries, entryOf(name, "archive", "/"+name, archive))
	}
	mux.HandleFunc("/huge", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "2000000000") })
	mux.Handle(indexPath, text(indexOf(append(entries,
		entryOf("../escaped\u2028", "skill-md", "/zip", "PK\x03\x04"), entryOf("altered", "archive", "/good", "other bytes"),
		entryOf("local", "archive", "file:///nothing", ""), entryOf("novel", "hologram", "/good", ""), entryOf("huge", "archive", "/huge", ""),
	)...)))

	result := wantFailure(t, pull(startStub(t, mux).URL, dir), 3, "ERR_IO_403", "1 added, 13 failed",
		"climbs (The archive holds the path", "absolute (The archive holds the path", "git (The archive holds the path",
		"forges (The archive holds the path", "which is a link", "twice, or in two spellings", "no SKILL.md at its top",
		"not a .tar.gz", "not a skill name", "altered (The download does not match", "no usable URL", "unknown type", "larger than the limit")
	harness.Lacks(t, result.Stdout+result.Stderr, "\u2028")
	harness.Equal(t, "all that was written", filesIn(t, parent), harness.Files{
		"skills/good/SKILL.md": "", "skills/" + workDir + "/lock": "", "skills/" + workDir + "/.gitignore": "*\n",
	})
}

func TestPullExplainsAnAnswerThatIsNoIndex(t *testing.T) {
	t.Parallel()
	wantFailure(t, pull(startStub(t, text("<html>Log in")).URL, t.TempDir()), 3, "not an index", "login page")
	wantFailure(t, pull(startStub(t, text(`{"skills":[]}`)).URL, t.TempDir()), 3, "none given")
	harness.Contains(t, pull(startStub(t, text(indexOf())).URL, t.TempDir()).Output(t), "no skills")
}

func TestTheTokenStaysWithItsOrigin(t *testing.T) {
	t.Parallel()
	// The two differ only in their port, which net/http alone would take for the same party.
	otherHost := startStub(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		harness.Equal(t, "Authorization at another origin", r.Header.Get("Authorization"), "")
		text("Text.")(w, r)
	}))
	home := startStub(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		harness.Equal(t, "Authorization at home", r.Header.Get("Authorization"), "Bearer s3cret")
		if r.URL.Path != indexPath {
			http.Redirect(w, r, otherHost.URL, http.StatusFound)
			return
		}
		text(indexOf(entryOf("linked", "skill-md", otherHost.URL, "Text."), entryOf("redirected", "skill-md", "moved", "Text.")))(w, r)
	}))
	command := pull(home.URL, t.TempDir())
	command.Env = []string{"MCP_TOKEN=s3cret"}
	harness.Contains(t, command.Output(t), "2 added")
}

func TestPullFollowsASkillThatChangesMeanwhile(t *testing.T) {
	t.Parallel()
	var current atomic.Value
	current.Store("First.")
	stub := startStub(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == indexPath {
			text(indexOf(entryOf("audit", "skill-md", "audit", current.Swap("Second.").(string))))(w, r)
		} else {
			text("Second.")(w, r)
		}
	}))
	dir := t.TempDir()
	harness.Contains(t, pull(stub.URL, dir).Output(t), ": 1 added\n")
	harness.Equal(t, "files", filesIn(t, filepath.Join(dir, "audit")), harness.Files{"SKILL.md": "Second."})
}

func TestAnInterruptedPullLosesNothing(t *testing.T) {
	t.Parallel()
	var current atomic.Value
	current.Store("First.")
	halfway, resume := make(chan struct{}, 1), make(chan struct{})
	stub := startStub(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content := current.Load().(string)
		if r.URL.Path == indexPath {
			text(indexOf(entryOf("audit", "skill-md", "audit", content)))(w, r)
			return
		}
		text(content[:3])(w, r)
		if content != "First." {
			_ = http.NewResponseController(w).Flush()
			halfway <- struct{}{}
			select {
			case <-resume:
			case <-r.Context().Done():
			}
		}
		text(content[3:])(w, r)
	}))
	dir := t.TempDir()
	folder := filepath.Join(dir, "audit")
	pull(stub.URL, dir).Output(t)
	current.Store("Second.")
	start := func() *harness.Process {
		process := pull(stub.URL, dir).Start(t)
		harness.Eventually(t, "the download to start", func() bool { return len(halfway) == 1 })
		<-halfway
		return process
	}

	start().Kill()
	harness.Equal(t, "after a crash", filesIn(t, folder), harness.Files{"SKILL.md": "First."})
	interrupted := start()
	interrupted.Signal(t, os.Interrupt)
	harness.Equal(t, "the exit code", interrupted.Wait(t), 130)
	harness.Equal(t, "after an interrupt", filesIn(t, folder), harness.Files{"SKILL.md": "First."})

	slow := start()
	harness.Files{"SKILL.md": "Edited during the download."}.WriteTo(t, folder)
	close(resume)
	harness.Equal(t, "the exit code", slow.Wait(t), 3)
	harness.Equal(t, "after an edit", filesIn(t, folder), harness.Files{"SKILL.md": "Edited during the download."})
	harness.Equal(t, "the work folder", namesIn(t, filepath.Join(dir, workDir)), []string{".gitignore", "lock"})
}
