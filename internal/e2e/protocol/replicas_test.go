//go:build unix

package protocol_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

func startReplica(t *testing.T, dir string, args ...string) *harness.Server {
	t.Helper()
	return harness.Command{
		Args: append([]string{"--skills-dir", dir, "--peer-listen", "127.0.0.1:0"}, args...),
		Env:  []string{"MCP_CLUSTER_KEY=" + strings.Repeat("k", 32)},
	}.HTTP(t)
}

// viaOther shakes hands with owner, and sends everything after that to other.
func viaOther(t *testing.T, r route, owner, other *harness.Server, headers ...string) *wire {
	t.Helper()
	w := r.dial(t, owner, headers...)
	w.capabilities = object{"elicitation": object{}}
	w.shake().server = other
	return w
}

func TestASessionWorksWholeThroughAnotherReplica(t *testing.T) {
	t.Parallel()
	eachRoute(t, []route{{overSession, legacy}, {overSSE, legacy}}, func(t *testing.T, r route) {
		dir := skills(t)
		owner, other := startReplica(t, dir), startReplica(t, dir)
		w := viaOther(t, r, owner, other)
		for _, feature := range []string{"Elicitation", "Log notifications", "List changes and resource updates"} {
			if !probes()[feature](w, dir) {
				t.Errorf("%s does not work", feature)
			}
		}
		w.call("tools/call", object{"name": "absent"}).WantError(t, -32602, "ERR_MCP_300")
		id := w.ask("tools/call", loadDeploy())
		w.expect("elicitation/create")
		w.notify("notifications/cancelled", object{"requestId": id})
		w.expect("notifications/cancelled")

		awaitMetric(t, other, 4, samples, "mcp_method_name", "tools/call")
		awaitMetric(t, other, 1, samples, "mcp_method_name", "tools/call", "error_type", "-32602")
		awaitMetric(t, owner, 0, samples, "mcp_method_name", "tools/call")
		awaitMetric(t, owner, 2, "mcp_skills_invocations_total")
		if m := other.Metrics(t); m.Sum(forwards) == 0 || m.Sum(fallbacks) != 0 {
			t.Errorf("%v forwards and %v fallbacks", m.Sum(forwards), m.Sum(fallbacks))
		}
	})
}

func TestASessionIsItsCallersOnEveryReplicaUntilDeleted(t *testing.T) {
	t.Parallel()
	dir, tokens := skills(t), t.TempDir()+"/tokens.yaml"
	bearer := func(subject string) []string {
		token := harness.Command{Args: []string{"token", "create", "--subject", subject, "--tokens-file", tokens}}.Output(t)
		return []string{"Authorization", "Bearer " + strings.TrimSpace(token)}
	}
	builder, deployer := bearer("builder"), bearer("deployer")
	owner, other := startReplica(t, dir, "--tokens-file", tokens), startReplica(t, dir, "--tokens-file", tokens)
	w := viaOther(t, route{overSession, legacy}, owner, other, builder...)
	sse := viaOther(t, route{overSSE, legacy}, owner, other, builder...)
	ping := w.encode(1, "ping", nil)

	for _, replica := range []*harness.Server{owner, other} {
		w.server, sse.server = replica, replica
		wantStatus(t, w.do(http.MethodPost, "/mcp", ping).status, http.StatusOK)
		wantStatus(t, w.do(http.MethodPost, "/mcp", ping, deployer...).status, http.StatusNotFound)
		wantStatus(t, w.do(http.MethodDelete, "/mcp", "", deployer...).status, http.StatusNotFound)
		wantStatus(t, sse.do(http.MethodPost, sse.endpoint, ping, deployer...).status, http.StatusNotFound)
	}
	wantStatus(t, w.do(http.MethodDelete, "/mcp", "").status, http.StatusNoContent)
	for _, w.server = range []*harness.Server{owner, other} {
		wantStatus(t, w.send(ping).status, http.StatusNotFound)
	}
}

func TestLosingTheOwnerLosesNoCaller(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			dir := skills(t)
			owner, other := startReplica(t, dir), startReplica(t, dir)
			w := viaOther(t, route{overSession, legacy}, owner, other)
			stream := w.stream("/mcp")
			pending := w.ask("tools/call", loadDeploy())
			w.expect("elicitation/create")

			owner.Signal(t, signal)
			defer owner.Kill()
			harness.Contains(t, w.reply(pending).Raw, "web/deploy", "payments/deploy")
			w.expect("notifications/cancelled")
			w.expectListChanges()
			harness.Contains(t, w.call("tools/call", object{"name": "review"}).Raw, "Review a change.")
			w.call("logging/setLevel", object{"level": "info"}).WantError(t, -32600, "ERR_MCP_312")
			addSkill(t, dir, "fresh")
			w.expectListChanges()
			if stream.hasEnded() || other.Metrics(t).Sum(fallbacks, "reason", "owner_gone") < 3 {
				t.Errorf("stream ended: %t; fallbacks: %v", stream.hasEnded(), other.Metrics(t).Select(fallbacks))
			}
		})
	}
}

func TestShutdownDoesNotWaitForAQuestionThatTheOwnerAsked(t *testing.T) {
	t.Parallel()
	dir := skills(t)
	owner, other := startReplica(t, dir), startReplica(t, dir)
	w := viaOther(t, route{overSession, legacy}, owner, other)
	pending := w.ask("tools/call", loadDeploy())
	pendingRequest := w.expect("elicitation/create")

	other.Stop(t)
	harness.Lacks(t, other.Stderr(), "cut off", "does not answer")
	harness.Contains(t, w.reply(pending).Raw, "web/deploy", "payments/deploy")
	harness.Contains(t, string(w.expect("notifications/cancelled").Params), `"requestId":`+string(pendingRequest.ID))
}

func TestASessionIsServedWithoutItsStateWhereTheOwnerIsOutOfReach(t *testing.T) {
	t.Parallel()
	dir, peerPort := skills(t), harness.FreeAddress(t)
	owner := startReplica(t, dir, "--peer-listen", peerPort)
	w := route{overSession, legacy}.dial(t, owner).shake()
	owner.Kill()
	owner.Wait(t)
	for reason, replica := range map[string]*harness.Server{
		"owner_gone":   startReplica(t, dir, "--peer-listen", peerPort),
		"no_peer_port": startReplica(t, dir, "--peer-listen", ""),
		"unknown_key":  harness.StartHTTP(t, "--skills-dir", dir),
	} {
		w.server = replica
		harness.Contains(t, w.call("tools/call", object{"name": "review"}).Raw, "Review a change.")
		awaitMetric(t, replica, 1, fallbacks, "reason", reason)
	}

	w.server = startReplica(t, dir) // It finds another process at the owner's address.
	w.call("ping", nil).Decode(t, &object{})
	awaitMetric(t, w.server, 1, fallbacks, "reason", "owner_gone")
}

func TestTheGoClientKeepsHearingOfChangesWhenItsReplicaLeaves(t *testing.T) {
	t.Parallel()
	dir := skills(t)
	first, second := startReplica(t, dir), startReplica(t, dir)
	var target atomic.Pointer[harness.Server]
	target.Store(first)
	balancer := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		backend, _ := url.Parse(target.Load().Base)
		r.SetURL(backend)
	}})
	t.Cleanup(balancer.Close)

	var received atomic.Int32
	harness.Client{Options: &mcp.ClientOptions{
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { received.Add(1) },
	}}.Connect(t, &mcp.StreamableClientTransport{Endpoint: balancer.URL + "/mcp"})
	awaitMetric(t, first, 1, openStreams)

	target.Store(second)
	first.Stop(t)
	harness.Eventually(t, "the resumed stream's announcement", func() bool { return received.Load() == 1 })
	addSkill(t, dir, "fresh")
	harness.Eventually(t, "the change", func() bool { return received.Load() == 2 })
}
