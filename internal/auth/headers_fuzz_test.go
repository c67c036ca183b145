package auth_test

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path/filepath"
	"strings"
	"testing"

	"github.com/org/mcp-skills-server/internal/auth"
)

// Nothing that a client writes in X-Forwarded-For changes the address that the trusted proxies saw.
func FuzzForwardedFor(f *testing.F) {
	f.Add("10.0.0.9, ::ffff:1.2.3.4", "[::1%eth0]:80,,")
	authn, err := auth.New(auth.Options{TrustedProxies: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}})
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, firstLine, claimed string) {
		for remote, lines := range map[string][]string{
			"192.0.2.7:1": {firstLine, claimed},
			"10.0.0.1:1":  {firstLine, claimed + ", 192.0.2.7, 10.0.0.2"},
			"10.0.0.2:1":  {claimed, "192.0.2.7:4711"},
		} {
			if got := authn.ClientAddress(&http.Request{RemoteAddr: remote, Header: http.Header{"X-Forwarded-For": lines}}); got != "192.0.2.7" {
				t.Errorf("from %s with %q: got %q", remote, lines, got)
			}
		}
		got := authn.ClientAddress(&http.Request{RemoteAddr: "10.0.0.1:1", Header: http.Header{"X-Forwarded-For": {firstLine, claimed}}})
		if address, err := netip.ParseAddr(got); err != nil || address.Zone() != "" {
			t.Errorf("%q is not a plain address", got)
		}
	})
}

// Only the token itself logs in, and an error's challenge is a header that repeats none of it.
func FuzzAuthorizationHeader(f *testing.F) {
	f.Add("Bearer ", "")
	f.Add("bearer  \"", "\" ")
	f.Add("Bearer ${", "}\r\nX: y")
	f.Add("", " Bearer")
	path := filepath.Join(f.TempDir(), "tokens.yaml")
	token, err := auth.CreateToken(path, auth.Token{Subject: "dev"})
	if err != nil {
		f.Fatal(err)
	}
	authn, err := auth.New(auth.Options{TokensFile: path, PublicURL: "https://skills.test"})
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		for _, value := range []string{before + token + after, before + after} {
			request := httptest.NewRequest(http.MethodPost, "/mcp", nil)
			request.Header.Set("Authorization", value)
			_, authErr := authn.Authenticate(t.Context(), request)
			words := strings.Fields(value)
			if authErr == nil {
				if len(words) != 2 || !strings.EqualFold(words[0], "Bearer") || words[1] != token {
					t.Errorf("%q logged in", value)
				}
				continue
			}
			header := http.Header{}
			authErr.SetHeaders(header)
			challenge := header.Get("WWW-Authenticate")
			if value == "Bearer "+token || strings.Contains(challenge+authErr.Err.Error(), token) ||
				strings.ContainsFunc(challenge, func(r rune) bool { return r < ' ' || r > '~' }) {
				t.Errorf("%q got %q: %v", value, challenge, authErr.Err)
			}
		}
	})
}
