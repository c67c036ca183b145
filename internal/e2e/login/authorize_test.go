package login

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/oauth2"

	"github.com/org/mcp-skills-server/internal/auth/oauthtest"
	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

func TestTheURLAloneLeadsToThisServer(t *testing.T) {
	t.Parallel()
	provider := oauthtest.OIDC(t)
	f := startFleet(t, provider, "--no-catalog-page")
	server := f.replicas[1]
	harness.Contains(t, server.Get(t, "/.well-known/oauth-protected-resource/mcp").Body, `"authorization_servers":["`+f.url+`"]`)
	harness.Contains(t, server.Get(t, "/.well-known/oauth-authorization-server").Body, `"issuer":"`+f.url+`"`,
		`"code_challenge_methods_supported":["S256"]`, `"token_endpoint_auth_methods_supported":["none"]`, `"authorization_response_iss_parameter_supported":true`)
	harness.Equal(t, "a login with no catalog page", f.sees(0, f.newClient().logIn().Access), sharedOnly)
	harness.Equal(t, "the provider's own token", f.sees(0, provider.JWT(claims{"aud": f.url + "/mcp", "groups": []string{"payments"}})), withPayments)

	direct := startFleet(t, provider, "--oauth-mode", "direct").replicas[0]
	harness.Contains(t, direct.Get(t, "/.well-known/oauth-protected-resource/mcp").Body, `"authorization_servers":["`+provider.URL+`"]`)
	harness.Equal(t, "metadata in direct mode", direct.Get(t, "/.well-known/oauth-authorization-server").Status, http.StatusNotFound)
	harness.Contains(t, direct.Get(t, "/connect", "Authorization", "Bearer "+provider.JWT(claims{"aud": direct.Base + "/mcp"})).Body, "--oauth-client-id "+oauthtest.ClientID)
}

func TestEachAgentsRedirectURIs(t *testing.T) {
	t.Parallel()
	f := startFleet(t, oauthtest.OIDC(t))
	cursor := []string{"cursor://anysphere.cursor-mcp/oauth/callback", "https://www.cursor.com/agents/mcp/oauth/callback", "http://localhost:8787/callback"}
	loopback := f.register("Claude Code", "http://localhost/callback", "http://127.0.0.1/callback").ClientID
	for _, login := range [][2]string{
		{loopback, "http://localhost:53124/callback"}, {loopback, "http://127.0.0.1:53124/callback"},
		{f.register("Cursor", cursor...).ClientID, cursor[0]}, {f.register("Cursor", cursor...).ClientID, cursor[1]},
		{"https://claude.ai/oauth/claude-code-client-metadata", "http://localhost:4000/callback"},
		{"https://vscode.dev/oauth/client-metadata.json", "https://vscode.dev/redirect"},
	} {
		c, b := client{f, login[0], oauth2.GenerateVerifier()}, newBrowser(t)
		consent := b.open(c.authorizeURL("redirect_uri", login[1]))
		harness.Contains(t, consent.text, login[1])
		last := b.decide(consent, "allow")
		harness.Contains(t, last.Header.Get("Location"), login[1]+"?")
		harness.Equal(t, "iss and state", last.sent().Get("iss")+last.sent().Get("state"), f.url+"the client's state")
		harness.Equal(t, login[1], c.redeem(1, last.sent().Get("code"), "redirect_uri", login[1]).Status, http.StatusOK)
	}
	for _, uri := range []string{
		"http://agent.example/callback", "http://localhost.agent.example/", "javascript://x/%0aalert(1)", "data:text/html,x", "/callback",
		"https://agent.example/#x", "https://ann@agent.example/", "https://agent.example/" + strings.Repeat("x", 2000),
	} {
		harness.Equal(t, uri, f.register("x", uri).Error, "invalid_redirect_uri")
	}
	harness.Equal(t, "a body that is no JSON", f.send(0, "/oauth/register", "application/json", "{").Error, "invalid_client_metadata")
}

func TestBadAuthorizationRequests(t *testing.T) {
	t.Parallel()
	c := startFleet(t, oauthtest.OIDC(t)).newClient()
	for _, changes := range [][]string{
		{"client_id", "../../etc/passwd"}, {"client_id", c.id[:len(c.id)-3] + "AAA"}, {"client_id", oauthtest.ClientID}, {"client_id", "https://127.0.0.1:1/x"},
		{"redirect_uri", "http://127.0.0.1:7777/other"}, {"redirect_uri", "http://localhost:7777/callback"}, {"redirect_uri", redirectURI + "?x=1"},
	} {
		shown := newBrowser(t).open(c.authorizeURL(changes...))
		harness.Equal(t, fmt.Sprint(changes), fmt.Sprint(shown.StatusCode, shown.Header.Get("Location")), "400")
		harness.Contains(t, shown.text, "Could not log in", "agent")
	}
	for want, changes := range map[string][]string{
		"invalid_request": {"code_challenge_method", "plain"}, "invalid_request ": {"code_challenge", ""}, //nolint:gocritic // The space makes a second key for one error.
		"unsupported_response_type": {"response_type", "token"}, "invalid_target": {"resource", "https://other.example/mcp"},
	} {
		sent := newBrowser(t).open(c.authorizeURL(changes...)).sent()
		harness.Equal(t, fmt.Sprint(changes), sent.Get("error")+sent.Get("iss")+sent.Get("state"), strings.TrimSpace(want)+c.url+"the client's state")
	}
}

func TestConsentComesFirstAndBelongsToOneBrowser(t *testing.T) {
	t.Parallel()
	provider := oauthtest.OIDC(t)
	f := startFleet(t, provider)
	c := client{f, f.register("<b>Agent</b>\u202e", redirectURI).ClientID, oauth2.GenerateVerifier()}
	stranger, victim := newBrowser(t), newBrowser(t)
	raw := f.replicas[0].Get(t, strings.TrimPrefix(c.authorizeURL(), f.url))
	harness.Contains(t, raw.Body, "&lt;b&gt;Agent&lt;/b&gt;</bdi>", "not verified", "A program on this computer")
	harness.Contains(t, raw.Header.Get("Content-Security-Policy"), "frame-ancestors 'none'")

	consent := stranger.open(c.authorizeURL())
	victim.open(c.authorizeURL())
	harness.Equal(t, "another browser's form", victim.decide(consent, "allow").StatusCode, http.StatusBadRequest)
	denied := stranger.decide(consent, "deny").sent()
	harness.Equal(t, "a denial", denied.Get("error")+denied.Get("iss"), "access_denied"+f.url)
	harness.Equal(t, "visits to the provider", provider.Requests("/authorize"), 0)

	// The stranger approves their own client, and sends the victim the provider's address.
	stranger.stopAt = "/authorize?"
	lure := stranger.decide(consent, "allow").Header.Get("Location")
	fooled := victim.open(lure)
	harness.Equal(t, "a login that another browser approved", fmt.Sprint(fooled.StatusCode, fooled.sent().Get("code")), "400")
}

func TestACodeWorksOnceAcrossReplicasAndOnlyForItsClient(t *testing.T) {
	t.Parallel()
	f := startFleet(t, oauthtest.OIDC(t))
	c := f.newClient()
	code := c.approve().sent().Get("code")
	for want, changes := range map[string][]string{
		"code_verifier": {"code_verifier", oauth2.GenerateVerifier()}, "the challenge": {"code_verifier", ""}, "another client": {"client_id", f.newClient().id},
		"redirect_uri": {"redirect_uri", "http://127.0.0.1:1/callback"}, "only for": {"resource", "https://other.example/mcp"},
	} {
		harness.Contains(t, c.redeem(0, code, changes...).Description, want)
	}
	harness.Equal(t, "another grant type", c.redeem(0, code, "grant_type", "password").Error, "unsupported_grant_type")
	tokens := c.redeem(0, code)
	harness.Equal(t, "the first use", f.sees(1, tokens.Access), sharedOnly)
	harness.Equal(t, "a code as a token", f.sees(1, "msa_"+code[4:]), "401")
	harness.Equal(t, "the second use", c.redeem(1, code).Error, "invalid_grant")
	harness.Equal(t, "the token after that", f.sees(0, tokens.Access), "401")
}

func TestTokensDoNotCrossServersThatShareAKey(t *testing.T) {
	t.Parallel()
	provider := oauthtest.OIDC(t)
	harness.Equal(t, "at the other server", startFleet(t, provider).sees(0, startFleet(t, provider).newClient().logIn().Access), "401")
}

func TestDeviceLogin(t *testing.T) {
	t.Parallel()
	f := startFleet(t, oauthtest.OIDC(t))
	c := f.newClient()
	poll := func(replica int, begun answer) answer {
		return f.post(replica, "/oauth/token", "grant_type", "urn:ietf:params:oauth:grant-type:device_code", "device_code", begun.DeviceCode, "client_id", c.id)
	}
	begun, b := f.post(1, "/oauth/device", "client_id", c.id), newBrowser(t)
	harness.Equal(t, "before the person", poll(1, begun).Error, "authorization_pending")
	harness.Eventually(t, "a hasty poll to be slowed", func() bool { return poll(1, begun).Error == "slow_down" })
	harness.Contains(t, b.open(begun.URI+"?user_code=BBBB-BBBB").text, "wrong, used or expired")
	consent := b.open(begun.URI + "?user_code=" + strings.ToLower(strings.ReplaceAll(begun.UserCode, "-", "+")))
	harness.Contains(t, consent.text, "Test agent", begun.UserCode, "127.0.0.1")
	harness.Contains(t, b.decide(consent, "allow").text, "You are logged in")
	harness.Equal(t, "the device's token", f.sees(0, poll(1, begun).Access), sharedOnly)
	harness.Equal(t, "a second use", poll(0, begun).Error, "invalid_grant")

	begun = f.post(0, "/oauth/device", "client_id", c.id)
	b.decide(b.open(begun.URI+"?user_code="+begun.UserCode), "deny")
	harness.Equal(t, "after a denial", poll(1, begun).Error, "access_denied")
}

func TestTwoTabsLogInToThePageWhichStaysLoggedIn(t *testing.T) {
	t.Parallel()
	provider := oauthtest.OIDC(t)
	provider.ExpiresIn = 3
	provider.SetUser(claims{"groups": []string{"payments"}, "name": "Ann Payer"})
	f, b := startFleet(t, provider), newBrowser(t)
	b.stopAt = "/authorize?"
	tabs := map[string]string{}
	for _, next := range []string{"/skills/shared/style", "/skills/payments/refund"} {
		tabs[next] = b.open(f.url + "/login/start?next=" + next).Header.Get("Location")
	}
	for next, address := range tabs {
		landed := b.open(address)
		harness.Equal(t, "where the tab lands", landed.Request.URL.Path, next)
		harness.Contains(t, landed.text, "Ann Payer")
	}

	provider.SetUser(claims{})
	harness.Eventually(t, "the page to ask the provider again", func() bool {
		shown := b.open("http://" + f.listen[1] + "/")
		harness.Equal(t, "the status", shown.StatusCode, http.StatusOK)
		return !strings.Contains(shown.text, "refund")
	})
	site, _ := url.Parse(f.url)
	copied := newBrowser(t)
	copied.Jar.SetCookies(site, b.Jar.Cookies(site))
	harness.Contains(t, b.read(b.PostForm(f.url+"/logout", nil)).text, "You have logged out", "account=other")
	harness.Equal(t, "a copy of the cookie", copied.open("http://"+f.listen[1]+"/").StatusCode, http.StatusUnauthorized)
}
