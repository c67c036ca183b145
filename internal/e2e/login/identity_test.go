package login

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/org/mcp-skills-server/internal/auth/oauthtest"
	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

func TestTheAccessTokenDecidesAsInDirectMode(t *testing.T) {
	t.Parallel()
	provider := oauthtest.OIDC(t)
	// As at Okta, the ID token has another subject and no groups.
	provider.IDClaims = claims{"sub": "00u1", "realm": nil, "email": "ann@other.example", "email_verified": true}
	provider.SetUser(claims{"sub": "ann", "realm": claims{"roles": []string{"payments"}}})
	f := startFleet(t, provider, "--oauth-groups-claim", "realm.roles", "--oauth-required-scope", "skills:read")
	c := f.newClient()
	tokens := c.logIn()
	harness.Equal(t, "skills", f.sees(0, tokens.Access), withPayments)
	explained := harness.Command{
		Env: append(provider.Env(), "MCP_CLUSTER_KEY="+firstKey), Input: tokens.Access,
		Args: []string{"token", "explain", "--public-url", f.url, "--policy-file", f.policy},
	}.Output(t)
	harness.Contains(t, explained, "Subject: ann", "ann@other.example", "payments/**")

	provider.SetUser(claims{"sub": "ann", "scope": "openid"})
	harness.Equal(t, "a refresh that lacks the scope", c.refresh(0, tokens.Refresh).Error, "invalid_grant")
	refused := c.approve()
	harness.Equal(t, "a login that lacks it", refused.StatusCode, http.StatusForbidden)
	harness.Contains(t, refused.text, "lacks a required scope", "skills:read", "error=access_denied")
}

func TestWhatCannotBeCheckedIsRefusedWithTheReason(t *testing.T) {
	t.Parallel()
	for flag, value := range map[string]string{"--oauth-groups-claim": "realm.roles", "--oauth-required-scope": "skills:read"} {
		provider := oauthtest.OIDC(t)
		provider.OpaqueOnly = true
		provider.SetUser(claims{"scope": nil})
		harness.Contains(t, startFleet(t, provider, flag, value).newClient().approve().text, "cannot be checked", "remove "+flag)
	}
}

func TestAnIDTokenOfAnotherLoginIsRefused(t *testing.T) {
	t.Parallel()
	provider := oauthtest.OIDC(t)
	c := startFleet(t, provider).newClient()
	for want, changed := range map[string]claims{
		"another login": {"nonce": "x"}, "another client": {"aud": "x"}, "another issuer": {"iss": "https://x.example"}, "has expired": {"exp": 1},
	} {
		provider.IDClaims = changed
		harness.Contains(t, c.approve().text, want)
	}
}

func TestManyGroupsFitInAHeader(t *testing.T) {
	t.Parallel()
	groups := []string{"payments"}
	for i := range 499 {
		groups = append(groups, fmt.Sprintf("%08d-aaaa-bbbb-cccc-dddddddddddd", i))
	}
	provider := oauthtest.Entra(t)
	provider.SetUser(claims{"groups": groups})
	c := startFleet(t, provider).newClient()
	tokens := c.logIn()
	if len(tokens.Access) > 500 || c.sees(0, tokens.Access) != withPayments {
		t.Errorf("a token of %d bytes sees %s", len(tokens.Access), c.sees(0, tokens.Access))
	}

	// Once the policy names them all, the token is sent back for one that carries them.
	harness.Must(t, os.WriteFile(c.policy+".new", []byte("version: 1\nrules:\n  - {skills: [\"shared/**\"], groups: ["+strings.Join(groups[1:], ", ")+"]}\n"), 0o600))
	harness.Must(t, os.Rename(c.policy+".new", c.policy))
	harness.Eventually(t, "both replicas to want a refresh", func() bool { return c.sees(0, tokens.Access)+c.sees(1, tokens.Access) == "401401" })
	tokens = c.refresh(0, tokens.Refresh)
	if len(tokens.Access) > 5000 || c.sees(1, tokens.Access) != sharedOnly {
		t.Errorf("a token of %d bytes sees %s", len(tokens.Access), c.sees(1, tokens.Access))
	}
}

func TestExplainSaysWhenARuleNeedsAnAddress(t *testing.T) {
	t.Parallel()
	provider := oauthtest.OIDC(t)
	harness.Contains(t, harness.Command{
		Env: provider.Env(), Input: provider.JWT(claims{"aud": "https://skills.example.com/mcp"}),
		Args: []string{"token", "explain", "--public-url", "https://skills.example.com", "--policy-file", harness.File(t, "policy.yaml", teamPolicy)},
	}.Output(t), "The rule on line 4 needs a verified e-mail address")
}
