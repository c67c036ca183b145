package access

import (
	"net/http"
	"strconv"
	"testing"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

// oneRequest allows a caller one request, and the next long after any test has ended.
const oneRequest = "0.001"

func TestEachCallerHasARateLimit(t *testing.T) {
	t.Parallel()
	s := serveTeams(t, "--rate-limit", oneRequest)
	busy := s.token(t, "busy")
	harness.Equal(t, "the first request", s.status(t, busy), http.StatusOK)
	header := s.refuses(t, busy, http.StatusTooManyRequests).Header
	harness.Equal(t, "the remaining quota", header.Get("X-RateLimit-Remaining"), "0")
	if wait, _ := strconv.Atoi(header.Get("Retry-After")); wait < 500 || wait > 1000 {
		t.Errorf("Retry-After is %q for a limit of one request in 1,000 s", header.Get("Retry-After"))
	}
	harness.Equal(t, "the same subject's second token", s.status(t, s.token(t, "busy")), http.StatusTooManyRequests)
	harness.Equal(t, "the SSE transport", s.openSSE(t, busy).status, http.StatusTooManyRequests)
	harness.Equal(t, "another caller at the same address", s.status(t, s.token(t, "quiet")), http.StatusOK)
	harness.Equal(t, "the metric", s.Metrics(t, s.as(s.token(t, "root", "--admin"))...).Sum("mcp_skills_rate_limited_total"), 3)
}

func TestAllowedRequestsCarryTheQuota(t *testing.T) {
	t.Parallel()
	s := serveTeams(t, "--rate-limit", "50")
	header := s.load(t, s.token(t, "dev"), "style").Header
	for name, want := range map[string]string{"X-RateLimit-Limit": "50", "X-RateLimit-Remaining": "49", "X-RateLimit-Reset": "1", "Retry-After": ""} {
		harness.Equal(t, name, header.Get(name), want)
	}
}

func TestEachMessageOfABatchCounts(t *testing.T) {
	t.Parallel()
	s := serveTeams(t, "--rate-limit", oneRequest)
	batch := "[" + harness.Request(t, 1, "ping", nil) + "," + harness.Request(t, 2, "ping", nil) + "]"
	replies := s.Post(t, batch, s.as(s.token(t, "dev"))...).Messages(t)
	if len(replies) != 2 || replies[0].Error != nil || replies[1].Error == nil {
		t.Errorf("want a result and a refusal: %+v", replies)
	}
}

func TestForwardedForCountsOnlyFromTrustedProxies(t *testing.T) {
	t.Parallel()
	// These addresses are text in a header. Every connection is from and to loopback.
	const forwarded, first, second = "X-Forwarded-For", "198.51.100.1", "198.51.100.2"

	direct := newSite(t).start(t, nil, "--rate-limit", oneRequest)
	harness.Equal(t, "a first request", direct.load(t, "", "style", forwarded, first).Status, http.StatusOK)
	harness.Equal(t, "under another name", direct.status(t, "", forwarded, second), http.StatusTooManyRequests)
	harness.Contains(t, direct.WaitForField(t, "audit", "load"), `"address":"127.0.0.1"`)

	proxied := newSite(t).start(t, nil, "--rate-limit", oneRequest, "--trusted-proxy", "127.0.0.0/8")
	harness.Equal(t, "a first request", proxied.load(t, "", "style", forwarded, first).Status, http.StatusOK)
	harness.Equal(t, "behind an entry of the client's own", proxied.status(t, "", forwarded, second+", "+first), http.StatusTooManyRequests)
	harness.Equal(t, "another client", proxied.status(t, "", forwarded, second), http.StatusOK)
	harness.Contains(t, proxied.WaitForField(t, "audit", "load"), `"address":"`+first+`"`)
}
