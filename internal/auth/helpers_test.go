package auth_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/auth/oauth"
	"github.com/org/mcp-skills-server/internal/auth/oauthtest"
	"github.com/org/mcp-skills-server/internal/e2e/harness"
	"github.com/org/mcp-skills-server/internal/policy"
)

const (
	publicURL = "https://skills.example.com"
	resource  = publicURL + "/mcp"
)

type claims = oauthtest.Claims

func newAuthenticator(t testing.TB, options auth.Options) *auth.Authenticator {
	t.Helper()
	options.PublicURL = publicURL
	authn, err := auth.New(options)
	harness.Must(t, err)
	return authn
}

// using returns the options for a mock provider, with the default cache.
func using(provider *oauthtest.Provider, kind oauth.Kind) auth.Options {
	return auth.Options{CacheTTL: time.Minute, OAuth: &oauth.Config{
		URL: provider.URL, Kind: kind, ClientID: oauthtest.ClientID, ClientSecret: oauthtest.ClientSecret,
	}}
}

func run(t *testing.T, authn *auth.Authenticator) {
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		authn.Run(ctx)
	}()
	t.Cleanup(func() {
		stop()
		<-done
	})
}

func bearing(token string) *http.Request {
	request := httptest.NewRequestWithContext(context.Background(), http.MethodPost, resource, nil)
	request.Header.Set("Authorization", "Bearer "+token)
	return request
}

func authenticated(t testing.TB, authn *auth.Authenticator, token string) *auth.Caller {
	t.Helper()
	caller, authErr := authn.Authenticate(t.Context(), bearing(token))
	if authErr != nil {
		t.Fatalf("refused with %d: %s", authErr.Status, authErr.Err.Block())
	}
	return caller
}

// refused checks the status, that the explanation holds each part, and that it does not hold the token.
func refused(t *testing.T, authn *auth.Authenticator, token string, status int, parts ...string) http.Header {
	t.Helper()
	caller, authErr := authn.Authenticate(t.Context(), bearing(token))
	if authErr == nil {
		t.Fatalf("admitted %+v, want %d", caller, status)
	}
	if authErr.Status != status {
		t.Errorf("status %d, want %d: %s", authErr.Status, status, authErr.Err.Block())
	}
	header := http.Header{}
	authErr.SetHeaders(header)
	harness.Contains(t, authErr.Err.Block(), parts...)
	if len(token) > 8 {
		harness.Lacks(t, authErr.Err.Block()+header.Get("WWW-Authenticate"), token)
	}
	if explained := authn.Explain(t.Context(), token).Status; explained != status && status != http.StatusTooManyRequests {
		t.Errorf("token explain says %d, but the server says %d", explained, status)
	}
	return header
}

func statusOf(authn *auth.Authenticator, request *http.Request) int {
	if _, authErr := authn.Authenticate(request.Context(), request); authErr != nil {
		return authErr.Status
	}
	return http.StatusOK
}

func notes(t *testing.T, authn *auth.Authenticator, token string) string {
	return strings.Join(authn.Explain(t.Context(), token).Notes, "\n")
}

func create(t testing.TB, path string, entry auth.Token) string {
	t.Helper()
	token, err := auth.CreateToken(path, entry)
	harness.Must(t, err)
	return token
}

func write(t *testing.T, path, content string) {
	t.Helper()
	harness.Must(t, os.WriteFile(path, []byte(content), 0o600))
}

func newPolicy(t testing.TB, openSignUp bool, text string) *policy.Policy {
	t.Helper()
	rules, err := policy.New(policy.Options{File: harness.File(t, "policy.yaml", text), OpenSignUp: openSignUp})
	harness.Must(t, err)
	return rules
}
