package access

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/org/mcp-skills-server/internal/auth/oauthtest"
	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

func hashOf(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func TestStaticTokensFromCreationToRevocation(t *testing.T) {
	t.Parallel()
	s := serveTeams(t)
	bot := s.token(t, "release-bot", "--expires", "90d")
	for token, want := range map[string]string{
		bot: withPayments, s.token(t, "dev"): sharedOnly, s.token(t, "payer", "--group", "payments"): withPayments,
		s.token(t, "root", "--admin"): allSkills, s.token(t, "sre", "--group", "platform"): allSkills,
	} {
		harness.Equal(t, "skills", s.sees(t, token), want)
		harness.Contains(t, read(t, s.tokens), hashOf(token))
		harness.Lacks(t, read(t, s.tokens), token)
	}
	session := s.Connect(t, s.as(bot)...)
	harness.Contains(t, harness.Text(harness.CallTool(t, session, "refund", nil)), "Instructions for payments/refund.")

	list := harness.Command{Args: []string{"token", "list", "--tokens-file", s.tokens}}.Output(t)
	harness.InOrder(t, list, "SUBJECT", hashOf(bot)[:12], "release-bot", "payer", "payments", "root", "yes", "never")

	harness.Contains(t, s.revoke(t, hashOf(bot)[:12]), "release-bot")
	harness.Eventually(t, "the revocation", func() bool { return s.status(t, bot) != http.StatusOK })
	s.refuses(t, bot, http.StatusUnauthorized, `error="invalid_token"`, "ERR_OAUTH_104", "not known")
}

func TestTokenCommandsTakeNamesAsADirectoryShowsThem(t *testing.T) {
	t.Parallel()
	const objectID = "0A1B2C3D-0000-4000-8000-00000000ABCD"
	s := newSite(t)
	replace(t, s.policy, "version: 1\nrules:\n- {skills: [ldap/**], groups: ['CN=Pay,OU=Groups']}\n- {skills: [second/**], groups: [b]}\n")
	token := s.token(t, objectID, "--group", "CN=Pay,OU=Groups", "--group", "a,b")
	harness.InOrder(t, explain(t, nil, token, exitAccepted, "--tokens-file", s.tokens, "--policy-file", s.policy), hashOf(token)[:12], "ldap/**", "second/**")

	mistyped := harness.Run(t, "token", "revoke", objectID, "--tokens-file", s.tokens+".old")
	harness.Contains(t, mistyped.Stderr, "ERR_CONFIG_009", s.tokens+".old")
	harness.Contains(t, s.revoke(t, objectID), hashOf(token)[:12])
}

func TestStaticTokenExpires(t *testing.T) {
	t.Parallel()
	s := serveTeams(t)
	var token string
	withShortLife(t, func(lifetime time.Duration) bool {
		token = s.token(t, "visitor", "--expires", lifetime.String())
		return s.status(t, token) == http.StatusOK
	})
	harness.Eventually(t, "the expiry", func() bool { return s.status(t, token) != http.StatusOK })
	s.refuses(t, token, http.StatusUnauthorized, "The token has expired")
}

func TestStaticTokensWorkBesideAProviderAndNeverReachIt(t *testing.T) {
	t.Parallel()
	provider := oauthtest.OIDC(t)
	s := newSite(t)
	s.start(t, provider.Env(), "--tokens-file", s.tokens)
	static := s.token(t, "ci")
	harness.Equal(t, "without a policy, a static token sees", s.sees(t, static), allSkills)
	harness.Equal(t, "without a policy, a login sees", s.sees(t, provider.JWT(claims{"aud": s.URL})), allSkills)

	s.revoke(t, "ci")
	harness.Eventually(t, "the revocation", func() bool { return s.status(t, static) == http.StatusUnauthorized })
	harness.Equal(t, "introspections", provider.Requests("/introspect"), 0)
}

func TestMistakesInSendingATokenAreNamed(t *testing.T) {
	t.Parallel()
	s := serveTeams(t)
	token := s.token(t, "dev")
	s.secrets = append(s.secrets, token)
	for _, test := range []struct {
		query, authorization string
		status               int
		explanation          string
	}{
		{"?access_token=" + token, "", http.StatusUnauthorized, "A token in the URL is ignored"},
		{"", token, http.StatusUnauthorized, "does not start with Bearer"},
		{"", "Bearer ${SKILLS_TOKEN}", http.StatusBadRequest, "did not expand it"},
		{"", "Bearer ", http.StatusBadRequest, "is empty"},
		{"", "Bearer Bearer " + token, http.StatusBadRequest, "holds a space"},
		{"", "Bearer " + token + strings.Repeat("x", 33<<10), http.StatusUnauthorized, "longer than"},
	} {
		response := s.Do(t, http.MethodPost, "/mcp"+test.query, harness.Request(t, 1, "ping", nil),
			"Content-Type", "application/json", "Authorization", test.authorization)
		harness.Equal(t, test.explanation, response.Status, test.status)
		harness.Contains(t, response.Body, test.explanation)
		harness.Contains(t, response.Header.Get("WWW-Authenticate"), "Bearer ")
		harness.Lacks(t, response.Body, token)
	}
}

func TestTokenCommandsRefuseBadInputAndKeepTheFile(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.token(t, "kept")
	before := read(t, s.tokens)
	for fix, args := range map[string][]string{
		"--subject release-bot": {"create"},
		"12h or 90d":            {"create", "--subject", "x", "--expires", "2001-01-01"},
		"control characters":    {"create", "--subject", "two\nlines"},
		"token list":            {"revoke", "nobody"},
	} {
		result := harness.Run(t, append(append([]string{"token"}, args...), "--tokens-file", s.tokens)...)
		if result.Exit == 0 || result.Stdout != "" {
			t.Errorf("%q: exit %d, output %q", args, result.Exit, result.Stdout)
		}
		harness.Contains(t, result.Stderr, fix)
	}
	harness.Equal(t, "the tokens file", read(t, s.tokens), before)
}

func TestTokensStopWithTheirFile(t *testing.T) {
	t.Parallel()
	for name, edit := range map[string]func(t *testing.T, path string){
		"deleted": func(t *testing.T, path string) { harness.Must(t, os.Remove(path)) },
		"emptied": func(t *testing.T, path string) { replace(t, path, "") },
		"commented out": func(t *testing.T, path string) {
			replace(t, path, "# "+strings.ReplaceAll(read(t, path), "\n", "\r\n# "))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := serveTeams(t)
			token := s.token(t, "dev")
			good := read(t, s.tokens)
			changes := s.listen(t, token, object{"toolsListChanged": true})
			changes.next(t)
			edit(t, s.tokens)
			harness.Equal(t, "the stream gave", changes.next(t), "")
			s.refuses(t, token, http.StatusUnauthorized, "not known")
			replace(t, s.tokens, good)
			harness.Equal(t, "with the file back", s.sees(t, token), sharedOnly)
		})
	}
}

func TestRevocationHoldsDespiteAMistakeElsewhere(t *testing.T) {
	t.Parallel()
	entry := func(name, more string) string {
		return fmt.Sprintf("  - {subject: %s, sha256: %s%s}\n", name, hashOf("token-of-"+name), more)
	}
	for name, c := range map[string]struct{ test, demotedSees string }{
		"an unknown key": {entry("other", ", grups: [a]"), sharedOnly},
		"not YAML":       {"  - {subject: [\n", allSkills},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			const top = "version: 1\ntokens:\n"
			replace(t, s.tokens, top+entry("stayer", "")+entry("demoted", ", admin: true")+entry("leaver", "")+entry("commented", ""))
			s.start(t, nil, "--tokens-file", s.tokens, "--policy-file", s.policy)
			replace(t, s.tokens, top+entry("stayer", "")+entry("demoted", "")+"#"+entry("commented", "")+entry("new", "")+c.test)
			harness.Eventually(t, "the revocation", func() bool {
				harness.Equal(t, "the other's status", s.status(t, "token-of-stayer"), http.StatusOK)
				return s.status(t, "token-of-leaver") == http.StatusUnauthorized
			})
			s.refuses(t, "token-of-commented", http.StatusUnauthorized)
			s.refuses(t, "token-of-new", http.StatusUnauthorized)
			harness.Equal(t, "the other sees", s.sees(t, "token-of-stayer"), sharedOnly)
			harness.Equal(t, "the demoted administrator sees", s.sees(t, "token-of-demoted"), c.demotedSees)
		})
	}
}

// Some editors move the file away and then write a new one.
func TestSaveByRenameDropsNoRequest(t *testing.T) {
	t.Parallel()
	s := serveTeams(t)
	admin := s.token(t, "root", "--admin")
	harness.Equal(t, "before the save", s.status(t, admin), http.StatusOK)
	harness.Must(t, os.Rename(s.tokens, s.tokens+"~"))
	s.awaitReload(t, admin, "tokens", 0)
	harness.Equal(t, "during the save", s.status(t, admin), http.StatusOK)
	replace(t, s.tokens, read(t, s.tokens+"~"))
	s.awaitReload(t, admin, "tokens", 1)
}

func TestBlankExpiryIsAnError(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	replace(t, s.tokens, "version: 1\ntokens:\n  - subject: a\n    sha256: "+hashOf("a")+"\n    expires:\n")
	harness.Contains(t, s.failsToStart(t, nil, "--tokens-file", s.tokens), "line 5", "is blank", "remove the key")
}
