//go:build e2e

package access

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

const (
	providerSecret = "a-secret-for-this-test"
	readScope      = "skills:read"
)

// realProvider is a running oidc-provider.
type realProvider struct {
	*harness.Server
}

func startProvider(t *testing.T) realProvider {
	t.Helper()
	command := harness.NodeScript(t, "provider.mjs")
	command.Env = []string{"CLIENT_SECRET=" + providerSecret}
	process := command.Start(t)
	return realProvider{&harness.Server{
		Process: process, Base: strings.TrimPrefix(process.WaitForOutput(t, "issuer http"), "issuer "),
		Client: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: harness.Timeout},
	}}
}

func (p realProvider) command(t *testing.T, name string) {
	t.Helper()
	line := name + " " + rand.Text()
	_, err := fmt.Fprintln(p.Stdin, line)
	harness.Must(t, err)
	p.WaitForOutput(t, "done "+line)
}

func (p realProvider) serve(t *testing.T, args ...string) *site {
	t.Helper()
	s := newSite(t)
	s.secrets = []string{providerSecret}
	return s.start(t, []string{"MCP_OAUTH_PROVIDER_URL=" + p.Base, "MCP_OAUTH_CLIENT_ID=server", "MCP_OAUTH_CLIENT_SECRET=" + providerSecret},
		append(args, "--oauth-mode", "direct", "--tokens-file", s.tokens, "--policy-file", s.policy, "--oauth-required-scope", readScope)...)
}

// post sends a form as the client that gets tokens of that format.
func (p realProvider) post(t *testing.T, format, path string, form url.Values, headers ...string) string {
	t.Helper()
	form.Set("client_id", format)
	form.Set("client_secret", providerSecret)
	response := p.Do(t, http.MethodPost, path, form.Encode(), append(headers, "Content-Type", "application/x-www-form-urlencoded")...)
	if response.Status != http.StatusOK {
		t.Fatalf("the provider answered %d: %s", response.Status, response.Body)
	}
	return response.Body
}

// issue returns a token whose format is "jwt" or "opaque".
func (p realProvider) issue(t *testing.T, format, audience, scope string, headers ...string) string {
	t.Helper()
	var granted struct {
		Token string `json:"access_token"`
	}
	form := url.Values{"grant_type": {"client_credentials"}, "resource": {audience}, "scope": {scope}}
	harness.Must(t, json.Unmarshal([]byte(p.post(t, format, "/token", form, headers...)), &granted))
	harness.Equal(t, "the token is a JWT", strings.Count(granted.Token, ".") == 2, format == "jwt")
	return granted.Token
}

func TestTypeScriptClientLogsInAndCallsATool(t *testing.T) {
	t.Parallel()
	provider := startProvider(t)
	for _, login := range []struct{ endpoint, format, refused string }{
		{"/mcp", "jwt", "POST /mcp 401"}, {"/mcp", "opaque", "POST /mcp 401"}, {"/sse", "jwt", "GET /sse 401"},
	} {
		t.Run(login.format+login.endpoint, func(t *testing.T) {
			s := provider.serve(t)
			address := s.Base + login.endpoint
			output := harness.NodeScript(t, "client.mjs", address, login.format, "refund").Output(t)
			harness.InOrder(t, output, login.refused, "GET "+metadataPath+login.endpoint+" 200", "GET /.well-known/oauth-authorization-server 200",
				"POST /reg 201", "authorize S256 "+readScope+" "+address, "POST /token 200", "Instructions for payments/refund.")
			harness.Contains(t, s.WaitForField(t, "audit", "load"), `"subject":"alice"`, `"client":"typescript"`, `"skill":"payments/refund"`)

			_, rest, _ := strings.Cut(output, "\ntoken ")
			token, _, _ := strings.Cut(rest, "\n")
			harness.Equal(t, "the token is a JWT", strings.Count(token, ".") == 2, login.format == "jwt")
			harness.Equal(t, "skills", s.sees(t, token), withPayments)
		})
	}
}

func TestTokensOfARealProvider(t *testing.T) {
	t.Parallel()
	provider := startProvider(t)
	for _, format := range []string{"jwt", "opaque"} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			s := provider.serve(t, "--oauth-cache-ttl", "1h")
			harness.Equal(t, "a good token", s.sees(t, provider.issue(t, format, s.URL, readScope)), sharedOnly)
			s.refuses(t, provider.issue(t, format, "https://other.example.com/mcp", readScope), http.StatusUnauthorized,
				`error="invalid_token"`, "not issued for this server", "other.example.com")
			s.refuses(t, provider.issue(t, format, s.URL, ""), http.StatusForbidden, `error="insufficient_scope"`, `scope="`+readScope+`"`)

			// The cache would keep this token for an hour, were it not for its expiry.
			var brief string
			withShortLife(t, func(lifetime time.Duration) bool {
				brief = provider.issue(t, format, s.URL, readScope, "X-Lifetime", fmt.Sprint(lifetime.Seconds()))
				return s.status(t, brief) == http.StatusOK
			})
			harness.Eventually(t, "the expiry", func() bool { return s.status(t, brief) != http.StatusOK })
			s.refuses(t, brief, http.StatusUnauthorized, `error="invalid_token"`, "expired")
		})
	}
	t.Run("revoked", func(t *testing.T) {
		t.Parallel()
		s := provider.serve(t, "--oauth-cache-ttl", "200ms")
		token := provider.issue(t, "opaque", s.URL, readScope)
		harness.Equal(t, "before", s.sees(t, token), sharedOnly)
		provider.post(t, "opaque", "/token/revocation", url.Values{"token": {token}})
		harness.Eventually(t, "the revocation", func() bool { return s.status(t, token) != http.StatusOK })
		s.refuses(t, token, http.StatusUnauthorized, `error="invalid_token"`, "revoked")
	})
}

func TestKeyRotationAndOutageOfARealProvider(t *testing.T) {
	t.Parallel()
	provider := startProvider(t)
	settings := []string{"--public-url", publicURL, "--oauth-cache-ttl", "1h"}
	s := provider.serve(t, settings...)
	issue := func(format string) string { return provider.issue(t, format, resource, readScope) }
	header := func(jwt string) string { return jwt[:strings.IndexByte(jwt, '.')] }

	admin := s.token(t, "root", "--admin")
	providerUp := func() float64 { return s.Metrics(t, s.as(admin)...).Sum("mcp_skills_provider_up") }

	first, oldKey := issue("jwt"), issue("jwt")
	harness.Equal(t, "before the rotation", s.sees(t, first), sharedOnly)
	provider.command(t, "rotate")
	newKey, knownKey := issue("jwt"), issue("jwt")
	if header(newKey) == header(oldKey) {
		t.Fatal("the provider still signs with the same key")
	}
	harness.Equal(t, "the new key", s.sees(t, newKey), sharedOnly)
	harness.Equal(t, "the old key, which is still published", s.sees(t, oldKey), sharedOnly)

	provider.command(t, "rotate")
	unknownKey, checked, unchecked := issue("jwt"), issue("opaque"), issue("opaque")
	harness.Equal(t, "an opaque token", s.sees(t, checked), sharedOnly)
	provider.command(t, "down")
	harness.Equal(t, "in the outage, a new token under a known key", s.sees(t, knownKey), sharedOnly)
	harness.Equal(t, "in the outage, a token that was checked before", s.sees(t, checked), sharedOnly)
	s.cannotCheck(t, unknownKey)
	s.cannotCheck(t, unchecked)
	s.cannotCheck(t, "never-issued")
	harness.Equal(t, "a static token", s.sees(t, admin), allSkills)
	harness.Equal(t, "the provider's gauge", providerUp(), 0)

	late := provider.serve(t, settings...)
	harness.Contains(t, late.WaitForCode(t, "ERR_OAUTH_101"), `"level":"WARNING"`)
	harness.Equal(t, "readiness of a server started in the outage", late.Get(t, "/readyz").Status, http.StatusOK)
	late.refuses(t, "", http.StatusUnauthorized, "resource_metadata")
	late.cannotCheck(t, knownKey)

	provider.command(t, "up")
	for _, server := range []*site{s, late} {
		for _, token := range []string{unknownKey, unchecked} {
			harness.Eventually(t, "the recovery", func() bool {
				status := server.status(t, token)
				if status == http.StatusUnauthorized {
					t.Fatal("a good token got 401")
				}
				return status == http.StatusOK
			})
		}
	}
	s.refuses(t, "never-issued", http.StatusUnauthorized)
	harness.Equal(t, "the provider's gauge", providerUp(), 1)
}
