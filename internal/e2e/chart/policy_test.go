//go:build e2e && linux

package chart_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/e2e/harness"
	"github.com/org/mcp-skills-server/internal/policy"
)

func TestRemovingTheLastRuleNeverWidensAccess(t *testing.T) {
	t.Parallel()
	const closed = "admins: {}\nrules: []\nversion: 1\n"
	policyOf := func(flags ...string) string {
		data := render(t, flags...).find(t, "ConfigMap", fullName).Data
		if strings.Contains(data["config.yaml"], "policyFile") != (data["policy.yaml"] != "") {
			t.Errorf("the settings and the policy file disagree: %q", data)
		}
		return data["policy.yaml"]
	}
	for _, login := range []string{
		`oauth: {providerUrl: "https://login.example.com", audiences: [a]}`, `anonymous: true`, `tokens: {existingSecret: a}`,
		fmt.Sprintf(`tokens: {entries: [{subject: a, sha256: "%064d"}]}`, 1),
	} {
		with := func(policy string) string { return values(t, "auth: {"+login+", policy: "+policy+"}") }
		harness.Contains(t, template(t, with("{rules: []}")).Run(t).Stderr, "auth.policy has no rule", `"open"`, `"closed"`)
		if got := policyOf(with("{access: closed}")); got != closed {
			t.Errorf("%s, closed, has the policy %q", login, got)
		}
		if got := policyOf(with("{access: open}")); got != "" {
			t.Errorf("%s, open, has the policy %q", login, got)
		}
	}
	if got := policyOf(); got != closed {
		t.Errorf("the first install has the policy %q", got)
	}
	harness.Contains(t, policyOf(values(t, "auth: {policy: {access: open, admins: {groups: [a]}}}")), "everyone: true", "'**'")
	harness.Contains(t, template(t, values(t, "auth: {policy: {access: open, rules: [{skills: [a], groups: [a]}]}}")).Run(t).Stderr, "so that the rules decide")
}

// agree checks that the chart names, in one rendering, just those items that the server refuses.
func agree(t *testing.T, path string, items []harness.Object, flags []string, serverAccepts func(item string) bool) {
	t.Helper()
	nested := asJSON(t, items)
	for _, key := range slices.Backward(strings.Split(path, ".")) {
		nested = `{"` + key + `": ` + nested + "}"
	}
	stderr := template(t, append(flags, values(t, nested))...).Run(t).Stderr
	harness.Contains(t, stderr, "These values cannot work")
	for i, item := range items {
		if chart, server := !strings.Contains(stderr, fmt.Sprintf("%s[%d]", path, i)), serverAccepts(asJSON(t, item)); chart != server {
			t.Errorf("%.200s: the chart accepts it: %t, the server: %t", asJSON(t, item), chart, server)
		}
	}
}

func TestTheChartRefusesThePoliciesThatTheServerDoes(t *testing.T) {
	t.Parallel()
	patterns := []string{"", " a ", "payments/**", "!a", "a/", "/a", "./a", "skill://a", "a/SKILL.md", "{a,{b,c}}/[!x-z]", `a/[\]]`, strings.Repeat("a", 1025)}
	// Every string of up to four of the characters that have a meaning.
	for level := []string{""}; len(level[0]) < 4; patterns = append(patterns, level...) {
		var longer []string
		for _, start := range level {
			for _, next := range `a[]{}\^` {
				longer = append(longer, start+string(next))
			}
		}
		level = longer
	}
	var rules []harness.Object
	for _, pattern := range patterns {
		rules = append(rules, harness.Object{"skills": []string{pattern}, "everyone": true})
	}
	for _, key := range []string{"subjects", "groups", "emails", "domains"} {
		for _, name := range []string{
			"", " ", "a", "*", "a*", "a b", "a\tb", "a@example.com", "a@b@c", "a@", "@example.com", "<a@example.com>", "*.example.com",
			"https://example.com", "a,b", "@Gmail.com", "users.noreply.github.com", strings.Repeat("a", 257),
		} {
			rules = append(rules, harness.Object{"skills": []string{"a"}, key: []string{name}})
		}
	}
	google := values(t, `auth: {oauth: {providerUrl: "https://accounts.google.com", audiences: [a]}}`)
	agree(t, "auth.policy.rules", rules, []string{google}, func(rule string) bool {
		_, _, err := policy.CheckFile(harness.File(t, "policy.yaml", "version: 1\nrules: ["+rule+"]"), true)
		return err == nil
	})
	harness.Contains(t, template(t, values(t, "auth: {policy: {rules: [{skills: [a], evryone: true}]}}")).Run(t).Stderr, "'evryone'")
}

func TestTheChartRefusesTheTokensThatTheServerDoes(t *testing.T) {
	t.Parallel()
	var entries []harness.Object
	for key, tried := range map[string][]string{
		"expires": {"", "2030-01-31", "2030-02-31", "31/01/2030", "90d", "2030-01-31T12:00:00Z", "2030-01-31 12:00:00", "0001-01-01"},
		"subject": {" ", "a\nb", "a*"},
	} {
		for _, value := range tried {
			entry := harness.Object{"subject": "a", "sha256": fmt.Sprintf("%064d", len(entries))}
			entry[key] = value
			entries = append(entries, entry)
		}
	}
	agree(t, "auth.tokens.entries", entries, nil, func(entry string) bool {
		_, err := auth.ReadTokens(harness.File(t, "tokens.yaml", "version: 1\ntokens: ["+entry+"]"))
		return err == nil
	})
	blank := values(t, fmt.Sprintf(`auth: {tokens: {entries: [{subject: a, admin: true, sha256: "%064d", expires: }]}}`, 1))
	harness.Contains(t, template(t, blank).Run(t).Stderr, "/entries/0/expires")
}

func TestBlocksAndChannelsReachTheServer(t *testing.T) {
	t.Parallel()
	data := render(t, values(t, `
skills: {sources: [{location: "oci://127.0.0.1/a", prefix: team}, {location: "oci://127.0.0.1/a:next", prefix: team, channel: pilot}]}
auth: {policy: {rules: [{skills: ["**"], everyone: true, pin: true}], blocked: [{skills: [a], reason: Leaks}], channels: {pilot: {percent: 10}}}}`,
	)).find(t, "ConfigMap", fullName).Data
	harness.Contains(t, data["config.yaml"], "channel:\n  - \"pilot=team=oci://127.0.0.1/a:next\"", "source:\n  - \"team=oci://127.0.0.1/a\"")
	harness.Contains(t, data["policy.yaml"], "Leaks", "percent: 10", "pin: true")
	_, _, err := policy.CheckFile(harness.File(t, "policy.yaml", data["policy.yaml"]), false)
	harness.Must(t, err)
	for given, want := range map[string]string{
		`auth: {policy: {blocked: [{skills: [a]}]}}`:                                          "allows the rest",
		`auth: {policy: {access: open, blocked: [{skills: ["/a"]}]}}`:                         "auth.policy.blocked[0].skills",
		`auth: {policy: {access: open, blocked: [{skills: [], groups: [a]}]}}`:                "/blocked/0/skills",
		`skills: {sources: [{location: /a}, {location: /b, channel: pilot}, {location: /c}]}`: "List the channels last",
	} {
		harness.Contains(t, template(t, values(t, given)).Run(t).Stderr, want)
	}
}
