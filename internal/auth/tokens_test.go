package auth_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/auth/oauth"
	"github.com/org/mcp-skills-server/internal/auth/oauthtest"
	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

func hashOf(token string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(token))) }

func TestStaticTokensBesideOAuth(t *testing.T) {
	t.Parallel()
	provider := oauthtest.OIDC(t)
	options := using(provider, oauth.KindOIDC)
	options.TokensFile, options.RateLimit = filepath.Join(t.TempDir(), "new", "tokens.yaml"), 0.001
	token := create(t, options.TokensFile, auth.Token{Subject: "alice", Groups: []string{"a: b", "#c", "null"}})
	expired := create(t, options.TokensFile, auth.Token{Subject: "old", Expires: time.Now().Add(-time.Minute)})
	authn := newAuthenticator(t, options)

	static, loggedIn := authenticated(t, authn, token), authenticated(t, authn, provider.JWT(claims{"aud": resource}))
	harness.Equal(t, "groups", strings.Join(static.Groups, "|"), "a: b|#c|null")
	harness.Equal(t, "the same subject", static.Subject, loggedIn.Subject)
	harness.Equal(t, "the same caller", static.Key() == loggedIn.Key(), false)
	harness.Equal(t, "each has a quota", authn.Take(static, nil).Allowed && authn.Take(loggedIn, nil).Allowed, true)
	refused(t, authn, expired, 401, "expired", "Subject: old")

	authenticated(t, authn, create(t, options.TokensFile, auth.Token{Subject: "just made"}))
	harness.Equal(t, "valid after another's change", authn.StillValid(static), true)

	_, err := auth.RevokeTokens(options.TokensFile, "alice")
	harness.Must(t, err)
	run(t, authn)
	harness.Eventually(t, "the revocation", func() bool { return !authn.StillValid(static) })
	refused(t, authn, token, 401, "revoked")
	harness.Equal(t, "static tokens sent to the provider", provider.Requests("/introspect"), 0)
}

func TestHandWrittenTokensFile(t *testing.T) {
	t.Parallel()
	path := harness.File(t, "tokens.yaml", fmt.Sprintf(`version: 1
tokens:
  - {sha256: %s, subject: admin, admin: true}
  - {sha256: "%s  -", subject: 12, expires: 2999-01-01}
  - {sha256: %s, subject: echo, expires: 2999-01-01T00:00:00+0100}
`, hashOf("any-random-text"), strings.ToUpper(hashOf("second")), hashOf("hashed-with-echo\n")))
	authn := newAuthenticator(t, auth.Options{TokensFile: path})
	admin := authenticated(t, authn, "any-random-text")
	harness.Equal(t, "administrator", admin.Admin, true)
	harness.Equal(t, "subject", authenticated(t, authn, "second").Subject, "12")
	refused(t, authn, hashOf("second"), 401)
	harness.Contains(t, notes(t, authn, "hashed-with-echo"), "line break")

	write(t, path, "version: 1\ntokens: [{sha256: "+hashOf("any-random-text")+", subject: admin}]")
	run(t, authn)
	harness.Eventually(t, "the demoted caller to lapse", func() bool { return !authn.StillValid(admin) })
	harness.Equal(t, "still an administrator", authenticated(t, authn, "any-random-text").Admin, false)
}

func TestTokensFileMistakes(t *testing.T) {
	t.Parallel()
	entry := "- {subject: a, sha256: " + hashOf("a")
	for entries, says := range map[string]string{
		"- mss_the-token-itself":                       "hashes, never tokens",
		"- {subject: a, sha256: mss_the-token-itself}": "64 hex digits",
		"- {subject: a, sha256: " + hashOf("") + "}":   "empty token",
		"- {subject: a}":                               "needs both",
		entry + "}\n" + entry + "}":                    "line 4: this token is also on line 3",
		entry + ", expires: 01/02/2030}":               "2030-01-31",
		entry + ", expires: 0001-01-01}":               "not a date",
		entry + ", expires: }":                         `"expires" is blank`,
		entry + ", expires: ''}":                       "an empty value",
		entry + ", expiry: 2030-01-01}":                `did you mean "expires"`,
	} {
		content := "version: 1\ntokens:\n" + entries
		path := harness.File(t, "tokens.yaml", content)
		_, err := auth.CreateToken(path, auth.Token{Subject: "b"})
		if err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "the-token-itself") {
			t.Errorf("%q: got %v, want %q and no token", entries, err, says)
		}
		kept, err := os.ReadFile(path)
		harness.Must(t, err)
		harness.Equal(t, "the file", string(kept), content)
	}
}

func TestCreateTokenLosesNothing(t *testing.T) {
	t.Parallel()
	target := harness.File(t, "real.yaml", "# Ask platform first.\r\n\r\nversion: 1\r\ntokens:\r\n  # For CI.\r\n  - {subject: a, sha256: "+hashOf("a")+"}\r\n\r\n# The end.\r\n")
	harness.Must(t, os.Chmod(target, 0o400))
	link := filepath.Join(t.TempDir(), "tokens.yaml")
	harness.Must(t, os.Symlink(target, link))
	tokens := make([]string, 12)
	var commands sync.WaitGroup
	for i := range tokens {
		commands.Go(func() { tokens[i], _ = auth.CreateToken(link, auth.Token{Subject: fmt.Sprint("bot-", i)}) })
	}
	commands.Wait()

	authn := newAuthenticator(t, auth.Options{TokensFile: target})
	for i, token := range tokens {
		harness.Equal(t, "subject", authenticated(t, authn, token).Subject, fmt.Sprint("bot-", i))
	}
	content, err := os.ReadFile(target)
	harness.Must(t, err)
	harness.InOrder(t, string(content), "# Ask platform first.", "# For CI.", hashOf("a"), "# The end.")
	harness.Lacks(t, string(content), tokens...)
	info, err := os.Stat(target)
	harness.Must(t, err)
	harness.Equal(t, "mode", info.Mode().Perm(), 0o400)
}

func FuzzTokensFile(f *testing.F) {
	f.Add("version: 1\ntokens:\n- &a {sha256: " + strings.Repeat("1", 64) + ", subject: a, expires: 2030-01-01}\n")
	path := filepath.Join(f.TempDir(), "file.yaml")
	f.Fuzz(func(t *testing.T, content string) {
		write(t, path, content)
		before, unreadable := auth.ReadTokens(path)
		if _, err := auth.CreateToken(path, auth.Token{Subject: "new"}); unreadable == nil && err == nil {
			after, err := auth.ReadTokens(path)
			harness.Must(t, err)
			harness.Equal(t, "tokens", len(after), len(before)+1)
		}
	})
}
