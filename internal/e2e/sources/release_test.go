//go:build e2e

package sources_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

const openPolicy = "version: 1\nrules: [{skills: ['**'], everyone: true}]\n"

// roundRobin gives each request to the next replica.
func roundRobin(t *testing.T, replicas []*harness.Server) string {
	t.Helper()
	var targets []*url.URL
	for _, replica := range replicas {
		target, err := url.Parse(replica.Base)
		harness.Must(t, err)
		targets = append(targets, target)
	}
	var turn atomic.Int64
	balancer := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(targets[int(turn.Add(1))%len(targets)]) }})
	t.Cleanup(func() { balancer.CloseClientConnections(); balancer.Close() })
	return balancer.URL
}

// keepLoading loads the skills in turn until stop, which returns the number of calls and the text of those that failed.
func keepLoading(t *testing.T, session *mcp.ClientSession, skills ...string) (stop func() (int, []string)) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	var calls int
	var failures []string
	running.Go(func() {
		for ; ctx.Err() == nil; calls++ {
			result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "load_skill", Arguments: harness.Object{"skill": skills[calls%len(skills)]}})
			if err != nil {
				failures = append(failures, err.Error())
			} else if result.IsError {
				failures = append(failures, harness.Text(result))
			}
			time.Sleep(5 * time.Millisecond)
		}
	})
	return func() (int, []string) { cancel(); running.Wait(); return calls, failures }
}

func TestAChangeGoesFromAPilotToEveryoneAndIsBlocked(t *testing.T) {
	t.Parallel()
	tokens, policy := filepath.Join(t.TempDir(), "tokens.yaml"), harness.File(t, "policy.yaml", openPolicy)
	newToken := func(subject string, args ...string) string {
		return strings.TrimSpace(harness.Command{Args: append([]string{"token", "create", "--tokens-file", tokens, "--subject", subject}, args...)}.Output(t))
	}
	pilot := newToken("pilot", "--group", "finance")
	var staff []string
	for i := range 12 {
		staff = append(staff, newToken(fmt.Sprint("user", i)))
	}
	version := func(body string) files {
		return files{"skills/deploy/SKILL.md": skillText("deploy", body), "skills/audit/SKILL.md": skillText("audit", "Unchanged.")}
	}
	g := newGitServer(t, "--tokens-file", tokens, "--policy-file", policy, "--rate-limit", "0", "--source-poll-interval", "200ms")
	g.push(t, version("First."))
	g.git(t, "push", g.bare, "HEAD:refs/heads/pilot")
	g.Args = append(g.Args, "--channel", "pilot="+g.location+"#pilot:skills")
	replicas := startReplicasAt(t, freePeers(t)[:2], g.Command, harness.Bearer(pilot)...)
	for _, replica := range replicas {
		harness.Eventually(t, "readiness", func() bool { return replica.Get(t, "/readyz").Status == http.StatusOK })
	}
	address := roundRobin(t, replicas)

	// reach waits until both replicas give the change to the pilot and to the same staff, of whom enough approves.
	reach := func(what string, enough func(count int) bool) (reached []string) {
		t.Helper()
		on := func(replica *harness.Server) []string {
			return slices.DeleteFunc(slices.Clone(staff), func(token string) bool {
				return !strings.Contains(read(t, replica, "deploy/SKILL.md", harness.Bearer(token)...), "Second.")
			})
		}
		for _, replica := range replicas {
			waitToServe(t, replica, "deploy", "Second.", harness.Bearer(pilot)...)
		}
		harness.Eventually(t, what, func() bool {
			reached = on(replicas[0])
			return enough(len(reached)) && slices.Equal(reached, on(replicas[1]))
		})
		return reached
	}
	laptop := t.TempDir()
	pull := func() string {
		return harness.Command{Args: []string{"pull", address, "--to", laptop, "--token-file", harness.File(t, "token", pilot)}}.Output(t)
	}
	installed := filepath.Join(laptop, "deploy", "SKILL.md")
	pull()
	harness.Contains(t, readFile(t, installed), "First.")
	session := harness.Client{Headers: harness.Bearer(pilot)}.HTTP(t, address+"/mcp")
	stopBoth, stopOther := keepLoading(t, session, "deploy", "audit"), keepLoading(t, session, "audit")

	version("Second.").replace(t, g.work)
	g.git(t, "commit", "--all", "--message=Change")
	g.git(t, "push", g.bare, "HEAD:refs/heads/pilot")
	rewrite(t, policy, openPolicy+"channels: {pilot: {groups: [finance]}}\n")
	reach("the pilot group alone", func(count int) bool { return count == 0 })
	pull()
	harness.Contains(t, readFile(t, installed), "Second.")
	local := harness.Command{
		Args: []string{"--source", address, "--cache-dir", t.TempDir(), "--source-poll-interval", "100ms"}, Env: []string{"MCP_SOURCE_TOKEN=" + pilot},
	}
	agent, _ := harness.Client{}.Stdio(t, local)
	loadLocally := func() string {
		return harness.Text(harness.CallTool(t, agent, "load_skill", harness.Object{"skill": "deploy"}))
	}
	harness.Eventually(t, "the local server to have the pilot's version", func() bool { return strings.Contains(loadLocally(), "Second.") })

	rewrite(t, policy, openPolicy+"channels: {pilot: {groups: [finance], percent: 50}}\n")
	reach("about half", func(count int) bool { return count >= 3 && count <= 9 })

	g.git(t, "push", g.bare, "HEAD:refs/heads/main")
	reach("everyone", func(count int) bool { return count == len(staff) })
	rewrite(t, policy, openPolicy+"channels: {pilot: }\n")
	harness.Lacks(t, pull(), "updated   deploy")
	if calls, failures := stopBoth(); calls == 0 || len(failures) > 0 {
		t.Errorf("of %d calls during the release, these failed: %q", calls, failures)
	}

	checked, _ := harness.CallTool(t, session, "check_skill", harness.Object{"skill": "deploy"}).StructuredContent.(harness.Object)
	if checked["skillDigest"] == nil {
		t.Fatalf("check_skill gave no digest: %v", checked)
	}
	rewrite(t, policy, openPolicy+fmt.Sprintf("blocked: [{digests: [%q], reason: Bad release}]\n", checked["skillDigest"]))
	for _, replica := range replicas {
		waitToServe(t, replica, "deploy", "Bad release", harness.Bearer(staff[0])...)
	}
	harness.Contains(t, harness.Text(harness.CallTool(t, session, "load_skill", harness.Object{"skill": "deploy"})), "ERR_MCP_319", "Bad release")
	harness.Contains(t, pull(), "blocked   deploy")
	if _, err := os.Stat(filepath.Dir(installed)); !os.IsNotExist(err) {
		t.Errorf("the blocked skill is still on the laptop: %v", err)
	}
	harness.Contains(t, readFile(t, filepath.Join(laptop, "audit", "SKILL.md")), "Unchanged.")
	harness.Eventually(t, "the local server to drop the skill", func() bool { return strings.Contains(loadLocally(), "ERR_") })
	if calls, failures := stopOther(); calls == 0 || len(failures) > 0 {
		t.Errorf("of %d calls for another skill, these failed: %q", calls, failures)
	}
}

// The recipe is that of docs/releases.md.
func TestAChannelAtAnOldCommitHoldsOneSkillBack(t *testing.T) {
	t.Parallel()
	g := newGitServer(t, "--policy-file", harness.File(t, "policy.yaml", openPolicy+"channels:\n  held: {everyone: true}\n"))
	version := func(body string) files {
		return files{"team/deploy/SKILL.md": skillText("deploy", body), "team/audit/SKILL.md": skillText("audit", body)}
	}
	old := g.push(t, version("Old."))
	g.push(t, version("New."))
	g.Args[1] = g.location + "#main"
	g.Args = append(g.Args, "--channel", "held=team/deploy="+g.location+"#"+old+":team/deploy")
	server := g.HTTP(t)
	waitToServe(t, server, "team/audit", "New.")
	waitToServe(t, server, "team/deploy", "Old.")
	harness.Contains(t, harness.Text(harness.CallTool(t, server.Connect(t), "load_skill", harness.Object{"skill": "deploy"})), "Old.")
}

// The recipe is that of docs/releases.md.
func TestAHeldSkillIsHeldForThePilotToo(t *testing.T) {
	t.Parallel()
	for _, onMain := range []string{"Bad.", "Old."} {
		g := newGitServer(t, "--policy-file", harness.File(t, "policy.yaml", openPolicy+"channels:\n  pilot: {everyone: true}\n  held: {everyone: true}\n"))
		version := func(deploy, audit string) files {
			return files{"team/deploy/SKILL.md": skillText("deploy", deploy), "team/audit/SKILL.md": skillText("audit", audit)}
		}
		held := "team/deploy=" + g.location + "#" + g.push(t, version("Old.", "Old.")) + ":team/deploy"
		g.push(t, version("Bad.", "Pilot."))
		g.git(t, "push", g.bare, "HEAD:refs/heads/pilot")
		g.push(t, version(onMain, "Main."))
		g.Args[1] = g.location + "#main"
		g.Args = append(g.Args, "--channel", "held="+held, "--channel", "pilot="+held, "--channel", "pilot="+g.location+"#pilot")
		server := g.HTTP(t)
		harness.Eventually(t, "readiness", func() bool { return server.Get(t, "/readyz").Status == http.StatusOK })
		harness.Contains(t, read(t, server, "team/audit/SKILL.md"), "Pilot.")
		harness.Contains(t, harness.Text(harness.CallTool(t, server.Connect(t), "load_skill", harness.Object{"skill": "deploy"})), "Old.")
		harness.Lacks(t, server.Stderr(), "ERR_REGISTRY_500")
	}
}

func TestABlockHoldsOnStdioForASkillThatIsAlreadyInTheCache(t *testing.T) {
	t.Parallel()
	policy := harness.File(t, "policy.yaml", openPolicy)
	g := newGitServer(t, "--policy-file", policy)
	agent, _ := harness.Client{}.Stdio(t, g.Command)
	load := func() string {
		return harness.Text(harness.CallTool(t, agent, "load_skill", harness.Object{"skill": "deploy"}))
	}
	harness.Eventually(t, "the skill", func() bool { return strings.Contains(load(), "First.") })
	rewrite(t, policy, openPolicy+"blocked: [{skills: [deploy], reason: Bad release}]\n")
	harness.Eventually(t, "the block", func() bool { return strings.Contains(load(), "Bad release") })
	_, err := agent.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "skill://deploy/SKILL.md"})
	harness.Contains(t, fmt.Sprint(err), "Bad release")
}
