package access

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/org/mcp-skills-server/internal/auth/oauthtest"
	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

// awaitReload waits until the metric says that the file's last load went as given.
func (s *site) awaitReload(t *testing.T, admin, file string, successful float64) {
	t.Helper()
	harness.Eventually(t, "a reload of the "+file+" file", func() bool {
		gauge := s.Metrics(t, s.as(admin)...).Select("mcp_skills_config_last_reload_successful", "file", file)
		return len(gauge) == 1 && float64(gauge[0].Value) == successful
	})
}

func TestPolicyReloadsAndSurvivesBadEdits(t *testing.T) {
	t.Parallel()
	s := serveTeams(t)
	dev, admin := s.token(t, "dev"), s.token(t, "root", "--admin")
	changes := s.listen(t, dev, object{"toolsListChanged": true})
	changes.next(t)
	harness.Contains(t, s.load(t, dev, "style").Body, "Instructions for shared/style.")

	// As Notepad saves it.
	replace(t, s.policy, "\ufeffversion: 1\r\nrules:\r\n  - {skills: [\"hr/**\"], subjects: [dev]}\r\n")
	harness.Contains(t, changes.next(t), "notifications/tools/list_changed")
	harness.Equal(t, "after an edit", s.sees(t, dev), "salaries")
	harness.Lacks(t, s.load(t, dev, "style").Body, "Instructions for")

	replace(t, s.policy, "version: 1\nrules:\n  - {skills: [\"**\"], evryone: true}\n")
	harness.Contains(t, s.WaitForField(t, "file", "policy"), `"level":"ERROR"`, "old grants still hold", "line 3", "evryone", "everyone")
	s.awaitReload(t, admin, "policy", 0)
	harness.Contains(t, s.Get(t, "/status", s.as(admin)...).Body, `role="alert"`, "The policy file was refused", "old grants still hold", "evryone")
	harness.Equal(t, "after a bad edit", s.sees(t, dev), "salaries")

	harness.Must(t, os.Remove(s.policy))
	harness.Eventually(t, "the loss of the file", func() bool {
		return s.Metrics(t, s.as(admin)...).Sum("mcp_skills_config_reloads_total", "file", "policy", "result", "failed") == 2
	})
	harness.Equal(t, "with the file gone", s.sees(t, dev), "salaries")

	replace(t, s.policy, "version: 1\n")
	s.awaitReload(t, admin, "policy", 1)
	harness.Lacks(t, s.Get(t, "/status", s.as(admin)...).Body, "was refused")
	harness.Equal(t, "with no rule", s.sees(t, dev), "")
}

func TestPatternsThatMatchNoSkillAreNamed(t *testing.T) {
	t.Parallel()
	s := serveTeams(t)
	replace(t, s.policy, "version: 1\nrules:\n  - {skills: [hr/**, payments, Shared/**, legal/**], everyone: true}\n")
	harness.Contains(t, s.WaitForField(t, "pattern", "legal/**"), "matches no skill")
	harness.InOrder(t, s.Stderr(), `Policy line 3: \"payments\"`, `did you mean \"payments/**\"`, `did you mean \"shared/**\"`, `such as \"hr/salaries\"`)
	harness.Lacks(t, s.Stderr(), `hr/**`)

	harness.Must(t, os.RemoveAll(s.skills+"/hr"))
	s.WaitForField(t, "pattern", "hr/**")
	s.Stop(t)
	harness.Equal(t, "warnings of one pattern", strings.Count(s.Stderr(), `"pattern":"legal/**"`), 1)
}

func TestTokensFileSurvivesABadEdit(t *testing.T) {
	t.Parallel()
	s := serveTeams(t)
	admin := s.token(t, "root", "--admin")
	harness.Equal(t, "at first", s.sees(t, admin), allSkills)
	good := read(t, s.tokens)

	// The usual mistake: the token itself, where its hash belongs.
	const handMade = "a-token-from-a-password-manager"
	replace(t, s.tokens, good+"  - {subject: dev, sha256: "+handMade+"}\n")
	harness.Contains(t, s.WaitForField(t, "file", "tokens"), `"level":"ERROR"`, "sha256sum")
	s.awaitReload(t, admin, "tokens", 0)
	s.refuses(t, handMade, http.StatusUnauthorized)

	replace(t, s.tokens, good+"  - {subject: dev, sha256: "+hashOf(handMade)+"}\n")
	s.awaitReload(t, admin, "tokens", 1)
	harness.Equal(t, "once mended", s.sees(t, handMade), sharedOnly)
}

func TestWhoIsAnAdministratorWithoutALogin(t *testing.T) {
	t.Parallel()
	for _, setup := range []struct {
		args    []string
		sees    string
		metrics int
		warning string
	}{
		{nil, sharedOnly, http.StatusForbidden, ""},
		{[]string{"--public-url", publicURL}, sharedOnly, http.StatusForbidden, "Anyone who can reach"},
		{[]string{"--trusted-proxy", "127.0.0.1"}, sharedOnly, http.StatusForbidden, "Anyone who can reach"},
	} {
		s := newSite(t)
		s.start(t, nil, append(setup.args, "--policy-file", s.policy)...)
		harness.Equal(t, "skills", s.sees(t, ""), setup.sees)
		harness.Equal(t, "/metrics", s.Get(t, "/metrics").Status, setup.metrics)
		harness.Contains(t, s.Stderr(), setup.warning)
	}

	for status, args := range map[int][]string{http.StatusOK: nil, http.StatusForbidden: {"--allowed-host", "skills.example.com"}} {
		harness.Equal(t, "/status with no policy", newSite(t).start(t, nil, args...).Get(t, "/status").Status, status)
	}

	s := newSite(t)
	stdio, _ := harness.Client{}.Stdio(t, harness.Command{Args: []string{"--skills-dir", s.skills, "--policy-file", s.policy, "--tokens-file", s.tokens}})
	if tools := harness.ToolNames(t, stdio); !slices.Contains(tools, "salaries") || !slices.Contains(tools, "refresh_skills") {
		t.Errorf("the stdio user has only %v", tools)
	}
}

func TestPolicyMatchesVerifiedAddressesAndGUIDsInAnyCase(t *testing.T) {
	t.Parallel()
	const guid = "AAAAAAAA-BBBB-CCCC-DDDD-EEEEEEEEEEEE"
	provider := oauthtest.OIDC(t)
	s := serveWith(t, provider.Env(), `version: 1
rules:
  - {skills: ["shared/**"], domains: [example.com]}
  - {skills: ["payments/**"], emails: [Payer@example.com]}
  - {skills: ["hr/**"], subjects: [`+guid+`, "token:ci"]}
`)
	for _, caller := range []struct {
		claims claims
		sees   string
	}{
		{claims{"email": "payer@Example.com", "email_verified": true}, withPayments},
		{claims{"email": "payer@example.com"}, ""},
		{claims{"email": "payer@notexample.com", "email_verified": true}, ""},
		{claims{"sub": guid}, "salaries"},
		{claims{"sub": strings.ToLower(guid)}, "salaries"},
		{claims{"sub": "ci"}, ""},
		{claims{"sub": "token:ci"}, ""},
	} {
		caller.claims["aud"] = resource
		if got := s.sees(t, provider.JWT(caller.claims)); got != caller.sees {
			t.Errorf("%v sees %q, want %q", caller.claims, got, caller.sees)
		}
	}
}

func TestServerDoesNotStartWithABrokenFile(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	replace(t, s.policy, "rules: []\n")
	for explanation, args := range map[string][]string{
		`add "version: 1"`: {"--policy-file", s.policy},
		"absent.yaml":      {"--tokens-file", "absent.yaml"},
		"no PEM data":      {"--tls-cert-file", s.policy, "--tls-key-file", s.policy},
	} {
		harness.Contains(t, s.failsToStart(t, nil, args...), explanation)
	}
}

// failsToStart returns what the server says as it gives up.
func (s *site) failsToStart(t *testing.T, env []string, args ...string) string {
	t.Helper()
	result := harness.Command{Env: env, Args: append([]string{"--transport", "http", "--listen", "127.0.0.1:0", "--skills-dir", s.skills}, args...)}.Run(t)
	if result.Exit == 0 {
		t.Errorf("%q exited with 0", args)
	}
	return result.Stderr
}
