package auth_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/org/mcp-skills-server/internal/auth/oauth"
	"github.com/org/mcp-skills-server/internal/auth/oauthtest"
	"github.com/org/mcp-skills-server/internal/e2e/harness"
	"github.com/org/mcp-skills-server/internal/policy/policytest"
)

func TestProviderURLs(t *testing.T) {
	t.Parallel()
	const entra = "entra https://login.microsoftonline.com/contoso.example/v2.0"
	for given, want := range map[string]string{
		"https://accounts.google.com/":                                            "google https://accounts.google.com",
		"https://github.com":                                                      "github https://github.com/login/oauth",
		"https://github.com/login/oauth":                                          "github https://github.com/login/oauth",
		"https://github.com.example.com":                                          "oidc https://github.com.example.com",
		"https://login.microsoftonline.com/Contoso.example":                       entra,
		"https://sts.windows.net/contoso.example/":                                entra,
		"https://login.microsoftonline.com/contoso.example/oauth2/v2.0/authorize": entra,
		"https://sso.example.com/realms/a/.well-known/openid-configuration":       "oidc https://sso.example.com/realms/a",
		"https://tenant.example.com/":                                             "oidc https://tenant.example.com/",
		"http://[::1]:9000":                                                       "oidc http://[::1]:9000",
		"https://login.microsoftonline.com":                                       "Use https://login.microsoftonline.com/TENANT_ID/v2.0",
		"https://login.microsoftonline.com/common/v2.0":                           "no Entra ID tenant",
		"htp://invalid-url":                                                       "URL: htp://invalid-url (typo: should be https)",
		"accounts.google.com":                                                     "must start with https://",
		"http://sso.example.com":                                                  "only on loopback",
		"http://127.0.0.1.example.com":                                            "only on loopback",
		"https://user:hunter2@sso.example.com":                                    "https://xxxxx@sso.example.com",
		"https://sso.example.com?realm=a":                                         "no query",
	} {
		kind, address, invalid := oauth.Locate(given, oauth.KindAuto)
		if invalid != nil {
			harness.Contains(t, invalid.Block(), "ERR_OAUTH_101", want)
		} else {
			harness.Equal(t, given, string(kind)+" "+address, want)
		}
	}
}

func TestEntra(t *testing.T) {
	t.Parallel()
	const group = "0a1b2c3d-0000-4000-8000-00000000abcd"
	provider := oauthtest.Entra(t)
	options := using(provider, oauth.KindEntra)
	options.OAuth.RequiredScopes = []string{"skills.read"}
	rules := newPolicy(t, false, "version: 1\nrules: [{skills: ['shared/**'], groups: ["+strings.ToUpper(group)+"]}]")
	authn := newAuthenticator(t, options)

	user := provider.JWT(claims{"oid": "object-id", "groups": []string{group}, "email": "a@example.com", "email_verified": true})
	caller := authenticated(t, authn, user)
	harness.Equal(t, "subject", caller.Subject, "object-id")
	harness.Equal(t, "an address without xms_edov", caller.Email, "")
	harness.Equal(t, "skills", policytest.Sees(rules, caller), policytest.SharedOnly)
	harness.Contains(t, notes(t, authn, user), "GUIDs", "xms_edov")
	harness.Equal(t, "e-mail", authenticated(t, authn, provider.JWT(claims{"email": "A@Example.com", "xms_edov": true})).Email, "a@example.com")

	authenticated(t, authn, provider.JWT(claims{"scp": nil, "roles": []string{"skills.read"}}))
	authenticated(t, authn, provider.JWT(claims{"scp": nil, "roles": []string{"skills.read"}, "azp": nil, "appid": oauthtest.ClientID}))
	authenticated(t, authn, provider.JWT(claims{"iss": "https://sts.windows.net/" + oauthtest.Tenant + "/", "aud": "api://" + oauthtest.ClientID}))
	harness.Contains(t, notes(t, authn, provider.JWT(claims{"_claim_names": claims{"groups": "src1"}})), "overage", "app roles")

	refused(t, authn, provider.JWT(claims{"iss": "https://sts.windows.net/another-tenant/"}), 401, "another issuer")
	refused(t, authn, provider.JWT(claims{"aud": "00000003-0000-0000-c000-000000000000"}), 401, "Expose an API")
	refused(t, authn, provider.JWT(claims{"scp": nil, "roles": []string{"skills.read"}, "azp": nil}), 401, "an ID token")
	refused(t, authn, provider.JWT(claims{"oid": nil}), 401, "an oid claim")
	refused(t, authn, provider.JWT(claims{"scp": nil}), 403, "no scope and no role")
	header := refused(t, authn, provider.JWT(claims{"scp": "other"}), 403, "short name")
	harness.Contains(t, header.Get("WWW-Authenticate"), `scope="`+oauthtest.ClientID+`/.default"`)
}

func TestGoogle(t *testing.T) {
	t.Parallel()
	provider := oauthtest.Google(t)
	options := using(provider, oauth.KindGoogle)
	options.OAuth.RequiredScopes = []string{"email"}
	rules := newPolicy(t, true, `
version: 1
rules:
  - {skills: ["shared/**"], everyone: true}
  - {skills: ["payments/**"], domains: [work.example]}
`)
	authn := newAuthenticator(t, options)
	for email, want := range map[string]string{
		"Ann@Work.example": policytest.WithPayments, "ann@gmail.com": "", "ann@notwork.example": "",
		"ann@work.example@other.example": "", "ann@wor\u212a.example": "",
	} {
		harness.Equal(t, email, policytest.Sees(rules, authenticated(t, authn, provider.Opaque(claims{"email": email, "email_verified": true, "hd": "work.example"}))), want)
	}
	unverified := provider.Opaque(claims{"email": "ann@work.example", "email_verified": false})
	harness.Equal(t, "an unverified address", policytest.Sees(rules, authenticated(t, authn, unverified)), "")
	harness.Contains(t, notes(t, authn, unverified), "email_verified")
	harness.Contains(t, strings.Join(rules.Explain(authenticated(t, authn, unverified)).Notes, ""), `"everyone" covers only`)

	refused(t, authn, provider.Opaque(claims{"aud": "another-app"}), 401, "Found: another-app")
	refused(t, authn, "ya29.unknown-token", 401, "expired, revoked or unknown")
	refused(t, authn, provider.JWT(nil), 401, "ID token")
	refused(t, authn, provider.Opaque(claims{"scope": "openid"}), 403)
	provider.SetDown(true)
	refused(t, authn, provider.Opaque(nil), 503)
}

func TestGitHub(t *testing.T) {
	t.Parallel()
	provider := oauthtest.GitHub(t)
	options := using(provider, oauth.KindGitHub)
	rules := newPolicy(t, true, `
version: 1
admins: {groups: [platform], subjects: [release-bot, "github:Boss"]}
rules:
  - {skills: ["shared/**"], everyone: true, groups: ["github:Acme"]}
  - {skills: ["payments/**"], groups: ["github:acme/payments"], emails: [ann@example.com]}
`)
	authn := newAuthenticator(t, options)
	var manyTeams []string
	for i := range 250 {
		manyTeams = append(manyTeams, fmt.Sprint("acme/team-", i))
	}
	for name, test := range map[string]struct {
		claims claims
		sees   string
	}{
		"a member":                     {claims{"orgs": []string{"ACME"}}, policytest.SharedOnly},
		"a team on the third page":     {claims{"teams": append(manyTeams, "acme/payments")}, policytest.WithPayments},
		"a verified address":           {claims{"email": "ann@example.com", "email_verified": true}, policytest.WithPayments},
		"an unverified address":        {claims{"email": "ann@example.com"}, ""},
		"a login":                      {claims{"login": "boss"}, policytest.AllSkills},
		"a stranger":                   {nil, ""},
		"names that anyone could take": {claims{"login": "release-bot", "orgs": []string{"platform"}}, ""},
		"a token without scopes":       {claims{"orgs": []string{"acme"}, "scopes": nil}, ""},
	} {
		harness.Equal(t, name, policytest.Sees(rules, authenticated(t, authn, provider.Opaque(test.claims))), test.sees)
	}
	caller := authenticated(t, authn, provider.Opaque(claims{"id": 583231}))
	harness.Equal(t, "subject", caller.Subject, "583231")
	harness.Equal(t, "a token without an expiry is given one", caller.Expires.IsZero(), false)

	refused(t, authn, provider.Opaque(claims{"aud": "another-app"}), 401, "this server's OAuth app")
	refused(t, authn, provider.Opaque(claims{"expires_at": time.Now().Add(-time.Minute)}), 401, "expired")
	refused(t, authn, "ghp_personal-token", 401, "Personal access tokens")

	options.OAuth.RequiredScopes = []string{"read:org", "user:email"}
	authn = newAuthenticator(t, options)
	authenticated(t, authn, provider.Opaque(claims{"scopes": []string{"admin:org", "user"}}))
	refused(t, authn, provider.Opaque(claims{"scopes": []string{"read:org", "user:follow"}}), 403)
	provider.SetDown(true)
	refused(t, authn, provider.Opaque(nil), 503)
}

func TestLoginByAuthorizationCode(t *testing.T) {
	t.Parallel()
	browser := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	for kind, provider := range map[oauth.Kind]*oauthtest.Provider{
		oauth.KindOIDC: oauthtest.OIDC(t), oauth.KindEntra: oauthtest.Entra(t),
		oauth.KindGoogle: oauthtest.Google(t), oauth.KindGitHub: oauthtest.GitHub(t),
	} {
		t.Run(string(kind), func(t *testing.T) {
			authn := newAuthenticator(t, using(provider, kind))
			provider.SetUser(claims{"sub": "42", "oid": "42", "id": 42})
			approve := func(login oauth.Login) string {
				address, authErr := authn.AuthorizationURL(t.Context(), login)
				if authErr != nil {
					t.Fatal(authErr.Err)
				}
				response := (&harness.Server{Client: browser}).Get(t, address)
				back, err := url.Parse(response.Header.Get("Location"))
				harness.Must(t, err)
				harness.Equal(t, "state after "+response.Body, back.Query().Get("state"), login.State)
				return back.Query().Get("code")
			}
			login := oauth.NewLogin(publicURL + "/callback")
			code := approve(login)
			token, authErr := authn.Exchange(bearing(""), login, code)
			if authErr != nil {
				t.Fatal(authErr.Err)
			}
			harness.Equal(t, "caller", authenticated(t, authn, token).Key(), "oauth:42")
			for name, code := range map[string]string{"a used code": code, "another login's code": approve(oauth.NewLogin(login.RedirectURI))} {
				if _, authErr := authn.Exchange(bearing(""), login, code); authErr == nil || authErr.Status != http.StatusUnauthorized {
					t.Errorf("%s: got %+v", name, authErr)
				}
			}
		})
	}
}
