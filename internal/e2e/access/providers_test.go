package access

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/org/mcp-skills-server/internal/auth/oauthtest"
	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

const metadataPath = "/.well-known/oauth-protected-resource"

type resourceMetadata struct {
	Resource string   `json:"resource"`
	Servers  []string `json:"authorization_servers"`
	Scopes   []string `json:"scopes_supported"`
}

func (s *site) metadata(t *testing.T, endpoint string) (found resourceMetadata) {
	t.Helper()
	harness.Must(t, json.Unmarshal([]byte(s.Get(t, metadataPath+endpoint).Body), &found))
	return found
}

func TestChallengesLeadToTheProvider(t *testing.T) {
	t.Parallel()
	provider := oauthtest.OIDC(t)
	s := serveWith(t, provider.Env(), teamPolicy, "--oauth-scope", "skills:read offline_access", "--oauth-required-scope", "skills:read")
	pointer := func(endpoint string) string {
		return `resource_metadata="` + publicURL + metadataPath + endpoint + `", scope="skills:read"`
	}
	harness.Equal(t, "the challenge of /mcp", s.load(t, "", "style").Header.Get("WWW-Authenticate"), "Bearer "+pointer("/mcp"))
	harness.Equal(t, "the challenge of /sse", s.Get(t, "/sse").Header.Get("WWW-Authenticate"), "Bearer "+pointer("/sse"))
	for endpoint, want := range map[string]string{"": resource, "/mcp": resource, "/sse": publicURL + "/sse"} {
		found := s.metadata(t, endpoint)
		harness.Equal(t, "the resource", found.Resource, want)
		harness.Equal(t, "the provider", strings.Join(found.Servers, " "), provider.URL)
		harness.Equal(t, "the scopes", strings.Join(found.Scopes, " "), "skills:read")
		harness.Equal(t, "a token for "+want, s.sees(t, provider.JWT(claims{"aud": want, "scope": "skills:read"})), sharedOnly)
	}
	s.refuses(t, provider.JWT(claims{"aud": resource}), http.StatusForbidden, `error="insufficient_scope"`, pointer("/mcp"), "ERR_OAUTH_105")
	s.refuses(t, provider.JWT(claims{"aud": "account", "scope": "skills:read"}), http.StatusUnauthorized,
		`error="invalid_token"`, pointer("/mcp"), "ERR_OAUTH_104", "audience", "account")
	harness.Contains(t, harness.LineWith(t, s.FinalLog(t), "not issued for this server"), `"audit":"denial"`, "account")
}

func TestFloodOfBadTokensDoesNotReachTheProvider(t *testing.T) {
	t.Parallel()
	const flood = 400
	provider, stranger := oauthtest.OIDC(t), oauthtest.OIDC(t)
	s := serveWith(t, provider.Env(), teamPolicy, "--oauth-cache-ttl", "1ms", "--log-level", "INFO")
	regular := provider.Opaque(claims{"aud": resource})
	harness.Equal(t, "before the flood", s.sees(t, regular), sharedOnly)
	for range flood {
		for _, bad := range []string{rand.Text(), stranger.JWT(claims{"aud": resource, "iss": provider.URL})} {
			if status := s.status(t, bad); status != http.StatusUnauthorized && status != http.StatusTooManyRequests {
				t.Fatalf("a bad token got %d", status)
			}
		}
	}
	for _, path := range []string{"/introspect", "/jwks"} {
		if asked := provider.Requests(path); asked > flood*3/4 {
			t.Errorf("%d bad tokens made %d requests for %s", flood, asked, path)
		}
	}
	harness.Equal(t, "after the flood", s.sees(t, regular), sharedOnly)
}

func TestGoogle(t *testing.T) {
	t.Parallel()
	google := oauthtest.Google(t)
	harness.Contains(t, newSite(t).failsToStart(t, google.Env()), "ERR_OAUTH_108", "--policy-file")
	s := serveWith(t, google.Env(), teamPolicy+`  - {skills: ["payments/**"], domains: [example.com]}`)
	account := func(email string, verified bool) string {
		return google.Opaque(claims{"sub": "1" + email, "email": email, "email_verified": verified, "hd": "example.com"})
	}
	harness.Equal(t, "the scopes", strings.Join(s.metadata(t, "/mcp").Scopes, " "), "openid email")
	harness.Equal(t, "an employee", s.sees(t, account("dev@example.com", true)), withPayments)
	harness.Equal(t, "a personal account with a company address", s.sees(t, google.Opaque(claims{"email": "left@example.com", "email_verified": true})), "")
	harness.Equal(t, "an unverified address", s.sees(t, account("dev@example.com", false)), "")
	harness.Equal(t, "a stranger, despite everyone: true", s.sees(t, account("someone@example.net", true)), "")
	s.refuses(t, google.Opaque(claims{"aud": "another-app"}), http.StatusUnauthorized, "audience", "another-app")
	s.refuses(t, google.JWT(nil), http.StatusUnauthorized, "not an access token")

	revoked := account("dev@example.com", true)
	google.Revoke(revoked)
	s.refuses(t, revoked, http.StatusUnauthorized, "does not accept")
	google.SetDown(true)
	s.cannotCheck(t, account("new@example.com", true))
}

func TestGitHub(t *testing.T) {
	t.Parallel()
	github := oauthtest.GitHub(t)
	harness.Contains(t, newSite(t).failsToStart(t, github.Env()), "ERR_OAUTH_108", "--policy-file")
	s := serveWith(t, github.Env(), teamPolicy+`  - {skills: ["payments/**"], groups: ["github:Acme/payments"], subjects: ["github:octocat"]}`)
	harness.Equal(t, "the provider", strings.Join(s.metadata(t, "/mcp").Servers, " "), github.URL)
	harness.Equal(t, "a team's member", s.sees(t, github.Opaque(claims{"teams": []string{"acme/payments"}})), withPayments)
	harness.Equal(t, "a named login", s.sees(t, github.Opaque(claims{"id": 2, "login": "Octocat"})), withPayments)
	harness.Equal(t, "a stranger who took the policy's names", s.sees(t, github.Opaque(claims{"id": 3, "login": "release-bot", "orgs": []string{"platform"}})), "")
	s.refuses(t, github.Opaque(claims{"aud": "another-app"}), http.StatusUnauthorized, "this server's OAuth app")
	s.refuses(t, "ghp_"+rand.Text(), http.StatusUnauthorized, "Personal access tokens")
	github.SetDown(true)
	s.cannotCheck(t, github.Opaque(nil))
}

func TestEntra(t *testing.T) {
	t.Parallel()
	const group, objectID = "77777777-eeee-8888-ffff-999999999999", "00000000-aaaa-1111-bbbb-222222222222"
	entra := oauthtest.Entra(t)
	s := serveWith(t, entra.Env(), teamPolicy+`  - {skills: ["payments/**"], groups: [`+group+`]}`,
		"--oauth-scope", resource+"/skills.read", "--oauth-required-scope", "skills.read")
	harness.Lacks(t, s.Stderr(), "AADSTS9010010")
	harness.Equal(t, "the scopes", strings.Join(s.metadata(t, "/mcp").Scopes, " "), resource+"/skills.read")

	member := entra.JWT(claims{"oid": objectID, "groups": []string{group}})
	harness.Equal(t, "a group's member", s.sees(t, member), withPayments)
	s.load(t, member, "refund")
	harness.Contains(t, s.WaitForField(t, "audit", "load"), `"subject":"`+objectID+`"`)
	harness.Equal(t, "an application with a role", s.sees(t, entra.JWT(claims{"scp": nil, "roles": []string{"skills.read"}})), sharedOnly)
	harness.Equal(t, "a version 1 token", s.sees(t, entra.JWT(claims{"iss": "https://sts.windows.net/" + oauthtest.Tenant + "/", "aud": resource})), sharedOnly)
	s.refuses(t, entra.JWT(claims{"aud": "00000003-0000-0000-c000-000000000000"}), http.StatusUnauthorized, "audience", "Expose an API")
	s.refuses(t, entra.JWT(claims{"scp": "other"}), http.StatusForbidden, "insufficient_scope", "short name")

	harness.Contains(t, explain(t, entra.Env(), member, exitAccepted), "GUIDs", "Object ID")
	harness.Contains(t, explain(t, entra.Env(), entra.JWT(claims{"_claim_names": claims{"groups": "src1"}}), exitAccepted), "overage", "app roles")
}

func TestEntraSettingsThatCannotWorkAreExplained(t *testing.T) {
	t.Parallel()
	entra := oauthtest.Entra(t)
	noTenant := strings.Replace(entra.URL, oauthtest.Tenant, "common", 1)
	harness.Contains(t, newSite(t).failsToStart(t, entra.Env(), "--oauth-provider-url", noTenant), "names no Entra ID tenant", "/TENANT_ID/v2.0")

	s := serveWith(t, entra.Env(), teamPolicy, "--oauth-scope", "api://"+oauthtest.ClientID+"/skills.read")
	harness.Contains(t, s.Stderr(), "AADSTS9010010", "--oauth-scope "+resource+"/SCOPE")
}

func TestEmptyKeySetIsAnOutage(t *testing.T) {
	t.Parallel()
	provider := oauthtest.OIDC(t)
	provider.SetKeySetEmpty(true)
	s := serveWith(t, provider.Env(), teamPolicy)
	admin := s.as(provider.Opaque(claims{"aud": resource, "groups": []string{"platform"}}))
	up := func() float64 { return s.Metrics(t, admin...).Sum("mcp_skills_provider_up") }
	harness.Equal(t, "up, while only opaque tokens come", up(), 1)

	token := provider.JWT(claims{"aud": resource})
	harness.Eventually(t, "the provider to show as down", func() bool {
		s.cannotCheck(t, token)
		return up() == 0
	})
	harness.Equal(t, "an opaque token", s.status(t, provider.Opaque(claims{"aud": resource})), http.StatusOK)
	harness.Equal(t, "up, after an introspection", up(), 0)

	provider.SetKeySetEmpty(false)
	harness.Eventually(t, "the keys", func() bool { return s.status(t, token) == http.StatusOK })
	harness.Equal(t, "up, with the keys back", up(), 1)
}

func TestManyNewTokensWaitTheirTurn(t *testing.T) {
	t.Parallel()
	provider := oauthtest.OIDC(t)
	s := serveWith(t, provider.Env(), teamPolicy, "--log-level", "INFO")
	provider.SetDelay(500 * time.Millisecond)
	body, headers := encode(t, modern, "tools/list", nil)
	var requests sync.WaitGroup
	for i := range 300 {
		sent := s.as(provider.Opaque(claims{"aud": resource, "sub": strconv.Itoa(i)}), headers...)
		requests.Go(func() { harness.Equal(t, "status", s.Post(t, body, sent...).Status, http.StatusOK) })
	}
	requests.Wait()
}

func TestATokenCheckIsTracedUnderItsRequest(t *testing.T) {
	t.Parallel()
	const traceID = "4bf92f3577b34da6a3ce929d0e0e4736"
	collector, provider := harness.StartCollector(t), oauthtest.OIDC(t)
	s := serveWith(t, append(provider.Env(), collector.Env()...), teamPolicy)
	ping := harness.Request(t, 1, "ping", object{"_meta": object{"traceparent": "00-" + traceID + "-00f067aa0ba902b7-01"}})
	s.Post(t, ping, s.as(provider.Opaque(claims{"aud": resource}))...)
	request, check := collector.WaitForSpan(t, "ping"), collector.WaitForSpan(t, "provider_introspection")
	harness.Equal(t, "the check's trace and parent", check.TraceID+check.ParentID, traceID+request.SpanID)
}
