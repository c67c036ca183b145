package downloads_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

// gateway stands between a laptop and its server. It notes the requests, and can answer in the server's place.
type gateway struct {
	URL string

	mu       sync.Mutex
	requests []string
	server   *url.URL
	instead  func(http.ResponseWriter, *http.Request) bool
}

func newGateway(t *testing.T, server *harness.Server) *gateway {
	t.Helper()
	g := &gateway{}
	g.point(t, server)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		g.requests = append(g.requests, strings.TrimPrefix(r.URL.Path, wellKnown))
		instead, target := g.instead, g.server
		g.mu.Unlock()
		if instead == nil || !instead(w, r) {
			(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }}).ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	g.URL = front.URL
	return g
}

func (g *gateway) point(t *testing.T, server *harness.Server) {
	t.Helper()
	target, err := url.Parse(server.Base)
	harness.Must(t, err)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.server = target
}

// answer gives this status to the requests whose path ends in suffix. With 0, the server answers all.
func (g *gateway) answer(suffix string, status int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.instead = func(w http.ResponseWriter, r *http.Request) bool {
		if status == 0 || !strings.HasSuffix(r.URL.Path, suffix) {
			return false
		}
		w.WriteHeader(status)
		return true
	}
}

// take returns the requests since the last call whose path ends in suffix.
func (g *gateway) take(suffix string) []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	taken := slices.DeleteFunc(g.requests, func(path string) bool { return !strings.HasSuffix(path, suffix) })
	g.requests = nil
	return taken
}

type laptop struct {
	*mcp.ClientSession
	process *harness.Process
}

func startLaptop(t *testing.T, home, token string, args ...string) laptop {
	t.Helper()
	session, process := harness.Client{}.Stdio(t, harness.Command{
		Args: append([]string{"--cache-dir", filepath.Join(home, "cache"), "--source-poll-interval", "100ms"}, args...),
		Env:  []string{"HOME=" + home, "XDG_CONFIG_HOME=" + home, "MCP_SOURCE_TOKEN=" + token},
	})
	return laptop{session, process}
}

// load returns the skill's text, or the error's.
func (l laptop) load(t *testing.T, id string) string {
	t.Helper()
	result, err := l.CallTool(t.Context(), &mcp.CallToolParams{Name: "load_skill", Arguments: harness.Object{"skill": id}})
	if err != nil {
		return err.Error()
	}
	return harness.Text(result)
}

func (l laptop) await(t *testing.T, id, text string) {
	t.Helper()
	harness.Eventually(t, id+" gives "+text, func() bool { return strings.Contains(l.load(t, id), text) })
}

// downSource is a git source that never answers.
func downSource(t *testing.T) []string {
	t.Helper()
	return []string{"--source", "git+http://" + harness.FreeAddress(t) + "/skills.git", "--cache-dir", t.TempDir()}
}

func policyBlocking(t *testing.T, block string) []string {
	t.Helper()
	return []string{"--policy-file", harness.File(t, "policy.yaml", "version: 1\nrules:\n  - {skills: ['**'], everyone: true}\nblocked:\n  - "+block+"\n")}
}

func TestAServerAsASourceRunsScriptsAndFollowsChanges(t *testing.T) {
	t.Parallel()
	dir, home := teamSkills(t), t.TempDir()
	server, token := guardedServer(t, dir, "--log-format", "json")
	g := newGateway(t, server)
	local := startLaptop(t, home, token, "--source", g.URL, "--source", harness.Skills(t, "mine"))

	folder := regexp.MustCompile(regexp.QuoteMeta(home) + `\S*/payments/refund`).FindString(local.load(t, "payments/refund"))
	output, err := exec.CommandContext(t.Context(), filepath.Join(folder, "scripts", "run.sh")).Output()
	harness.Must(t, err)
	harness.Equal(t, "the script's output", string(output), "refunded\n")
	harness.Equal(t, "the files", filesIn(t, folder), refundFiles())
	harness.Lacks(t, local.load(t, "mine"), "ERR_")
	harness.Contains(t, local.load(t, "platform/deploy"), "ERR_")
	harness.Contains(t, server.WaitForField(t, "skill", "payments/refund"), `"subject":"reader"`)
	harness.Contains(t, server.WaitForLog(t, "reported_at"), `"skill":"payments/refund"`, `"subject":"reader"`, `"skill_digest":"sha256:`)

	g.take("")
	harness.Files{"audit/SKILL.md": harness.Skill("audit", "Audit.", "Second edition.")}.WriteTo(t, dir)
	local.await(t, "audit", "Second edition.")
	harness.Equal(t, "downloads", g.take(".tar.gz"), []string{"audit.tar.gz"})

	for _, name := range []string{"audit", "payments"} {
		harness.Must(t, os.RemoveAll(filepath.Join(dir, name)))
		local.await(t, name+map[string]string{"payments": "/refund"}[name], "ERR_")
	}
	harness.Lacks(t, server.Stderr(), `"skill":"mine"`)
}

func TestALocalServerWorksOfflineAndReportsItsLoadsLater(t *testing.T) {
	t.Parallel()
	server, home := serve(t, teamSkills(t), "--log-format", "json"), t.TempDir()
	g := newGateway(t, server)
	first := startLaptop(t, home, "", "--source", "team="+g.URL)
	harness.Contains(t, first.load(t, "team/équipe un/50% #1?"), "Odd.")
	first.process.Stop(t)

	g.answer("", http.StatusBadGateway)
	edited, err := filepath.Glob(filepath.Join(home, "cache/v1/*/*/tree/payments/refund/SKILL.md"))
	harness.Must(t, err)
	harness.Must(t, os.WriteFile(edited[0], []byte(harness.Skill("refund", "Refund.", "Edited in the cache.")), 0o644))
	offline := startLaptop(t, home, "", "--source", "team="+g.URL)
	harness.Contains(t, offline.load(t, "team/payments/refund"), "Run scripts/run.sh.")
	offline.process.Stop(t)

	g.answer("", 0)
	g.take("")
	startLaptop(t, home, "", "--source", "team="+g.URL)
	harness.Eventually(t, "the offline load to be reported", func() bool {
		return slices.ContainsFunc(strings.Split(server.Stderr(), "\n"), func(line string) bool {
			return strings.Contains(line, `"reported_at"`) && strings.Contains(line, `"skill":"payments/refund"`)
		})
	})
	server.WaitForLog(t, "client_revision")
	harness.Equal(t, "downloads", len(g.take(".tar.gz")), 0)
}

func TestALocalServerStartsWhileItsServerIsSilent(t *testing.T) {
	t.Parallel()
	g, home := newGateway(t, serve(t, teamSkills(t))), t.TempDir()
	startLaptop(t, home, "", "--source", g.URL).await(t, "payments/refund", "Run scripts/run.sh.")
	g.mu.Lock()
	g.instead = func(_ http.ResponseWriter, r *http.Request) bool {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
		return true
	}
	g.mu.Unlock()
	harness.Contains(t, startLaptop(t, home, "", "--source", g.URL).load(t, "payments/refund"), "Run scripts/run.sh.")
}

func TestAServersAddressIsChecked(t *testing.T) {
	t.Parallel()
	for address, want := range map[string]string{
		"https://127.0.0.1:1/skills.git":       "git+https://127.0.0.1:1/skills.git",
		"https://127.0.0.1:1/?token=s3cret":    "MCP_SOURCE_TOKEN",
		"https://me:s3cret@127.0.0.1:1/skills": "git+https://127.0.0.1:1/skills",
	} {
		result := wantFailure(t, harness.Command{Args: []string{"--source", address, "--cache-dir", t.TempDir()}}, 1, want)
		harness.Lacks(t, result.Stderr, "s3cret")
	}
}

func TestARefusedLoginStopsTheLocalServerServing(t *testing.T) {
	t.Parallel()
	server, token := guardedServer(t, teamSkills(t))
	g, home := newGateway(t, server), t.TempDir()
	local := startLaptop(t, home, token, "--source", g.URL)
	local.await(t, "payments/refund", "Run scripts/run.sh.")

	g.answer("", http.StatusUnauthorized)
	local.await(t, "payments/refund", "refused the login")
	local.process.Stop(t)

	g.answer("", http.StatusBadGateway)
	local = startLaptop(t, home, token, "--source", g.URL)
	harness.Contains(t, strings.Join(harness.ToolNames(t, local.ClientSession), " "), "load_skill")
	harness.Lacks(t, local.load(t, "payments/refund"), "Run scripts/run.sh.")

	g.answer("", 0)
	local.await(t, "payments/refund", "Run scripts/run.sh.")
}

func TestABlockReachesTheLocalServerWhateverElseFails(t *testing.T) {
	t.Parallel()
	const block = "{skills: [payments/refund], reason: Leaks}"
	for name, next := range map[string]func(*testing.T, *gateway) *harness.Server{
		"one source is down": func(t *testing.T, _ *gateway) *harness.Server {
			return serve(t, harness.Skills(t, "other"), slices.Concat(downSource(t), policyBlocking(t, block))...)
		},
		"the server is not ready": func(t *testing.T, _ *gateway) *harness.Server {
			return harness.StartHTTP(t, slices.Concat(downSource(t), policyBlocking(t, block))...)
		},
		"downloads fail": func(t *testing.T, g *gateway) *harness.Server {
			dir := teamSkills(t)
			harness.Files{"audit/more.md": "More."}.WriteTo(t, dir)
			g.answer(".tar.gz", http.StatusInternalServerError)
			return serve(t, dir, policyBlocking(t, block)...)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := newGateway(t, serve(t, teamSkills(t)))
			home := t.TempDir()
			local := startLaptop(t, home, "", "--source", g.URL)
			local.await(t, "payments/refund", "Run scripts/run.sh.")
			g.point(t, next(t, g))
			local.await(t, "payments/refund", "ERR_")
			harness.Lacks(t, local.load(t, "audit"), "ERR_")
			left, err := filepath.Glob(filepath.Join(home, "cache/v1/*/*/tree/payments/refund"))
			harness.Must(t, err)
			harness.Equal(t, "the blocked skill's folders", left, nil)
		})
	}
}

func TestABlockErasesTheCopiesOfALongSession(t *testing.T) {
	t.Parallel()
	dir, home := teamSkills(t), t.TempDir()
	g := newGateway(t, serve(t, dir))
	local := startLaptop(t, home, "", "--source", g.URL)
	// Only the first few revisions are used in place.
	for _, body := range []string{"Edit 1.", "Edit 2.", "Edit 3.", "Edit 4."} {
		harness.Files{"audit/SKILL.md": harness.Skill("audit", "Audit a service.", body)}.WriteTo(t, dir)
		local.await(t, "audit", body)
	}
	local.await(t, "payments/refund", "unpacked-v1")
	copies := func(id string) int {
		found, err := filepath.Glob(filepath.Join(home, "cache/unpacked-v1/*", id, "SKILL.md"))
		harness.Must(t, err)
		return len(found)
	}
	harness.Equal(t, "copies before the block", copies("payments/refund"), 1)
	others := copies("audit")
	g.point(t, serve(t, dir, policyBlocking(t, "{skills: [payments/refund]}")...))
	local.await(t, "payments/refund", "ERR_")
	harness.Equal(t, "copies of the blocked skill", copies("payments/refund"), 0)
	harness.Equal(t, "copies of another skill", copies("audit"), others)
}

func TestTheIndexMarksPinnedSkills(t *testing.T) {
	t.Parallel()
	policy := harness.File(t, "policy.yaml", "version: 1\nrules:\n  - {skills: ['**'], everyone: true}\n  - {skills: [audit], everyone: true, pin: true}\n")
	var pinned []string
	for name, e := range readIndex(t, serve(t, teamSkills(t), "--policy-file", policy, "--pin", "refund"), indexPath) {
		if e.Pinned {
			pinned = append(pinned, name)
		}
	}
	harness.Equal(t, "pinned", slices.Sorted(slices.Values(pinned)), []string{"audit", "refund"})
}

func TestAReportOfLoadsIsChecked(t *testing.T) {
	t.Parallel()
	server, token := guardedServer(t, teamSkills(t))
	const report = `[{"id":"platform/deploy","at":"2026-01-02T03:04:05Z"}]`
	post := func(body, contentType, token string) harness.Response {
		return server.Do(t, http.MethodPost, wellKnown+"loads", body, "Content-Type", contentType, "Authorization", "Bearer "+token)
	}
	wantStatus(t, post(report, "application/json", "wrong"), http.StatusUnauthorized)
	wantStatus(t, post(report, "text/plain", token), http.StatusBadRequest)
	wantStatus(t, post(`[{}]`, "application/json", token), http.StatusBadRequest)
	wantStatus(t, post(report, "application/json", token), http.StatusNoContent)
}

func TestALocalServerPassesFeedbackAndMissesUpstream(t *testing.T) {
	t.Parallel()
	server := serve(t, teamSkills(t), "--log-format", "json")
	local := startLaptop(t, t.TempDir(), "", "--source", "team="+newGateway(t, server).URL)
	local.await(t, "team/payments/refund", "Run scripts/run.sh.")
	harness.CallTool(t, local.ClientSession, "send_feedback", harness.Object{"outcome": "failed", "skill": "refund", "note": "Step 3 is outdated"})
	harness.CallTool(t, local.ClientSession, "search_skills", harness.Object{"query": "parental leave"})
	harness.Contains(t, server.WaitForField(t, "usage", "feedback"), `"skill":"payments/refund"`, "Step 3 is outdated")
	harness.Lacks(t, server.WaitForField(t, "usage", "miss"), "parental")
}

func TestALocalServerUsesTheStoredLogin(t *testing.T) {
	t.Parallel()
	server, token := guardedServer(t, teamSkills(t))
	home := t.TempDir()
	env := []string{"HOME=" + home, "XDG_CONFIG_HOME=" + home}
	local := startLaptop(t, home, "", "--source", server.Base)
	local.await(t, "payments/refund", "login "+server.Base)
	harness.Command{Args: []string{"login", server.Base}, Env: env, Input: token}.Output(t)
	local.await(t, "payments/refund", "Run scripts/run.sh.")
	harness.Command{Args: []string{"logout", server.Base}, Env: env}.Output(t)
	local.await(t, "payments/refund", "refused the login")
}
