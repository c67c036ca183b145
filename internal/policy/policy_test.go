package policy_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"unicode/utf16"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/e2e/harness"
	"github.com/org/mcp-skills-server/internal/policy"
	"github.com/org/mcp-skills-server/internal/policy/policytest"
)

const teamPolicy = `version: 1
admins: {groups: [platform]}
rules:
  - {skills: ["shared/**"], everyone: true}
  - skills: ["payments/**"]
    groups: [payments, 007]
    subjects: [release-bot, "token:deploy", anonymous]
`

func newPolicy(t *testing.T, options policy.Options) *policy.Policy {
	t.Helper()
	rules, err := policy.New(options)
	harness.Must(t, err)
	return rules
}

func policyOf(t *testing.T, text string) *policy.Policy {
	t.Helper()
	return newPolicy(t, policy.Options{File: harness.File(t, "policy.yaml", text)})
}

// anonymous is the caller that a server without a login sees, who keeps their grant between requests.
func anonymous(t *testing.T) *auth.Caller {
	t.Helper()
	authn, err := auth.New(auth.Options{})
	harness.Must(t, err)
	caller, _ := authn.Authenticate(t.Context(), nil)
	return caller
}

func member(groups ...string) *auth.Caller {
	return &auth.Caller{Kind: auth.KindOAuth, Subject: "ann", Groups: groups}
}

func TestPolicy(t *testing.T) {
	t.Parallel()
	rules := policyOf(t, teamPolicy)
	for name, test := range map[string]struct {
		caller *auth.Caller
		sees   string
	}{
		"no group":                    {member(), policytest.SharedOnly},
		"a group":                     {member("x", "payments"), policytest.WithPayments},
		"a group that looks numeric":  {member("007"), policytest.WithPayments},
		"a group in another case":     {member("Payments"), policytest.SharedOnly},
		"an administrator's group":    {member("platform"), policytest.AllSkills},
		"a subject":                   {&auth.Caller{Kind: auth.KindToken, Subject: "release-bot"}, policytest.WithPayments},
		"a token's subject":           {&auth.Caller{Kind: auth.KindToken, Subject: "deploy"}, policytest.WithPayments},
		"the same at the provider":    {&auth.Caller{Kind: auth.KindOAuth, Subject: "deploy"}, policytest.SharedOnly},
		"its prefix at the provider":  {&auth.Caller{Kind: auth.KindOAuth, Subject: "token:deploy"}, policytest.SharedOnly},
		"an administrator's token":    {&auth.Caller{Kind: auth.KindToken, Subject: "x", Admin: true}, policytest.AllSkills},
		"the stdio user":              {auth.Local(), policytest.AllSkills},
		"an account called local":     {&auth.Caller{Kind: auth.KindOAuth, Subject: "local"}, policytest.SharedOnly},
		"an anonymous, remote caller": {anonymous(t), policytest.SharedOnly},
	} {
		harness.Equal(t, name, policytest.Sees(rules, test.caller), test.sees)
		harness.Equal(t, name+" is an administrator", policytest.IsAdmin(rules, test.caller), test.sees == policytest.AllSkills)

		var forwarded auth.Caller
		encoded, err := json.Marshal(test.caller)
		harness.Must(t, err)
		harness.Must(t, json.Unmarshal(encoded, &forwarded))
		harness.Equal(t, name+" on another replica", forwarded.Key()+policytest.Sees(rules, &forwarded), test.caller.Key()+test.sees)
	}
	key := func(caller *auth.Caller) string { return policytest.VisibilityOf(rules, caller).Key() }
	harness.Equal(t, "equal rights share a view", key(member("payments")), key(member("007", "x")))
	harness.Equal(t, "other rights share a view", key(member("payments")) == key(member()), false)

	tied := policyOf(t, "version: 1\nadmins: {subjects: ['oauth:github:Ann', 'oauth:']}")
	harness.Equal(t, "a second name tied to its kind", policytest.IsAdmin(tied, &auth.Caller{Kind: auth.KindOAuth, Subject: "1", Alias: "github:ann"}), true)
	harness.Equal(t, "no second name", policytest.IsAdmin(tied, member()), false)

	harness.Equal(t, "without a policy", policytest.Sees(newPolicy(t, policy.Options{}), member()), policytest.AllSkills)
	harness.Equal(t, "with no rules", policytest.Sees(policyOf(t, "version: 1"), member()), "")
}

func TestPatternsMatchEitherUnicodeForm(t *testing.T) {
	forms := []string{"caf\u00e9", "cafe\u0301"}
	for _, written := range forms {
		visible := policytest.VisibilityOf(policyOf(t, "version: 1\nrules: [{everyone: true, skills: ["+written+"/**]}]"), member())
		for _, folder := range forms {
			harness.Equal(t, written+" allows "+folder, visible.Allows(folder+"/menu"), true)
		}
		harness.Equal(t, "another folder", visible.Allows("cafe/menu"), false)
	}
}

func TestPolicyAsPeopleSaveIt(t *testing.T) {
	t.Parallel()
	utf16LE := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(teamPolicy)) {
		utf16LE = append(utf16LE, byte(unit&0xff), byte(unit>>8))
	}
	for name, text := range map[string]string{
		"BOM and CRLF":  "\ufeff" + strings.ReplaceAll(teamPolicy, "\n", "\r\n"),
		"UTF-16":        string(utf16LE),
		"tabs":          strings.ReplaceAll(teamPolicy, "\n  ", "\n\t"),
		"markers":       "---\n" + teamPolicy + "---\n",
		"single values": "version: '1'\nrules:\n- {skills: shared/**, everyone: Yes}\n- {skills: payments/**, groups: payments}",
		"JSON":          `{"version": 1, "rules": [{"skills": ["{shared,payments}/**"], "groups": ["payments"]}]}`,
	} {
		harness.Equal(t, name, policytest.Sees(policyOf(t, text), member("payments")), policytest.WithPayments)
	}
}

func TestPolicyMistakesNameTheLineAndTheFix(t *testing.T) {
	t.Parallel()
	const top = "version: 1\nrules:\n"
	for text, says := range map[string]string{
		"":                                        "empty",
		"rules: []":                               `add "version: 1"`,
		"version: 2\nnovelty: true":               `line 1: version "2" is not supported`,
		top + "- {skills: [a], group: [b]}":       `line 3: unknown key "group"; did you mean "groups"?`,
		top + "- {skills: [a]}":                   "names nobody",
		top + "- {everyone: true}":                "names no skills",
		top + "- {skills: [a/], everyone: true}":  `write "a/**"`,
		top + "- {skills: [/a], everyone: true}":  "patterns match ids",
		top + "- {skills: ['!a'], groups: [b]}":   "can only allow",
		top + "- {skills: ['a['], groups: [b]}":   "not a valid pattern",
		top + "- {skills: [**], groups: [b]}":     "in quotes",
		top + "- {skills: [a], groups: ['*']}":    "no wildcards",
		top + "- {skills: a, subjects: '*@b'}":    "no wildcards",
		top + "- {skills: a, emails: 'a@b;c@d'}":  "several addresses",
		top + "- {skills: a, domains: 'a.b,c.d'}": "not a domain",
		top + "- {skills: [a], groups: ['']}":     "empty value",
		top + "- {skills: [a], everyone: maybe}":  "true or false",
		top + "- {skills: [a], emails: ['*@b']}":  `use "domains"`,
		top + "- {skills: a, domains: gmail.com}": "anyAccount",
		top + "- skills: a\n  groups: b, c":       "line 4: write a list as [b, c]",
		top + "- {skills: a, groups: b}\nrules:":  "already set",
		"version: 1\nadmins: [ann]":               "the keys are domains, emails, groups, subjects",
		"version: 1\nadmins: {everyone: true}":    `unknown key "everyone"`,
		strings.Repeat("#", 9<<20):                "larger than",
	} {
		_, _, err := policy.CheckFile(harness.File(t, "policy.yaml", text), true)
		if err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%.60q: got %v, want %q", text, err, says)
		}
	}
}

// Kubernetes writes a new folder, and then swaps the link that every file's own link goes through.
func TestPolicyReloadsFromAKubernetesVolume(t *testing.T) {
	t.Parallel()
	volume := t.TempDir()
	publish := func(text string) {
		dir, err := os.MkdirTemp(volume, "..version") //nolint:usetesting // It must be inside the volume.
		harness.Must(t, err)
		write(t, filepath.Join(dir, "policy.yaml"), text)
		harness.Must(t, os.Symlink(filepath.Base(dir), filepath.Join(volume, "..data_tmp")))
		harness.Must(t, os.Rename(filepath.Join(volume, "..data_tmp"), filepath.Join(volume, "..data")))
	}
	publish(teamPolicy)
	path := filepath.Join(volume, "policy.yaml")
	harness.Must(t, os.Symlink("..data/policy.yaml", path))
	rules := newPolicy(t, policy.Options{File: path})
	var changes atomic.Int32
	rules.OnChange(func() { changes.Add(1) })
	go rules.Run(t.Context())
	caller := anonymous(t)
	harness.Equal(t, "before", policytest.Sees(rules, caller), policytest.SharedOnly)

	publish(strings.Replace(teamPolicy, "shared/**", "hr/*", 1))
	harness.Eventually(t, "the change", func() bool { return changes.Load() == 1 })
	harness.Equal(t, "after", policytest.Sees(rules, caller), "hr/pay")
}

func FuzzPolicyFile(f *testing.F) {
	f.Add(teamPolicy)
	path := filepath.Join(f.TempDir(), "file.yaml")
	f.Fuzz(func(t *testing.T, content string) {
		write(t, path, content)
		if rules, err := policy.New(policy.Options{File: path}); err == nil && policytest.IsAdmin(rules, &auth.Caller{Kind: auth.KindAnonymous}) {
			t.Error("a policy made an anonymous caller an administrator")
		}
	})
}

func write(t *testing.T, path, content string) {
	t.Helper()
	harness.Must(t, os.WriteFile(path, []byte(content), 0o600))
}
