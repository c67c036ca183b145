package web

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/org/mcp-skills-server/internal/auth/oauthtest"
	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

func TestCookieOpensThePagesOfEveryReplicaAndNothingElse(t *testing.T) {
	t.Parallel()
	team := newTeam(t)
	team.token(t, "reader")
	withoutAdmin, err := os.ReadFile(team.tokens)
	harness.Must(t, err)
	token := team.token(t, "admin")
	first, second := team.start(t, sharedURL), team.start(t, sharedURL)
	stranger := start(t, nil, sharedURL, "--skills-dir", team.skills, "--tokens-file", team.tokens)

	form := expect(t, first.Get(t, "/skills/shared/review?file=list.md"), http.StatusUnauthorized)
	harness.Contains(t, form.Body, `name="next" value="/skills/shared/review?file=list.md"`)
	answer := expect(t, postLogin(t, first, " Bearer "+token+"\r\n", "/"), http.StatusSeeOther)
	harness.Contains(t, answer.Header.Get("Set-Cookie"), "HttpOnly", "SameSite=Lax")
	cookie := cookiesOf(answer)
	harness.Lacks(t, cookie, token)

	pageAt(t, second, "/status", "Cookie", cookie)
	expect(t, stranger.Get(t, "/", "Cookie", cookie), http.StatusUnauthorized)
	expect(t, second.Get(t, "/", "Cookie", cookie[:len(cookie)-4]), http.StatusUnauthorized)
	expect(t, second.Get(t, "/", "Cookie", cookie, "Authorization", "Bearer wrong"), http.StatusUnauthorized)

	_, value, _ := strings.Cut(cookie, "=")
	for _, headers := range [][]string{{"Cookie", cookie}, {"Authorization", "Bearer " + value}} {
		expect(t, second.Post(t, harness.Request(t, 1, "tools/list", nil), headers...), http.StatusUnauthorized)
		for _, path := range []string{"/sse", "/metrics", "/.well-known/agent-skills/index.json"} {
			expect(t, second.Get(t, path, headers...), http.StatusUnauthorized)
		}
	}

	harness.Must(t, os.WriteFile(team.tokens, withoutAdmin, 0o600))
	harness.Eventually(t, "the revoked token's session to end", func() bool {
		answer = second.Get(t, "/", "Cookie", cookie)
		return answer.Status == http.StatusUnauthorized
	})
	harness.Contains(t, answer.Body, "Your login has ended")
	harness.Contains(t, answer.Header.Get("Set-Cookie"), "Max-Age=0")
}

func TestLoginForm(t *testing.T) {
	t.Parallel()
	team := newTeam(t)
	token := team.token(t, "reader")
	server := team.start(t, "--page-login-lifetime", "1s")

	for next, want := range map[string]string{
		"/?q=a+b": "/?q=a+b", "/skills/a%20b?file=c": "/skills/a%20b?file=c", "/download/a": "/skills/a", "/status": "/status",
		"/skills/a/": "/skills/a", "/usage?days=30": "/usage?days=30", "/skills/a?file=b#L120": "/skills/a?file=b#L120",
		"": "/", "https://example.com/": "/", "//example.com/status": "/", `/\example.com`: "/", `/skills/../\example.com`: "/",
		"/skills/%2e%2e//example.com": "/", "javascript:alert(1)": "/", "/status\r\nX: y": "/", "/mcp": "/", "/login/start": "/",
	} {
		if got := postLogin(t, server, token, next).Header.Get("Location"); got != want {
			t.Errorf("next=%q leads to %q, want %q", next, got, want)
		}
	}

	for _, crossSite := range [][]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "https://example.com"}} {
		if cookiesOf(expect(t, postLogin(t, server, token, "/", crossSite...), http.StatusForbidden)) != "" {
			t.Errorf("a form with %q logged in", crossSite)
		}
		expect(t, server.Do(t, http.MethodPost, "/logout", "", crossSite...), http.StatusForbidden)
	}
	expect(t, server.Get(t, "/logout"), http.StatusMethodNotAllowed)
	expect(t, server.Get(t, "/login", "Host", "rebound.example.com"), http.StatusForbidden)
	expect(t, postLogin(t, server, strings.Repeat("x", 70_000), "/"), http.StatusRequestEntityTooLarge)
	wrong := expect(t, postLogin(t, server, token+"x", "/status"), http.StatusUnauthorized)
	harness.Contains(t, wrong.Body, "not known to this server", `value="/status"`)
	harness.Lacks(t, wrong.Body, token)

	cookie := logIn(t, server, token)
	harness.Contains(t, server.Do(t, http.MethodPost, "/logout", "", "Cookie", cookie).Header.Get("Set-Cookie"), "skills-session=;", "Max-Age=0")
	harness.Eventually(t, "the login's lifetime to end", func() bool { return server.Get(t, "/", "Cookie", cookie).Status == http.StatusUnauthorized })
}

func TestAddressesFollowThePublicURL(t *testing.T) {
	t.Parallel()
	team := newTeam(t)
	token := team.token(t, "admin")
	root := postLogin(t, team.start(t, "--public-url", "https://skills.example.com"), token, "/")
	harness.Contains(t, root.Header.Get("Set-Cookie"), "__Host-skills-session=", "Path=/;", "Secure")

	server := team.start(t, "--public-url", "https://example.com/tools/")
	answer := expect(t, postLogin(t, server, token, "/status", "Origin", "https://example.com"), http.StatusSeeOther)
	harness.Contains(t, answer.Header.Get("Set-Cookie"), "__Secure-skills-session=", "Path=/tools/;")
	harness.Contains(t, answer.Header.Get("Location"), "/tools/status")
	for _, path := range []string{"/", "/skills/shared/review", "/connect", "/status", "/docs/access.md"} {
		for _, address := range captures(pageAt(t, server, path, "Cookie", cookiesOf(answer)), `(?:href|src|action)="(/[^"]*)"`) {
			if !strings.HasPrefix(address, "/tools/") {
				t.Errorf("%s links to %s", path, address)
			}
		}
	}
}

const publicHost = "skills.example.com"

func startWithProvider(t *testing.T, provider *oauthtest.Provider, flags ...string) *harness.Server {
	t.Helper()
	rules := harness.File(t, "policy.yaml", "version: 1\nrules:\n  - skills: [\"**\"]\n    anyAccount: true\n")
	args := []string{"--demo", "--public-url", "https://" + publicHost, "--policy-file", rules}
	return start(t, append(provider.Env(), clusterKey), append(args, flags...)...)
}

// visitProvider begins a login, and returns the attempt's cookie and the path that the provider sends the browser to.
func visitProvider(t *testing.T, server *harness.Server) (cookie, callback string) {
	t.Helper()
	begun := expect(t, server.Get(t, "/login/start?next=/connect", "Host", publicHost), http.StatusSeeOther)
	back := expect(t, server.Get(t, begun.Header.Get("Location")), http.StatusFound).Header.Get("Location")
	callback, ok := strings.CutPrefix(back, "https://"+publicHost)
	if !ok || !strings.HasPrefix(callback, "/login/callback?") {
		t.Fatalf("the provider returns to %s", back)
	}
	return cookiesOf(begun), callback
}

func TestLoginAtEachProviderFinishesOnAnotherReplica(t *testing.T) {
	t.Parallel()
	for name, startProvider := range map[string]func(testing.TB) *oauthtest.Provider{
		"oidc": oauthtest.OIDC, "entra": oauthtest.Entra, "google": oauthtest.Google, "github": oauthtest.GitHub,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			provider := startProvider(t)
			first, second := startWithProvider(t, provider), startWithProvider(t, provider)
			attempt, callback := visitProvider(t, first)
			answer := expect(t, second.Get(t, callback, "Cookie", attempt), http.StatusSeeOther)
			harness.Contains(t, pageAt(t, first, answer.Header.Get("Location"), "Cookie", cookiesOf(answer)), "Your client opens a browser", "Log out")
		})
	}
}

func TestProviderLoginGoesWrong(t *testing.T) {
	t.Parallel()
	provider := oauthtest.OIDC(t)
	server := startWithProvider(t, provider, "--oauth-mode", "direct", "--oauth-cache-ttl", "1ms", "--log-level", "debug")
	form := pageAt(t, server, "/login")
	harness.Contains(t, form, "single sign-on")
	harness.Lacks(t, form, `name="token"`)
	moved := expect(t, server.Get(t, "/login/start"), http.StatusSeeOther)
	harness.Contains(t, moved.Header.Get("Location"), "https://"+publicHost+"/login/start?moved=1")

	attempt, callback := visitProvider(t, server)
	otherAttempt, _ := visitProvider(t, server)
	for _, cookie := range []string{"", otherAttempt} {
		harness.Contains(t, expect(t, server.Get(t, callback, "Cookie", cookie), http.StatusBadRequest).Body, "not begun in this browser")
	}
	expect(t, server.Get(t, "/", "Cookie", strings.Replace(attempt, "skills-login", "skills-session", 1)), http.StatusUnauthorized)
	denied := expect(t, server.Get(t, callback+"&error=access_denied&error_description=%3Cb%3E", "Cookie", attempt), http.StatusForbidden)
	harness.Contains(t, denied.Body, "access_denied &lt;b&gt;")
	expect(t, server.Get(t, callback, "Cookie", attempt), http.StatusSeeOther)
	harness.Contains(t, expect(t, server.Get(t, callback, "Cookie", attempt), http.StatusUnauthorized).Body, "did not accept the authorization code")
	address, err := url.Parse(callback)
	harness.Must(t, err)
	awaitLog(t, server, "did not accept the authorization code")
	harness.Lacks(t, server.Stderr(), address.Query().Get("code"))

	token := provider.Opaque(oauthtest.Claims{"aud": "https://" + publicHost + "/mcp"})
	cookie := logIn(t, server, token)
	var answer harness.Response
	awaitStatus := func(what string, status int) {
		harness.Eventually(t, what, func() bool {
			answer = server.Get(t, "/", "Cookie", cookie)
			return answer.Status == status
		})
	}
	provider.SetDown(true)
	awaitStatus("the outage to show", http.StatusServiceUnavailable)
	if answer.Header.Get("Set-Cookie") != "" {
		t.Error("an outage logged the visitor out")
	}
	provider.SetDown(false)
	awaitStatus("the outage to end", http.StatusOK)
	provider.Revoke(token)
	awaitStatus("the revoked token's session to end", http.StatusUnauthorized)
}

func TestTokenWithManyGroupsFitsInCookies(t *testing.T) {
	t.Parallel()
	provider := oauthtest.Entra(t)
	groups := make([]string, 200)
	for i := range groups {
		groups[i] = rand.Text() + rand.Text()[:10]
	}
	provider.SetUser(oauthtest.Claims{"groups": groups})
	server := startWithProvider(t, provider, "--oauth-mode", "direct")
	attempt, callback := visitProvider(t, server)
	answer := expect(t, server.Get(t, callback, "Cookie", attempt), http.StatusSeeOther)
	for _, line := range answer.Header.Values("Set-Cookie") {
		if len(line) > 4096 {
			t.Errorf("a browser would drop a cookie of %d bytes", len(line))
		}
	}
	pageAt(t, server, "/", "Cookie", cookiesOf(answer))

	// The parts of the long session must not be joined to a short one.
	shorter := postLogin(t, server, provider.JWT(nil), "/", "Cookie", cookiesOf(answer))
	harness.Contains(t, strings.Join(shorter.Header.Values("Set-Cookie"), "\n"), "skills-session-1=;")
}

func TestLogoutEndsEveryCopyOfTheCookie(t *testing.T) {
	t.Parallel()
	team := newTeam(t)
	token := team.token(t, "reader")
	peers := []string{harness.FreeAddress(t), harness.FreeAddress(t), harness.FreeAddress(t)}
	replica := func(i int) *harness.Server {
		return team.start(t, sharedURL, "--peer-listen", peers[i], "--peers", strings.Join(peers, ","))
	}
	first, second := replica(0), replica(1)
	replaced, otherBrowser := logIn(t, first, token), logIn(t, first, token)
	copied := cookiesOf(postLogin(t, first, token, "/", "Cookie", replaced))
	pageAt(t, second, "/", "Cookie", copied)
	expect(t, first.Do(t, http.MethodPost, "/logout", "", "Cookie", copied), http.StatusSeeOther)

	check := func(server *harness.Server) {
		t.Helper()
		for _, cookie := range []string{copied, replaced} {
			expect(t, server.Get(t, "/", "Cookie", cookie), http.StatusUnauthorized)
			expect(t, server.Get(t, "/download/shared/review", "Cookie", cookie), http.StatusUnauthorized)
		}
		pageAt(t, server, "/", "Cookie", otherBrowser)
	}
	check(second)
	check(first)
	first.Kill()
	check(replica(2))
}

func TestLogoutIsNotRateLimited(t *testing.T) {
	t.Parallel()
	team := newTeam(t)
	token := team.token(t, "reader")
	server := team.start(t, "--rate-limit", "0.001")
	cookie := logIn(t, server, token)
	expect(t, postLogin(t, server, token, "/"), http.StatusTooManyRequests)
	answer := expect(t, server.Do(t, http.MethodPost, "/logout", "", "Cookie", cookie), http.StatusSeeOther)
	harness.Contains(t, pageAt(t, server, answer.Header.Get("Location")), "You have logged out.")
	expect(t, server.Get(t, "/", "Cookie", cookie), http.StatusUnauthorized)
}

func TestTokensAreTakenAsPeoplePasteThem(t *testing.T) {
	t.Parallel()
	team := newTeam(t)
	token := team.token(t, "reader")
	server := team.start(t, "--rate-limit", "0")
	for _, pasted := range []string{`"` + token + `",`, "“" + token + "”", `"Authorization: Bearer ` + token + `"`, "export MCP_TOKEN='" + token + "'"} {
		logIn(t, server, pasted)
	}
	for _, pasted := range []string{"", "two words", "${MCP_TOKEN}"} {
		form := expect(t, postLogin(t, server, pasted, "/"), http.StatusBadRequest).Body
		harness.Contains(t, form, "That is not a token")
		harness.Lacks(t, form, "Authorization", "variable")
	}
	harness.Contains(t, postLogin(t, server, token[:30], "/").Body, "cut short")
}
