//go:build e2e

package sources_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

func load(t *testing.T, client *harness.Stdio, name string) string {
	t.Helper()
	return client.Call(t, "tools/call", harness.Object{"name": "load_skill", "arguments": harness.Object{"skill": name}}).Raw
}

func startSession(t *testing.T, command harness.Command) *harness.Stdio {
	t.Helper()
	client := command.Stdio(t)
	client.Initialize(t, "2025-11-25")
	return client
}

func refreshNow(t *testing.T, server *harness.Server) string {
	t.Helper()
	return server.Call(t, "tools/call", harness.Object{"name": "refresh_skills"}).Raw
}

func TestAColdCacheWaitsForTheFirstFetchOrSaysWhyNot(t *testing.T) {
	t.Parallel()
	for mode, want := range map[fault]string{healthy: "First.", down: "is not loaded yet: ", hangsMidFetch: "its first fetch is still running"} {
		g := newGitServer(t)
		g.set(mode)
		client := startSession(t, g.Command)
		client.Send(t, harness.Request(t, 1, "tools/list", nil))
		client.Send(t, harness.Request(t, 2, "ping", nil))
		if mode == hangsMidFetch && string(client.Receive(t).ID) != "2" {
			t.Error("a waiting request held up the next")
		}
		harness.Contains(t, load(t, client, "deploy"), want)
		list := client.ReceiveMatch(t, "the list", func(m harness.Message) bool { return string(m.ID) == "1" })
		if mode == healthy {
			want = `"deploy"`
		}
		harness.Contains(t, list.Raw, want)
	}
}

func TestARestartDoesNotServeWhatWasDeleted(t *testing.T) {
	t.Parallel()
	g := newGitServer(t)
	client := startSession(t, g.Command)
	harness.Eventually(t, "the skill to be cached", func() bool { return strings.Contains(load(t, client, "deploy"), "First.") })
	client.Stop(t)
	g.push(t, files{"skills/audit/SKILL.md": skillText("audit", "New.")})
	client = startSession(t, g.Command)
	harness.Lacks(t, load(t, client, "deploy"), "First.")
	harness.Contains(t, load(t, client, "audit"), "New.")
}

func TestPathsGivenToASessionLastWithBoundedDisk(t *testing.T) {
	t.Parallel()
	g := newGitServer(t)
	client := startSession(t, g.Command)
	var scripts []string
	for i := range 8 {
		g.push(t, files{"skills/deploy/SKILL.md": skillText("deploy", "Run it."), "skills/deploy/run.sh": fmt.Sprint("#!/bin/sh\necho ", i)})
		client.Call(t, "tools/call", harness.Object{"name": "refresh_skills"})
		folder := regexp.MustCompile(`Skill folder: ([^\\]+)`).FindStringSubmatch(load(t, client, "deploy"))
		scripts = append(scripts, filepath.Join(folder[1], "run.sh"))
	}
	g.push(t, files{"skills/audit/SKILL.md": skillText("audit", "New.")})
	harness.Eventually(t, "only the served revision and three more to be kept", func() bool {
		client.Call(t, "tools/call", harness.Object{"name": "refresh_skills"})
		entries, _ := filepath.Glob(filepath.Join(g.cacheDir, "v1", "*", "*"))
		return len(entries) == 4
	})
	for i, script := range scripts {
		if got := strings.TrimSpace(harness.Command{Path: script}.Output(t)); got != fmt.Sprint(i) {
			t.Errorf("the script of revision %d says %q", i, got)
		}
	}
}

func TestARevisionWithNoSkillIsRefused(t *testing.T) {
	t.Parallel()
	g := newGitServer(t)
	server := g.HTTP(t)
	waitToServe(t, server, "deploy", "First.")
	g.push(t, files{"skills/README.md": "Moved."})
	for range 2 {
		harness.Contains(t, refreshNow(t, server), "ERR_DISCOVERY_203")
	}
	harness.Contains(t, read(t, server, "deploy/SKILL.md"), "First.")
	if downloads := g.downloads.Load(); downloads != 2 {
		t.Errorf("two commits took %d downloads", downloads)
	}
	server.Stop(t)
	harness.Contains(t, read(t, g.HTTP(t), "deploy/SKILL.md"), "First.")
}

// proxyTo stands before a remote, and lets a test see or hold each request.
func proxyTo(t *testing.T, f *front, before func(*http.Request)) *httptest.Server {
	t.Helper()
	target, err := url.Parse(f.URL)
	harness.Must(t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.Transport = f.Client().Transport
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		before(r)
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	return proxy
}

func TestAReplicaThatIsBehindNeverGivesTheOldVersion(t *testing.T) {
	t.Parallel()
	g := newGitServer(t)
	publish := func(body string) {
		g.push(t, files{"skills/deploy/SKILL.md": skillText("deploy", body), "skills/audit/SKILL.md": skillText("audit", "Same.")})
	}
	publish("First.")
	// Both know the remote by one address, and tell themselves apart by their user names.
	downloads := make(chan struct{}, 1)
	downloads <- struct{}{}
	proxy := proxyTo(t, g.front, func(r *http.Request) {
		if user, _, _ := r.BasicAuth(); user == "slow" && r.Method == http.MethodPost {
			select {
			case <-downloads:
			case <-t.Context().Done():
			}
		}
	})
	g.Args[1] = strings.Replace(g.Args[1], g.URL, proxy.URL, 1)
	peers := []string{harness.FreeAddress(t), harness.FreeAddress(t)}
	start := func(i int, user, poll string) *harness.Server {
		server := harness.Command{
			Args: slices.Concat(g.Args, []string{"--peer-listen", peers[i], "--peers", strings.Join(peers, ","), "--cache-dir", t.TempDir(), "--source-poll-interval", poll}),
			Env:  slices.Concat(g.Env, []string{"MCP_SOURCE_1_USERNAME=" + user, "MCP_CLUSTER_KEY=" + strings.Repeat("cluster-key-", 4)}),
		}.HTTP(t)
		waitToServe(t, server, "deploy", "First.")
		return server
	}
	polling, slow := start(0, "quick", "100ms"), start(1, "slow", "0")

	publish("Second.")
	waitToServe(t, polling, "deploy", "Second.")
	harness.Contains(t, read(t, slow, "audit/SKILL.md"), "Same.")
	harness.Contains(t, read(t, slow, "deploy/SKILL.md"), "ERR_DISCOVERY_202", "Retry")
	if status := slow.Get(t, "/.well-known/agent-skills/index.json").Status; status != http.StatusServiceUnavailable {
		t.Errorf("the index of a replica that is behind gave HTTP %d", status)
	}
	close(downloads)
	harness.Contains(t, read(t, slow, "deploy/SKILL.md"), "Second.")
}

func TestPullFollowsARollbackButNotAReplicaThatIsBehind(t *testing.T) {
	t.Parallel()
	g := newGitServer(t)
	behind := g.HTTP(t)
	waitToServe(t, behind, "deploy", "First.")
	g.publish(t, "Second.")
	ahead := harness.Command{Args: slices.Concat(g.Args, []string{"--cache-dir", t.TempDir()}), Env: g.Env}.HTTP(t)

	var chosen atomic.Pointer[url.URL]
	balancer := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(chosen.Load()) }})
	defer balancer.Close()
	dir := t.TempDir()
	pullFrom := func(server *harness.Server) string {
		target, err := url.Parse(strings.TrimSuffix(server.URL, "/mcp"))
		harness.Must(t, err)
		chosen.Store(target)
		harness.Command{Args: []string{"pull", balancer.URL, "--to", dir}}.Output(t)
		return readFile(t, filepath.Join(dir, "deploy", "SKILL.md"))
	}
	harness.Contains(t, pullFrom(ahead), "Second.")
	harness.Contains(t, pullFrom(behind), "Second.")
	g.publish(t, "First.")
	refreshNow(t, behind)
	harness.Contains(t, pullFrom(behind), "First.")
	harness.Contains(t, pullFrom(ahead), "First.")
}
