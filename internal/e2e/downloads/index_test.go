package downloads_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

func names(index map[string]entry) []string { return slices.Sorted(maps.Keys(index)) }

// fetch follows an entry's URL from the index that gave it, and checks its digest.
func fetch(t *testing.T, server *harness.Server, from string, e entry, headers ...string) harness.Files {
	t.Helper()
	base, err := url.Parse(server.Base + from)
	harness.Must(t, err)
	address, err := base.Parse(e.URL)
	harness.Must(t, err)
	body := wantStatus(t, server.Get(t, address.String(), headers...), http.StatusOK).Body
	harness.Equal(t, e.ID+"'s digest and size", fmt.Sprint(digest(body), len(body)), fmt.Sprint(e.Digest, e.Size))
	return unpack(t, body)
}

func TestTheIndexLeadsToEveryArchive(t *testing.T) {
	t.Parallel()
	server := serve(t, teamSkills(t))
	index := readIndex(t, server, indexPath)
	harness.Equal(t, "names", names(index), []string{"audit", "odd", "payments-deploy", "platform-deploy", "refund"})
	for _, e := range index {
		harness.Contains(t, fetch(t, server, indexPath, e)["SKILL.md"], "description:")
	}
	harness.Equal(t, "files", fetch(t, server, indexPath, index["refund"]), refundFiles())
	harness.Equal(t, "a description of 1,024 UTF-16 units", index["odd"].Description, strings.Repeat("🙂", 512))

	for scope, want := range map[string][]string{"payments": {"payments-deploy", "refund"}, "payments/refund": {"refund"}, "%C3%A9quipe%20un": {"odd"}} {
		path := wellKnown + scope + indexPath
		scoped := readIndex(t, server, path)
		harness.Equal(t, scope, names(scoped), want)
		fetch(t, server, path, scoped[want[0]])
	}
	for _, path := range []string{"pay" + indexPath, "refund.tar.gz", "payments.tar.gz", ".tar.gz", "audit/SKILL.md", "", "audit%2f..%2faudit.tar.gz"} {
		harness.Contains(t, wantStatus(t, server.Get(t, wellKnown+path), http.StatusNotFound).Body, indexPath)
	}
	wantStatus(t, server.Do(t, http.MethodPut, indexPath, "{}"), http.StatusMethodNotAllowed)
	wantStatus(t, server.Get(t, indexPath, "Host", "elsewhere.example"), http.StatusForbidden)
}

func TestInstallNamesNeverClash(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", 50) + "-" + strings.Repeat("y", 13)
	index := readIndex(t, serve(t, harness.Skills(t, "deploy", "a/deploy", "b/deploy", "a-deploy", "日本/deploy", "a/"+long, "b/"+long)), indexPath)
	harness.Equal(t, "entries", len(index), 7)
	harness.Equal(t, "who keeps a name", []string{index["deploy"].ID, index["a-deploy"].ID, index["b-deploy"].ID}, []string{"deploy", "a-deploy", "b/deploy"})
	for name := range index {
		if len(name) > 64 || strings.Contains(name, "--") || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
			t.Errorf("installers would drop %q", name)
		}
	}
}

func TestArchivesAreReproducible(t *testing.T) {
	t.Parallel()
	other := teamSkills(t)
	runner := filepath.Join(other, "payments", "refund", "scripts", "run.sh")
	harness.Must(t, os.Chtimes(runner, time.Time{}, time.Unix(1e9, 0)))
	harness.Must(t, os.Chmod(runner, 0o700))
	a, b := serve(t, teamSkills(t)), serve(t, other)
	for _, path := range []string{indexPath, wellKnown + "payments/refund.tar.gz"} {
		first := wantStatus(t, a.Get(t, path), http.StatusOK)
		harness.Equal(t, path, digest(b.Get(t, path).Body), digest(first.Body))
		harness.Equal(t, "ETag", first.Header.Get("ETag"), strconv.Quote(digest(first.Body)))
		harness.Equal(t, "Cache-Control", first.Header.Get("Cache-Control"), "private, no-cache")
		wantStatus(t, b.Get(t, path, "If-None-Match", first.Header.Get("ETag")), http.StatusNotModified)
		harness.Equal(t, "HEAD's length", b.Do(t, http.MethodHead, path, "").Header.Get("Content-Length"), strconv.Itoa(len(first.Body)))
	}
}

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data[1:])
	return string(data)
}

func TestDownloadsFollowTheDisk(t *testing.T) {
	t.Parallel()
	dir := harness.Skills(t, "small", "large")
	harness.Files{"small/data.bin": "first", "large/data.bin": noise(2 << 20)}.WriteTo(t, dir)
	server := serve(t, dir)
	// Each request comes straight after the write, before the server would have noticed it.
	for id, content := range map[string]string{"small": "second", "large": noise(3 << 20)} {
		harness.Files{id + "/data.bin": content}.WriteTo(t, dir)
		archive := wantStatus(t, server.Get(t, wellKnown+id+".tar.gz"), http.StatusOK).Body
		harness.Equal(t, id, digest(unpack(t, archive)["data.bin"]), digest(content))
	}
	harness.Files{"small/data.bin": "third"}.WriteTo(t, dir)
	index := readIndex(t, server, indexPath)
	harness.Equal(t, "after the third write", fetch(t, server, indexPath, index["small"])["data.bin"], "third")
	fetch(t, server, indexPath, index["large"])
}

func TestAStalledDownloadHoldsUpNobodyAndNeverGetsOtherBytes(t *testing.T) {
	t.Parallel()
	dir := harness.Skills(t, "small", "large")
	// The first file is more than the sockets hold, so the second is not read until the client goes on.
	harness.Files{"large/a.bin": noise(16 << 20), "large/z.md": "Listed."}.WriteTo(t, dir)
	server := serve(t, dir)
	stalled, err := server.Client.Get(server.Base + wellKnown + "large.tar.gz")
	harness.Must(t, err)
	defer stalled.Body.Close()
	fetch(t, server, indexPath, readIndex(t, server, indexPath)["small"])

	harness.Files{"large/z.md": "Swapped"}.WriteTo(t, dir)
	if _, err := io.Copy(io.Discard, stalled.Body); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a download whose skill changed ended with %v", err)
	}
	harness.Eventually(t, "the failure to be counted", func() bool {
		return server.Metrics(t).Sum("mcp_server_operation_duration_seconds_count", "mcp_method_name", "web/download", "error_type", "503") == 1
	})
	harness.Equal(t, "the next download", fetch(t, server, indexPath, readIndex(t, server, indexPath)["large"])["z.md"], "Swapped")
}

func TestDownloadsObeyThePolicyAndAreAudited(t *testing.T) {
	t.Parallel()
	dir := teamSkills(t)
	harness.Files{"audit/inner/SKILL.md": harness.Skill("inner", "Hidden.", "Hidden.")}.WriteTo(t, dir)
	server, token := guardedServer(t, dir, "--log-format", "json", "--admin-listen", "127.0.0.1:0")
	login := []string{"Authorization", "Bearer " + token}
	for _, path := range []string{indexPath, wellKnown + "audit.tar.gz", wellKnown + "audit" + indexPath, wellKnown + "absent"} {
		harness.Contains(t, wantStatus(t, server.Get(t, path), http.StatusUnauthorized).Header.Get("WWW-Authenticate"), "Bearer")
	}

	index := readIndex(t, server, indexPath, login...)
	harness.Equal(t, "names, with no sign of the hidden deploy", names(index), []string{"audit", "deploy", "refund"})
	harness.Equal(t, "files of audit", slices.Collect(maps.Keys(fetch(t, server, indexPath, index["audit"], login...))), []string{"SKILL.md"})
	harness.Contains(t, server.WaitForField(t, "audit", "load"), `"skill":"audit"`, `"file":"audit.tar.gz"`, index["audit"].Digest, "reader")

	for _, suffix := range []string{".tar.gz", indexPath} {
		hidden := wantStatus(t, server.Get(t, wellKnown+"platform/deploy"+suffix, login...), http.StatusNotFound)
		absent := server.Get(t, wellKnown+"platform/absent"+suffix, login...)
		harness.Equal(t, "a hidden skill's answer", strings.ReplaceAll(hidden.Body, "deploy", "absent"), absent.Body)
	}
	harness.Contains(t, server.WaitForField(t, "target", "platform/deploy"), "hidden by policy", "reader")

	scrape := func() harness.Metrics { return harness.Get(t, server.Ready["adminUrl"]+"/metrics").Metrics(t) }
	harness.Eventually(t, "each request to be observed once", func() bool {
		const requests = "mcp_server_operation_duration_seconds_count"
		metrics := scrape()
		return metrics.Sum(requests, "mcp_method_name", "web/download") == 4 && metrics.Sum(requests, "mcp_method_name", "web/index") == 6
	})
	harness.Equal(t, "file reads and invocations", []float64{scrape().Sum("mcp_skills_file_reads_total"), scrape().Sum("mcp_skills_invocations_total")}, []float64{1, 0})
}

func TestDownloadsShareTheRateLimitWithMCP(t *testing.T) {
	t.Parallel()
	server := serve(t, harness.Skills(t, "audit"), "--rate-limit", "0.01")
	server.Call(t, "ping", nil)
	for _, path := range []string{indexPath, wellKnown + "audit.tar.gz"} {
		if limited := wantStatus(t, server.Get(t, path), http.StatusTooManyRequests); limited.Header.Get("Retry-After") == "" {
			t.Errorf("%s gave no Retry-After", path)
		}
	}
}

func TestAnUnreadyServerOffersNoEmptyIndex(t *testing.T) {
	t.Parallel()
	registry := startStub(t, http.NotFoundHandler())
	server := harness.StartHTTP(t, "--source", "oci://"+registry.Listener.Addr().String()+"/skills", "--cache-dir", t.TempDir())
	harness.Contains(t, wantStatus(t, server.Get(t, indexPath), http.StatusServiceUnavailable).Body, "ERR_DISCOVERY_202")
}
