package access

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/org/mcp-skills-server/internal/auth/oauthtest"
	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

const clusterKey = "MCP_CLUSTER_KEY=a cluster key that is long enough for the tests"

var linkInText = regexp.MustCompile(`(/link/[^?]+)\?key=([\w-]+)`)

func scriptedSite(t *testing.T) *site {
	t.Helper()
	s := newSite(t)
	harness.Files{"payments/refund/scripts/run.sh": "echo refunded\n", "shared/style/scripts/run.sh": "echo styled\n"}.WriteTo(t, s.skills)
	return s
}

func (s *site) startWithTokens(t *testing.T, env []string, args ...string) *site {
	t.Helper()
	return s.start(t, append(env, clusterKey), append([]string{"--tokens-file", s.tokens, "--policy-file", s.policy}, args...)...)
}

// link returns the path and query of the one link in a reply.
func (s *site) link(t *testing.T, reply harness.Response) string {
	t.Helper()
	found := linkInText.FindAllStringSubmatch(reply.Body, -1)
	if len(found) != 1 {
		t.Fatalf("%d links in %s", len(found), reply.Body)
	}
	s.secrets = append(s.secrets, found[0][2])
	return found[0][0]
}

func (s *site) waitForStatus(t *testing.T, link string, status int) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint("status ", status), func() bool { return s.Get(t, link).Status == status })
}

func TestEachCallerGetsALinkOfTheirOwnThatAnyReplicaServes(t *testing.T) {
	t.Parallel()
	collector := harness.StartCollector(t)
	first := scriptedSite(t)
	ann, bob := first.token(t, "ann", "--group", "payments"), first.token(t, "bob", "--group", "payments")
	second := *first
	first.startWithTokens(t, nil, "--public-url", publicURL)
	second.startWithTokens(t, collector.Env(), "--public-url", publicURL)

	links := []string{first.link(t, first.load(t, ann, "refund")), first.link(t, first.load(t, bob, "refund"))}
	harness.Equal(t, "cached replies", first.Metrics(t, first.as(first.token(t, "ops", "--admin"))...).Sum("mcp_server_reply_cache_total", "result", "hit"), 1)
	second.secrets = first.secrets
	for _, link := range links {
		harness.Equal(t, "a download", second.Get(t, link).Status, http.StatusOK)
	}
	for _, bad := range []string{strings.Replace(links[0], "payments/refund", "shared/style", 1), links[0][:len(links[0])-4], "/link/payments/refund.tar.gz"} {
		harness.Equal(t, bad, second.Get(t, bad).Status, http.StatusForbidden)
	}
	_, key, _ := strings.Cut(links[0], "=")
	harness.Equal(t, "the key as a token", first.status(t, key), http.StatusUnauthorized)

	second.Stop(t)
	var audited []string
	for line := range strings.Lines(second.Stderr()) {
		if strings.Contains(line, `"audit":`) && strings.Contains(line, "refund.tar.gz") && strings.Contains(line, `"skill_digest"`) {
			audited = append(audited, line)
		}
	}
	harness.InOrder(t, strings.Join(audited, ""), `"subject":"ann"`, `"subject":"bob"`)
	spans := fmt.Sprint(collector.Spans())
	harness.Contains(t, spans, "/link/payments/refund")
	harness.Lacks(t, spans, second.secrets...)
}

func TestEveryWayOfLoadingEndsWithALinkAndKeepsToThePage(t *testing.T) {
	t.Parallel()
	s := scriptedSite(t)
	harness.Files{"shared/style/SKILL.md": harness.Skill("style", "House style.", strings.Repeat("A line of the guide.\n", 80))}.WriteTo(t, s.skills)
	token := s.token(t, "ann", "--group", "payments")
	s.startWithTokens(t, nil, "--page-size", "2KB")
	for range 2 { // The second round is cached.
		for _, reply := range []harness.Response{
			s.ask(t, token, "prompts/get", object{"name": "refund"}),
			s.ask(t, token, "call_tool", object{"name": "refund"}),
			s.ask(t, token, "tools/call", object{"name": "load_skill", "arguments": object{"skill": "refund"}}),
			s.ask(t, token, "tools/call", object{"name": "search_and_load", "arguments": object{"query": "refund"}}),
		} {
			harness.Equal(t, "a download", s.Get(t, s.link(t, reply)).Status, http.StatusOK)
		}
	}
	session, arguments := s.Connect(t, s.as(token)...), object{"skill": "style"}
	for {
		page := harness.Text(harness.CallTool(t, session, "load_skill", arguments))
		next := regexp.MustCompile(`cursor "(.+)"\.\]`).FindStringSubmatch(page)
		if len(page) > 2000 || linkInText.MatchString(page) != (next == nil) {
			t.Fatalf("a page of %d bytes:\n%s", len(page), page)
		}
		if next == nil {
			break
		}
		arguments["cursor"] = next[1]
	}
}

func TestALinkDiesWithTheAccessOrTheContent(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		end    func(*testing.T, *site)
		status int
	}{
		"revoked token": {func(t *testing.T, s *site) { s.revoke(t, "ann") }, http.StatusUnauthorized},
		"changed rule": {func(t *testing.T, s *site) {
			replace(t, s.policy, strings.Replace(teamPolicy, "[payments]", "[finance]", 1))
		}, http.StatusNotFound},
		"blocked skill": {func(t *testing.T, s *site) {
			replace(t, s.policy, teamPolicy+"blocked: [{skills: [payments/refund], reason: Bad}]\n")
		}, http.StatusForbidden},
		"blocked caller": {func(t *testing.T, s *site) { replace(t, s.policy, teamPolicy+"blocked: [{subjects: [ann]}]\n") }, http.StatusForbidden},
		"changed script": {func(t *testing.T, s *site) { replace(t, s.skills+"/payments/refund/scripts/run.sh", "echo other\n") }, http.StatusGone},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := scriptedSite(t)
			token := s.token(t, "ann", "--group", "payments")
			s.startWithTokens(t, nil)
			link := s.link(t, s.load(t, token, "refund"))
			harness.Equal(t, "before", s.Get(t, link).Status, http.StatusOK)
			c.end(t, s)
			var status int
			harness.Eventually(t, "a refusal", func() bool { status = s.Get(t, link).Status; return status != http.StatusOK })
			harness.Equal(t, "after", status, c.status)
		})
	}
}

func TestALinkExpires(t *testing.T) {
	t.Parallel()
	s := scriptedSite(t).startWithTokens(t, nil)
	withShortLife(t, func(lifetime time.Duration) bool {
		reply := s.load(t, s.token(t, "ann", "--expires", time.Now().Add(lifetime).UTC().Format(time.RFC3339)), "style")
		if reply.Status != http.StatusOK {
			return false
		}
		link := s.link(t, reply)
		s.waitForStatus(t, link, http.StatusForbidden)
		harness.Contains(t, s.Get(t, link).Body, "has expired", "Load the skill again")
		return true
	})
}

func TestALinkIsShortAndDiesWhenAnUnnamedGroupIsBlocked(t *testing.T) {
	t.Parallel()
	provider, s := oauthtest.OIDC(t), scriptedSite(t)
	s.start(t, provider.Env(), "--oauth-mode", "direct", "--policy-file", s.policy, "--public-url", publicURL, "--admin-listen", "127.0.0.1:0").WaitForProvider(t)
	groups := []string{"payments"}
	for i := range 200 {
		groups = append(groups, fmt.Sprint("group-", i))
	}
	link := s.link(t, s.load(t, provider.JWT(claims{"aud": resource, "groups": groups}), "refund"))
	if len(link) > 300 {
		t.Errorf("a model must copy %d characters", len(link))
	}
	harness.Equal(t, "before", s.Get(t, link).Status, http.StatusOK)
	replace(t, s.policy, teamPolicy+"blocked: [{groups: [group-7]}]\n")
	s.waitForStatus(t, link, http.StatusUnauthorized)
}
