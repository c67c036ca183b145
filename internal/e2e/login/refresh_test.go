package login

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/org/mcp-skills-server/internal/auth/oauthtest"
	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

func TestRefreshesAtOnceLogNobodyOut(t *testing.T) {
	t.Parallel()
	provider := oauthtest.OIDC(t)
	f := startFleet(t, provider)
	c := f.newClient()
	tokens := c.logIn()
	provider.SetDelay(50 * time.Millisecond)
	for round := range 3 {
		var answers [8]answer
		var running sync.WaitGroup
		for i := range answers {
			running.Go(func() { answers[i] = c.refresh(i%2, tokens.Refresh) })
		}
		running.Wait()
		for i, got := range answers {
			harness.Equal(t, "a refresh: "+got.Description, f.sees(i%2, got.Access), sharedOnly)
		}
		harness.Equal(t, "requests for tokens at the provider", provider.Requests("/token"), 2+round)
		if answers[round].Refresh == tokens.Refresh {
			t.Fatal("the refresh token did not change")
		}
		tokens = answers[round]
	}
	harness.Equal(t, "another client's refresh", f.newClient().refresh(0, tokens.Refresh).Error, "invalid_grant")
}

func TestEachRefreshAsksTheProviderAndARequestDoesNot(t *testing.T) {
	t.Parallel()
	for name, start := range mocks() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			provider := start(t)
			f := startFleet(t, provider)
			c := f.newClient()
			tokens := c.logIn()
			harness.Equal(t, "seconds", tokens.ExpiresIn, 600)

			provider.SetDown(true)
			harness.Equal(t, "a request in an outage", f.sees(0, tokens.Access), withPayments)
			got := c.refresh(0, tokens.Refresh)
			harness.Equal(t, "a refresh in an outage", fmt.Sprint(got.Status, got.Error), "503temporarily_unavailable")
			provider.SetDown(false)
			harness.Eventually(t, "a refresh after it", func() bool { got = c.refresh(1, tokens.Refresh); return got.Status != http.StatusServiceUnavailable })
			harness.Equal(t, "after the outage", f.sees(1, got.Access), withPayments)

			provider.RevokeLogins()
			harness.Equal(t, "a leaver's refresh", c.refresh(0, got.Refresh).Error, "invalid_grant")
			harness.Equal(t, "a leaver's request", f.sees(1, got.Access), "401")
			harness.Eventually(t, "the audit events", func() bool {
				return !slices.ContainsFunc([]string{`login","result":"ok`, `token","result":"ok`, `refresh","result":"ok`, `refresh","result":"unavailable`, `refresh","result":"refused`}, func(event string) bool {
					return !regexp.MustCompile(`"audit":"` + event + `".*"email":"ann@pay.example".*"subject":"1042".*"client":"Test agent"`).MatchString(f.logs())
				})
			})
			harness.Equal(t, "logins counted", f.replicas[0].Metrics(t, "Authorization", "Bearer "+metricsToken).Sum("mcp_skills_grants_total", "step", "login", "result", "ok"), 1)
		})
	}
}

func TestAnOutageAfterTheProviderHasRotatedItsTokenLosesNothing(t *testing.T) {
	t.Parallel()
	provider := oauthtest.OIDC(t)
	provider.OpaqueOnly = true
	c := startFleet(t, provider).newClient()
	tokens := c.logIn()
	provider.SetPathDown("/userinfo")
	harness.Equal(t, "in the outage", c.refresh(0, tokens.Refresh).Error, "temporarily_unavailable")
	provider.SetPathDown("")
	harness.Equal(t, "after it", c.sees(0, c.refresh(1, tokens.Refresh).Access), sharedOnly)
}

func TestAChangedGroupTakesEffectAtTheNextRefresh(t *testing.T) {
	t.Parallel()
	provider := oauthtest.OIDC(t)
	provider.OpaqueOnly = true
	provider.SetUser(claims{"groups": []string{"payments"}})
	c := startFleet(t, provider).newClient()
	tokens := c.logIn()
	harness.Equal(t, "with opaque tokens and no introspection", c.sees(0, tokens.Access), withPayments)
	provider.SetUser(claims{})
	harness.Equal(t, "after leaving the group", c.sees(0, c.refresh(0, tokens.Refresh).Access), sharedOnly)
}

func TestRevocationReachesEveryReplicaAndOneThatStartsLater(t *testing.T) {
	t.Parallel()
	c := startFleet(t, oauthtest.OIDC(t)).newClient()
	byRefresh, byAccess, kept := c.logIn(), c.logIn(), c.logIn()
	for _, token := range []string{byRefresh.Refresh, byAccess.Access, "nonsense"} {
		harness.Equal(t, "a revocation", c.post(0, "/oauth/revoke", "token", token, "client_id", c.id).Status, http.StatusOK)
	}
	c.replicas[0].Kill()
	c.start(0)
	for i, ended := range []answer{byRefresh, byAccess} {
		harness.Equal(t, "a revoked login", c.sees(i, ended.Access)+c.refresh(i, ended.Refresh).Error, "401invalid_grant")
	}
	harness.Equal(t, "another login", c.sees(0, kept.Access), sharedOnly)
}

func TestRestartsAndAKeyRotationLogNobodyOut(t *testing.T) {
	t.Parallel()
	const secondKey = "the second cluster key, which is long enough"
	c := startFleet(t, oauthtest.OIDC(t)).newClient()
	tokens := c.logIn()
	unused := c.logIn()
	for _, keys := range []string{firstKey, secondKey + "\n" + firstKey, secondKey} {
		c.key = keys
		c.restartAll()
		harness.Equal(t, "the access token", c.sees(0, tokens.Access), sharedOnly)
		tokens = c.refresh(1, tokens.Refresh)
		harness.Equal(t, "the refreshed one", c.sees(0, tokens.Access), sharedOnly)
	}
	harness.Equal(t, "a client from before the old key was removed", c.refresh(0, unused.Refresh).Error, "invalid_client")

	harness.Contains(t, harness.Command{Env: c.env, Args: c.args}.HTTP(t).Stderr(), "A restart will log everyone out")
}
