package auth_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/auth/oauth"
	"github.com/org/mcp-skills-server/internal/auth/oauthtest"
	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

func TestClaimsAreCheckedInBothKindsOfToken(t *testing.T) {
	t.Parallel()
	provider := oauthtest.OIDC(t)
	options := using(provider, oauth.KindAuto)
	options.OAuth.RequiredScopes = []string{"skills:read"}
	inAnHour := time.Now().Add(time.Hour).Unix()
	for name, test := range map[string]struct {
		claim  string
		value  any
		status int
		says   string
	}{
		"audience in a list":      {"aud", []string{"account", resource}, 200, ""},
		"audience with a slash":   {"aud", resource + "/", 200, ""},
		"scopes as a list":        {"scope", []string{"openid", "skills:read"}, 200, ""},
		"a clock slightly ahead":  {"nbf", time.Now().Add(30 * time.Second).Unix(), 200, ""},
		"another audience":        {"aud", "https://other.example.com", 401, "Found: https://other.example.com"},
		"a longer audience":       {"aud", resource + "x", 401, "Expected: " + resource},
		"no audience":             {"aud", nil, 401, "Found: (none)"},
		"the client as audience":  {"aud", oauthtest.ClientID, 401, "--oauth-audience " + oauthtest.ClientID},
		"another issuer":          {"iss", "https://other.example.com", 401, "Expected: " + provider.URL},
		"expired":                 {"exp", time.Now().Add(-time.Second).Unix(), 401, "expired"},
		"not valid yet":           {"nbf", inAnHour, 401, "clocks"},
		"no subject":              {"sub", nil, 401, "sub or client_id"},
		"an ID token":             {"typ", "ID", 401, "not an access token"},
		"a refresh token":         {"token_type", "refresh_token", 401, "not an access token"},
		"bound to a key":          {"cnf", claims{"jkt": "abc"}, 401, "DPoP"},
		"another scope":           {"scope", "openid skills:reader", 403, "Found: openid, skills:reader"},
		"line breaks in a claim":  {"aud", "a\r\nSet-Cookie: \"b\"", 401, `a\r\nSet-Cookie`},
		"a very long claim value": {"aud", strings.Repeat("é", 5000), 401, "é…"},
	} {
		for kind, issue := range map[string]func(claims) string{"JWT": provider.JWT, "opaque": provider.Opaque} {
			t.Run(name+"/"+kind, func(t *testing.T) {
				content := claims{"aud": resource, "scope": "openid skills:read"}
				content[test.claim] = test.value
				authn, token := newAuthenticator(t, options), issue(content)
				if test.status == http.StatusOK {
					harness.Equal(t, "key", authenticated(t, authn, token).Key(), "oauth:alice")
					return
				}
				code := map[int]string{401: "invalid_token", 403: "insufficient_scope"}[test.status]
				harness.Contains(t, refused(t, authn, token, test.status, test.says).Get("WWW-Authenticate"), `Bearer error="`+code+`"`,
					`resource_metadata="`+publicURL+`/.well-known/oauth-protected-resource/mcp"`, `scope="skills:read"`)
			})
		}
	}
}

func TestOnlyTheProvidersSignatureCounts(t *testing.T) {
	t.Parallel()
	provider := oauthtest.OIDC(t)
	authn := newAuthenticator(t, using(provider, oauth.KindOIDC))
	good := strings.Split(provider.JWT(claims{"aud": resource}), ".")
	other := strings.Split(provider.JWT(claims{"aud": resource, "sub": "root"}), ".")
	header := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }

	refused(t, authn, good[0]+"."+other[1]+"."+good[2], 401, "signature is wrong")
	refused(t, authn, header(`{"alg":"none"}`)+"."+good[1]+".", 401, "Found: none")
	refused(t, authn, header(`{"alg":"HS256"}`)+"."+good[1]+"."+good[2], 401, "Found: HS256")
	refused(t, authn, good[0]+"."+header("null")+"."+good[2], 401, "another issuer")
	refused(t, authn, good[0]+".%%%."+good[2], 401, "not a well-formed JWT")
	refused(t, authn, oauthtest.OIDC(t).JWT(claims{"aud": resource, "iss": provider.URL}), 401, "does not publish")
	refused(t, authn, provider.JWT(claims{"aud": resource, "exp": nil}), 401, "no expiry")
	refused(t, authn, strings.Repeat("a", 40_000), 401, "longer than")
	harness.Equal(t, "tokens sent to the provider", provider.Requests("/introspect"), 0)
}

func TestKeyRotation(t *testing.T) {
	t.Parallel()
	provider := oauthtest.OIDC(t)
	options := using(provider, oauth.KindOIDC)
	options.CacheTTL = 0
	authn := newAuthenticator(t, options)
	old := provider.JWT(claims{"aud": resource})
	authenticated(t, authn, old)

	provider.RotateKey()
	authenticated(t, authn, provider.JWT(claims{"aud": resource}))
	authenticated(t, authn, old)
	harness.Equal(t, "fetches of the keys", provider.Requests("/jwks"), 2)

	provider.WithdrawOldKeys()
	run(t, authn)
	harness.Eventually(t, "the withdrawn key to be refused", func() bool { return statusOf(authn, bearing(old)) == 401 })
}

func TestNewKeyIsNotCalledWrongWhileOthersUseUpTheFetches(t *testing.T) {
	t.Parallel()
	provider, stranger := oauthtest.OIDC(t), oauthtest.OIDC(t)
	authn := newAuthenticator(t, using(provider, oauth.KindOIDC))
	stale := stranger.JWT(claims{"aud": resource, "iss": provider.URL, "iat": time.Now().Add(-time.Hour).Unix()})
	for range 10 {
		harness.Equal(t, "a token that is older than the keys", statusOf(authn, bearing(stale)), 401)
	}
	provider.RotateKey()
	fresh := provider.JWT(claims{"aud": resource, "iat": time.Now().Unix()})
	harness.Eventually(t, "the new key", func() bool {
		status := statusOf(authn, bearing(fresh))
		if status != 200 && status != 503 {
			t.Fatalf("a good token got %d", status)
		}
		return status == 200
	})
}

func TestRefusalNamesOnlyAHolderWhoIsVouchedFor(t *testing.T) {
	t.Parallel()
	provider, stranger := oauthtest.OIDC(t), oauthtest.OIDC(t)
	authn := newAuthenticator(t, using(provider, oauth.KindOIDC))
	refused(t, authn, provider.JWT(claims{"aud": resource, "exp": 1}), 401, "Subject: alice")
	refused(t, authn, provider.Opaque(claims{"aud": "elsewhere"}), 401, "Subject: alice")
	_, authErr := authn.Authenticate(t.Context(), bearing(stranger.JWT(claims{"aud": resource, "iss": provider.URL})))
	harness.Lacks(t, authErr.Err.Block(), "alice")
}

func TestOutage(t *testing.T) {
	t.Parallel()
	provider := oauthtest.OIDC(t)
	provider.SetDown(true)
	authn := newAuthenticator(t, using(provider, oauth.KindOIDC))
	jwt, opaque := provider.JWT(claims{"aud": resource}), provider.Opaque(claims{"aud": resource})
	header := refused(t, authn, jwt, 503, "answered 503")
	if header.Get("Retry-After") == "" || header.Get("WWW-Authenticate") != "" {
		t.Errorf("a 503 needs Retry-After and no challenge: %v", header)
	}

	provider.SetDown(false)
	harness.Eventually(t, "the first login", func() bool { return statusOf(authn, bearing(jwt)) == 200 })
	authenticated(t, authn, opaque)

	provider.SetDown(true)
	authenticated(t, authn, opaque)
	authenticated(t, authn, provider.JWT(claims{"aud": resource, "sub": "bob"}))
	refused(t, authn, provider.JWT(claims{"aud": "elsewhere"}), 401)
	provider.RotateKey()
	refused(t, authn, provider.JWT(claims{"aud": resource}), 503)
	before, start := provider.Requests("/introspect"), time.Now()
	for range 200 {
		harness.Equal(t, "a token that cannot be checked", statusOf(authn, bearing(provider.Opaque(claims{"aud": resource}))), 503)
	}
	atMost(t, "requests to a provider that is down", provider.Requests("/introspect")-before, 6, 2, start)
}

func atMost(t *testing.T, what string, got, burst int, perSecond float64, since time.Time) {
	t.Helper()
	if limit := burst + 1 + int(perSecond*time.Since(since).Seconds()); got > limit {
		t.Errorf("%s: %d, want at most %d", what, got, limit)
	}
}

func TestWrongClientSecretIsNotTheCallersFault(t *testing.T) {
	t.Parallel()
	provider := oauthtest.OIDC(t)
	options := using(provider, oauth.KindOIDC)
	token := provider.Opaque(claims{"aud": resource})
	options.OAuth.ClientSecret = "wrong"
	refused(t, newAuthenticator(t, options), token, 503, "MCP_OAUTH_CLIENT_SECRET")
	options.OAuth.ClientSecret = ""
	refused(t, newAuthenticator(t, options), token, 401, "no credentials")
}

func TestVerdictsAreCachedButNeverPastExpiry(t *testing.T) {
	t.Parallel()
	provider := oauthtest.OIDC(t)
	authn := newAuthenticator(t, using(provider, oauth.KindOIDC))
	token := provider.Opaque(claims{"aud": resource})
	provider.SetDelay(50 * time.Millisecond)
	var callers sync.WaitGroup
	for range 50 {
		callers.Go(func() { harness.Equal(t, "status", statusOf(authn, bearing(token)), 200) })
	}
	callers.Wait()
	harness.Equal(t, "checks of one token", provider.Requests("/introspect"), 1)

	expires := time.Now().Add(3 * time.Second).Truncate(time.Second)
	brief := provider.JWT(claims{"aud": resource, "exp": expires.Unix()})
	caller := authenticated(t, authn, brief)
	time.Sleep(time.Until(expires))
	refused(t, authn, brief, 401, "expired")
	harness.Equal(t, "still valid", authn.StillValid(caller), false)
}

func TestRevocationShowsWhenTheCacheRunsOut(t *testing.T) {
	t.Parallel()
	provider := oauthtest.OIDC(t)
	options := using(provider, oauth.KindOIDC)
	options.CacheTTL = 20 * time.Millisecond
	authn := newAuthenticator(t, options)
	token := provider.Opaque(claims{"aud": resource})
	authenticated(t, authn, token)
	provider.Revoke(token)
	harness.Eventually(t, "the authErr", func() bool { return statusOf(authn, bearing(token)) == 401 })
}

func TestFloodOfBadTokensStopsHere(t *testing.T) {
	t.Parallel()
	provider, stranger := oauthtest.OIDC(t), oauthtest.OIDC(t)
	options := using(provider, oauth.KindOIDC)
	options.CacheTTL = 0
	authn := newAuthenticator(t, options)
	regular := provider.Opaque(claims{"aud": resource})
	authenticated(t, authn, regular)
	unknownKey := stranger.JWT(claims{"aud": resource, "iss": provider.URL})
	start := time.Now()
	flood := func(address func(i int) string) {
		var senders sync.WaitGroup
		for sender := range 32 {
			senders.Go(func() {
				for i := range 40 {
					for _, token := range []string{fmt.Sprint("bad-", address(i), "-", sender, "-", i), unknownKey} {
						request := bearing(token)
						request.RemoteAddr = address(i)
						if statusOf(authn, request) == http.StatusOK {
							t.Errorf("admitted %s", token)
						}
					}
				}
			})
		}
		senders.Wait()
	}

	flood(func(int) string { return "198.51.100.1:1" })
	atMost(t, "checks for one address", provider.Requests("/introspect"), 1+30+64, 5, start)
	authenticated(t, authn, provider.Opaque(claims{"aud": resource}))

	flood(func(i int) string { return fmt.Sprintf("203.0.113.%d:1", i) })
	atMost(t, "checks for many addresses", provider.Requests("/introspect"), 2+100+64, 20, start)
	atMost(t, "fetches of the keys", provider.Requests("/jwks"), 4, 0.5, start)
	authenticated(t, authn, regular)
}

func TestManyGoodTokensAreNotAFlood(t *testing.T) {
	t.Parallel()
	provider := oauthtest.OIDC(t)
	authn := newAuthenticator(t, using(provider, oauth.KindOIDC))
	for range 300 {
		authenticated(t, authn, provider.Opaque(claims{"aud": resource}))
	}
}

func TestGroupsClaim(t *testing.T) {
	t.Parallel()
	provider := oauthtest.OIDC(t)
	for path, content := range map[string]claims{
		"groups":                              {"groups": []any{"a", 7, nil, claims{}}},
		"realm_access.roles":                  {"realm_access": claims{"roles": []string{"a", "7"}}},
		"https://example.com/groups":          {"https://example.com/groups": []string{"a", "7"}},
		"resource_access.skills.v2.app.roles": {"resource_access": claims{"skills.v2.app": claims{"roles": []string{"a", "7"}}}},
	} {
		options := using(provider, oauth.KindOIDC)
		options.OAuth.GroupsClaim = path
		authn := newAuthenticator(t, options)
		content["aud"] = resource
		harness.Equal(t, path, fmt.Sprint(authenticated(t, authn, provider.JWT(content)).Groups), "[a 7]")
		harness.Contains(t, notes(t, authn, provider.JWT(claims{"aud": resource, "teams": "a"})), `no "`+path+`" claim`, "teams")
	}
}

func TestDiscoveryIsNotTrustedBlindly(t *testing.T) {
	t.Parallel()
	var leaked atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { leaked.Store(true) }))
	defer other.Close()
	for says, document := range map[string]string{
		"calls itself":       `{"issuer": "ELSEWHERE", "introspection_endpoint": "ELSEWHERE"}`,
		"must use https":     `{"issuer": "SELF", "jwks_uri": "http://keys.invalid/"}`,
		"expected JSON":      `<html>`,
		"answered 307":       `{"issuer": "SELF", "introspection_endpoint": "SELF/moved"}`,
		"did not say":        `{"issuer": "SELF", "introspection_endpoint": "SELF/anything"}`,
		"must be the issuer": ``,
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case document == "":
				http.NotFound(w, r)
			case r.URL.Path == "/moved":
				http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
			default:
				fmt.Fprint(w, strings.NewReplacer("SELF", "http://"+r.Host, "ELSEWHERE", other.URL).Replace(document))
			}
		}))
		refused(t, newAuthenticator(t, auth.Options{OAuth: &oauth.Config{URL: server.URL, ClientID: "id", ClientSecret: "secret"}}), "an-opaque-token", 503, says)
		server.Close()
	}
	harness.Equal(t, "a token went elsewhere", leaked.Load(), false)
}

func TestMetadata(t *testing.T) {
	t.Parallel()
	provider := oauthtest.OIDC(t)
	options := using(provider, oauth.KindOIDC)
	options.OAuth.Scopes = []string{"skills:read", "offline_access"}
	response := httptest.NewRecorder()
	newAuthenticator(t, options).ServeMetadata(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://internal:8080/", nil))
	var document claims
	harness.Must(t, json.Unmarshal(response.Body.Bytes(), &document))
	harness.Equal(t, "document", fmt.Sprint(document["resource"], document["authorization_servers"], document["scopes_supported"]),
		resource+"["+provider.URL+"] [skills:read]")
}

func TestAuthorizationHeader(t *testing.T) {
	t.Parallel()
	provider := oauthtest.OIDC(t)
	authn := newAuthenticator(t, using(provider, oauth.KindOIDC))
	token := provider.JWT(claims{"aud": resource})
	for want, cases := range map[int][][]string{
		200: {{"bearer " + token}, {"Bearer   " + token + " "}},
		400: {{"Bearer"}, {"Bearer Bearer " + token}, {`Bearer "` + token + `"`}, {"Bearer ${TOKEN}"}, {"Bearer " + token, "Bearer " + token}},
		401: {nil, {token}, {"Basic " + token}},
	} {
		for i, values := range cases {
			request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, resource+"?access_token="+token, nil)
			request.Header["Authorization"] = values
			harness.Equal(t, fmt.Sprint("case ", i), statusOf(authn, request), want)
		}
	}
}
