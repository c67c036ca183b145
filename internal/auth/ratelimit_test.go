package auth_test

import (
	"fmt"
	"net/http"
	"net/netip"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/auth/oauth"
	"github.com/org/mcp-skills-server/internal/auth/oauthtest"
	"github.com/org/mcp-skills-server/internal/e2e/harness"
	"github.com/org/mcp-skills-server/internal/policy/policytest"
)

func TestRateLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		authn := newAuthenticator(t, auth.Options{RateLimit: 2})
		take := func(caller *auth.Caller) string {
			quota, header := authn.Take(caller, nil), http.Header{}
			quota.SetHeaders(header)
			return fmt.Sprintf("%t %s/%s retry=%s", quota.Allowed,
				header.Get("X-RateLimit-Remaining"), header.Get("X-RateLimit-Limit"), header.Get("Retry-After"))
		}
		harness.Equal(t, "first", take(&auth.Caller{Kind: auth.KindOAuth, Subject: "ann"}), "true 1/2 retry=")
		harness.Equal(t, "second", take(&auth.Caller{Kind: auth.KindOAuth, Subject: "ann"}), "true 0/2 retry=")
		harness.Equal(t, "third", take(&auth.Caller{Kind: auth.KindOAuth, Subject: "ann"}), "false 0/2 retry=1")
		harness.Equal(t, "another caller", take(&auth.Caller{Kind: auth.KindOAuth, Subject: "bob"}), "true 1/2 retry=")
		harness.Equal(t, "the stdio user", take(auth.Local()), "true / retry=")

		allowed := 0
		for range 1000 {
			time.Sleep(10 * time.Millisecond)
			if authn.Take(&auth.Caller{Kind: auth.KindOAuth, Subject: "ann"}, nil).Allowed {
				allowed++
			}
		}
		harness.Equal(t, "allowed in ten seconds of insisting", allowed, 20)
		time.Sleep(time.Hour)
		harness.Equal(t, "after a rest", take(&auth.Caller{Kind: auth.KindOAuth, Subject: "ann"}), "true 1/2 retry=")
	})
}

// The limiter forgets the callers it has not heard from, and never the one who keeps calling.
func TestRateLimitMemoryIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		authn := newAuthenticator(t, auth.Options{RateLimit: 1})
		quiet := &auth.Caller{Kind: auth.KindToken, Subject: "quiet"}
		authn.Take(quiet, nil)
		authn.Take(&auth.Caller{Kind: auth.KindOAuth, Subject: "ann"}, nil)
		for i := range 100_000 {
			authn.Take(&auth.Caller{Kind: auth.KindOAuth, Subject: fmt.Sprint(i)}, nil)
			if i%1000 == 0 && authn.Take(&auth.Caller{Kind: auth.KindOAuth, Subject: "ann"}, nil).Allowed {
				t.Fatalf("a busy caller was forgotten after %d others", i)
			}
		}
		harness.Equal(t, "the quiet caller was forgotten", authn.Take(quiet, nil).Allowed, true)
	})
}

func TestClientAddress(t *testing.T) {
	t.Parallel()
	authn := newAuthenticator(t, auth.Options{RateLimit: 0.001, TrustedProxies: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}})
	from := func(peer string, forwarded ...string) *http.Request {
		request := bearing("")
		request.RemoteAddr, request.Header["X-Forwarded-For"] = peer, forwarded
		return request
	}
	for want, request := range map[string]*http.Request{
		"192.0.2.1":   from("192.0.2.1:5", "198.51.100.9"),
		"192.0.2.2":   from("10.0.0.1:5", "198.51.100.9, 192.0.2.2"),
		"192.0.2.3":   from("[::ffff:10.0.0.1]:5", "198.51.100.9", "192.0.2.3:4711, 10.0.0.2"),
		"2001:db8::1": from("10.0.0.1:5", "[2001:db8::1]:80"),
		"10.0.0.1":    from("10.0.0.1:5", "198.51.100.9, <unknown>"),
		"":            from("@"),
	} {
		harness.Equal(t, "address", authn.ClientAddress(request), want)
	}
	allowed := func(request *http.Request) bool { return authn.Take(authenticated(t, authn, ""), request).Allowed }
	harness.Equal(t, "first", allowed(from("192.0.2.1:1")), true)
	harness.Equal(t, "an untrusted header", allowed(from("192.0.2.1:2", "198.51.100.9")), false)
	harness.Equal(t, "through the proxy", allowed(from("10.0.0.1:1", "2001:db8::1")), true)
	harness.Equal(t, "the same IPv6 network", allowed(from("10.0.0.1:1", "2001:db8::2")), false)
}

// BenchmarkAuthenticate measures all that the authenticator does for a request with a token that it has seen.
func BenchmarkAuthenticate(b *testing.B) {
	provider := oauthtest.OIDC(b)
	options := using(provider, oauth.KindOIDC)
	options.TokensFile, options.RateLimit = filepath.Join(b.TempDir(), "tokens.yaml"), 1e9
	rules := newPolicy(b, false, "version: 1\nrules: [{skills: [shared/**], everyone: true}]")
	static := create(b, options.TokensFile, auth.Token{Subject: "release-bot"})
	authn := newAuthenticator(b, options)
	for name, token := range map[string]string{"static": static, "JWT": provider.JWT(claims{"aud": resource})} {
		b.Run(name, func(b *testing.B) {
			request := bearing(token)
			b.ReportAllocs()
			for b.Loop() {
				caller, authErr := authn.Authenticate(request.Context(), request)
				if authErr != nil || policytest.VisibilityOf(rules, caller) == nil || !authn.Take(caller, request).Allowed {
					b.Fatal("not admitted")
				}
			}
		})
	}
}
