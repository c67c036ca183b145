//go:build e2e

package monitoring_test

import (
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/org/mcp-skills-server/internal/auth/oauthtest"
	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

const audience = "https://skills.example/mcp"

type replica struct {
	*harness.Server
	admin string
}

// startReplicas starts one replica for each command, behind the provider and as each other's peers.
func startReplicas(t *testing.T, provider *oauthtest.Provider, commands ...harness.Command) (replicas []replica) {
	t.Helper()
	var peers []string
	for range commands {
		peers = append(peers, harness.FreeAddress(t))
	}
	for i, command := range commands {
		command.Args = slices.Concat(command.Args, []string{
			"--admin-listen", "127.0.0.1:0", "--peer-listen", peers[i], "--peers", strings.Join(peers, ","),
			"--oauth-audience", audience, "--rate-limit", "0", "--tools", "both", "--audit-required=false", // or no event would be dropped
		})
		command.Env = slices.Concat(command.Env, provider.Env(), []string{"MCP_CLUSTER_KEY=" + strings.Repeat("cluster-key-", 4)})
		server := command.HTTP(t)
		server.WaitForProvider(t)
		replicas = append(replicas, replica{server, strings.TrimPrefix(server.Ready["adminUrl"], "http://")})
	}
	return replicas
}

// newLogin returns the header for a token that no replica has seen, so that each must ask the provider.
func newLogin(provider *oauthtest.Provider) []string {
	return harness.Bearer(provider.Opaque(oauthtest.Claims{"aud": audience}))
}

// handshake opens a session, and returns the headers of its requests.
func (r replica) handshake(t *testing.T, login []string) []string {
	t.Helper()
	response := r.Post(t, harness.Request(t, 1, "initialize", harness.InitializeParams("2025-03-26")), login...)
	session := slices.Concat(login, []string{"Mcp-Session-Id", response.Header.Get("Mcp-Session-Id")})
	r.Post(t, harness.Request(t, nil, "notifications/initialized", nil), session...)
	return session
}

// work sends one request of each class that follows a handshake, all at once.
func (r replica) work(t *testing.T, headers []string) {
	t.Helper()
	requests := []string{
		harness.Request(t, "list", "tools/list", nil), harness.Request(t, "ping", "ping", nil),
		harness.Request(t, "call", "tools/call", harness.Object{"name": "deploy"}),
	}
	for _, mode := range []string{"fast", "balanced", "deep"} {
		requests = append(requests, harness.Request(t, mode, "tools/call",
			harness.Object{"name": "search_skills", "arguments": harness.Object{"query": "deploy", "mode": mode}}))
	}
	var sent sync.WaitGroup
	for _, request := range requests {
		sent.Go(func() { r.Post(t, request, headers...) })
	}
	sent.Wait()
}

// crowd has several callers visit every replica at once.
func crowd(replicas []replica, visit func(replica)) {
	var callers sync.WaitGroup
	for range 4 {
		for _, r := range replicas {
			callers.Go(func() { visit(r) })
		}
	}
	callers.Wait()
}

// serveGit serves a repository with one skill, and answers 503 while down is set.
func serveGit(t *testing.T, down *atomic.Bool) (source string) {
	t.Helper()
	dir, git := harness.Skills(t, "from-git"), harness.Tool(t, "git")
	isolated := []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}
	for _, args := range []string{"init --initial-branch=main", "add .", "-c user.name=Test -c user.email=test@example.com commit --message=Publish"} {
		harness.Command{Path: git, Dir: dir, Args: strings.Fields(args), Env: isolated}.Output(t)
	}
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: append(isolated, "GIT_PROJECT_ROOT="+dir, "GIT_HTTP_EXPORT_ALL=1")}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			http.Error(w, "down for the test", http.StatusServiceUnavailable)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return "git+" + server.URL + "/.git#main"
}
