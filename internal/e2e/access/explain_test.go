package access

import (
	"testing"
	"time"

	"github.com/org/mcp-skills-server/internal/auth/oauthtest"
	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

const (
	exitAccepted  = 0
	exitUnchecked = 2
	exitRefused   = 4
)

// explain runs token explain, checks its exit code and that it does not repeat the token, and returns its output.
func explain(t *testing.T, env []string, input string, exit int, args ...string) string {
	t.Helper()
	result := harness.Command{Env: env, Input: input, Args: append([]string{"token", "explain", "--public-url", publicURL}, args...)}.Run(t)
	harness.Equal(t, "the exit code after "+result.Stdout+result.Stderr, result.Exit, exit)
	harness.Lacks(t, result.Stdout+result.Stderr, input, oauthtest.ClientSecret)
	return result.Stdout
}

func TestExplainNamesTheCheckWhatWasFoundAndTheFix(t *testing.T) {
	t.Parallel()
	provider, stranger := oauthtest.OIDC(t), oauthtest.OIDC(t)
	scoped := func(more claims) claims {
		more["scope"] = "skills:read"
		return more
	}
	for _, test := range []struct {
		token string
		parts []string
	}{
		{provider.JWT(scoped(claims{"aud": "account"})), []string{"✓ signature", "✗ audience", "Expected: " + resource, "Found: account", "Fix: Have the provider put", "HTTP 401"}},
		{provider.JWT(scoped(claims{"aud": resource, "exp": time.Date(2020, 1, 2, 0, 0, 0, 0, time.UTC).Unix()})), []string{"✗ expiry", "Found: 2020-01-02", "Fix: Refresh"}},
		{provider.JWT(claims{"aud": resource, "scope": "email"}), []string{"✗ scope", "Expected: skills:read", "Found: email", "Fix: Log in again", "HTTP 403"}},
		{stranger.JWT(scoped(claims{"aud": resource})), []string{"✗ issuer", "Expected: " + provider.URL, "Found: " + stranger.URL, "--oauth-provider-url"}},
		{stranger.JWT(scoped(claims{"aud": resource, "iss": provider.URL})), []string{"✓ issuer", "✗ signature", "does not publish"}},
		{stranger.Opaque(nil), []string{"✗ introspection", "revoked or unknown", "Fix: Log in again"}},
	} {
		harness.InOrder(t, explain(t, provider.Env(), test.token, exitRefused, "--oauth-required-scope", "skills:read"), test.parts...)
	}

	provider.SetDown(true)
	harness.InOrder(t, explain(t, provider.Env(), provider.JWT(claims{"aud": resource}), exitUnchecked), "could not check", "Cause:", "503", "HTTP 503")
}

func TestExplainDoesNotGuessTheAudience(t *testing.T) {
	t.Parallel()
	provider := oauthtest.OIDC(t)
	result := harness.Command{Env: provider.Env(), Input: provider.JWT(claims{"aud": resource}), Args: []string{"token", "explain", "--listen", ":8080"}}.Run(t)
	harness.Contains(t, result.Stderr, "--public-url")
	harness.Equal(t, "the verdict", result.Stdout, "")
}

func TestExplainShowsWhatAnAcceptedTokenSees(t *testing.T) {
	t.Parallel()
	provider, s := oauthtest.OIDC(t), newSite(t)
	nested := provider.JWT(claims{"aud": resource, "realm_access": claims{"roles": []string{"payments"}}})
	harness.InOrder(t, explain(t, provider.Env(), nested, exitAccepted, "--policy-file", s.policy),
		"Accepted", "Groups: (none)", "shared/** (policy line 4)", "--oauth-groups-claim", "realm_access")
	harness.InOrder(t, explain(t, provider.Env(), nested, exitAccepted, "--policy-file", s.policy, "--oauth-groups-claim", "realm_access.roles"),
		"Subject: alice", "Groups: payments", "payments/** (policy line 5)")

	static := s.token(t, "root", "--admin")
	for _, pasted := range []string{static + "\r\n", "\ufeff" + static, "Authorization: Bearer " + static, `{"access_token": "` + static + `"}`} {
		harness.InOrder(t, explain(t, nil, pasted, exitAccepted, "--tokens-file", s.tokens), "Subject: root", "Administrator: yes", "Skills: all")
	}
	s.revoke(t, "root")
	harness.InOrder(t, explain(t, nil, static, exitRefused, "--tokens-file", s.tokens), "✗ tokens file", "revoked", "token create")
}
