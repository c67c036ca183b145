package access

import (
	"net/http"
	"testing"

	"github.com/org/mcp-skills-server/internal/auth/oauthtest"
	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

const metricsToken = "a-token-for-metrics-alone"

func TestAdminPortNamesOnlyWhatEveryCallerMaySee(t *testing.T) {
	t.Parallel()
	s, address := newSite(t), harness.FreeAddress(t)
	s.start(t, []string{"MCP_METRICS_TOKEN=" + metricsToken}, "--tokens-file", s.tokens, "--policy-file", s.policy, "--admin-listen", address)
	scrape := func(token string) harness.Response {
		return harness.Get(t, "http://"+address+"/metrics", s.as(token)...)
	}
	admin := s.token(t, "root", "--admin")
	s.load(t, admin, "salaries")
	s.load(t, admin, "style")
	const loads = "mcp_skills_invocations_total"
	harness.Eventually(t, "both loads in the total", func() bool { return scrape("").Metrics(t).Sum(loads) == 2 })

	public := scrape("")
	harness.Contains(t, public.Body, `skill="shared/style"`, `mcp_skills_source_stale{source="source-1"} 0`)
	harness.Lacks(t, public.Body, "salaries", "refund", s.skills)
	harness.Equal(t, "hidden loads", public.Metrics(t).Sum(loads, "skill", "_other"), 1)
	for _, token := range []string{metricsToken, admin} {
		full := scrape(token)
		harness.Contains(t, full.Body, `skill="hr/salaries"`, s.skills)
		harness.Equal(t, "all loads", full.Metrics(t).Sum(loads), 2)
	}
	harness.Equal(t, "a wrong token", scrape(metricsToken+"x").Status, http.StatusUnauthorized)
	harness.Equal(t, "another caller's token", scrape(s.token(t, "dev")).Status, http.StatusForbidden)

	s.refuses(t, metricsToken, http.StatusUnauthorized)
	for _, path := range []string{"/", "/status", "/.well-known/agent-skills/index.json"} {
		harness.Equal(t, "the metrics token at "+path, s.Get(t, path, s.as(metricsToken)...).Status, http.StatusUnauthorized)
	}

	replace(t, s.policy, "version: 1\n")
	harness.Eventually(t, "the new policy", func() bool { return len(scrape("").Metrics(t).Select(loads)) == 1 })
}

func TestMetricsTokenOnTheMainPort(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.start(t, []string{"MCP_METRICS_TOKEN=" + metricsToken}, "--tokens-file", s.tokens, "--policy-file", s.policy)
	harness.Contains(t, s.Get(t, "/metrics", s.as(metricsToken)...).Body, `skill="hr/salaries"`)
}

func TestEveryoneIsNotEveryCallerWhereAnyoneCanSignUp(t *testing.T) {
	t.Parallel()
	address := harness.FreeAddress(t)
	serveWith(t, oauthtest.Google(t).Env(), teamPolicy+`  - {skills: ["payments/**"], anyAccount: true}`, "--admin-listen", address)
	body := harness.Get(t, "http://"+address+"/metrics").Body
	harness.Contains(t, body, `skill="payments/refund"`)
	harness.Lacks(t, body, "shared/style", "salaries")
}
