package access

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

// everyAnswer returns what a caller gets from each row of every method and route.
func (s *site) everyAnswer(t *testing.T, token string) string {
	t.Helper()
	var answers strings.Builder
	for name, row := range methodRows("none") {
		if row.versions == nil {
			row.versions = []string{overSSE, legacy, modern}
		}
		for _, version := range row.versions {
			for _, params := range row.requests {
				fmt.Fprintln(&answers, name, s.firstAnswer(t, token, version, name, params))
			}
		}
	}
	for _, visits := range routeRows() {
		for _, v := range visits {
			fmt.Fprintln(&answers, v.path, s.Do(t, v.method, v.path, "", s.as(token)...).Body)
		}
	}
	return answers.String()
}

func (s *site) skillDigest(t *testing.T, token, skill string) string {
	t.Helper()
	var checked struct{ StructuredContent struct{ SkillDigest string } }
	s.ask(t, token, "tools/call", tool("check_skill", object{"skill": skill})).Reply(t).Decode(t, &checked)
	return checked.StructuredContent.SkillDigest
}

func releaseSite(t *testing.T, policy string, args ...string) *site {
	t.Helper()
	s := newSite(t)
	s.skills = harness.Files{
		"team/deploy/SKILL.md":       harness.Skill("deploy", "Deploy a service.", "See `inner/notes.md`.\n"),
		"team/deploy/inner/SKILL.md": harness.Skill("inner", classified, classified),
		"team/deploy/inner/notes.md": classified,
		"vault/keys/SKILL.md":        harness.Skill("keys", classified+": rotate the keys of a service.", classified),
	}.Write(t)
	replace(t, s.policy, policy)
	return s.start(t, nil, append([]string{"--tokens-file", s.tokens, "--policy-file", s.policy, "--public-url", publicURL, "--pin", "vault/keys"}, args...)...)
}

const openPolicy = "version: 1\nrules: [{skills: ['**'], everyone: true}]\n"

func TestEveryMethodAndRouteUnderABlock(t *testing.T) {
	t.Parallel()
	s := releaseSite(t, openPolicy)
	user, admin := s.token(t, "user"), s.token(t, "root", "--admin")
	// This also fills every cache.
	harness.Contains(t, s.everyAnswer(t, user), classified)

	replace(t, s.policy, openPolicy+fmt.Sprintf("blocked:\n  - {skills: [team/deploy/inner], reason: Leaks}\n  - {digests: [%q], reason: <Bad> release}\n", s.skillDigest(t, user, "keys")))
	harness.Eventually(t, "the blocks", func() bool { return s.sees(t, user) == "deploy" })
	harness.Lacks(t, s.everyAnswer(t, user), classified)
	for _, token := range []string{user, admin} {
		harness.Contains(t, s.load(t, token, "keys").Body, "ERR_MCP_319", "release")
		harness.Contains(t, s.ask(t, token, "tools/call", tool("read_skill_file", object{"skill": "deploy", "path": "inner/notes.md"})).Body, "Leaks")
		harness.Lacks(t, s.Get(t, "/.well-known/agent-skills/index.json", s.as(token)...).Body, classified)
	}
	harness.Contains(t, s.Get(t, "/skills/vault/keys", s.as(admin)...).Body, classified, "Blocked.", "&lt;Bad&gt; release")

	// A digest covers scripts and their modes, so the next version is free.
	harness.Files{"vault/keys/run.sh": "#!/bin/sh\n"}.WriteTo(t, s.skills)
	harness.Eventually(t, "the new version", func() bool { return s.sees(t, user) == "deploy keys" })

	replace(t, s.policy, openPolicy+"blocked: [{subjects: [root], reason: Has left}]\n")
	harness.Eventually(t, "the caller's block", func() bool { return s.sees(t, admin) == "" })
	harness.Lacks(t, s.everyAnswer(t, admin), classified, "Deploy a service")
	harness.Contains(t, s.load(t, admin, "deploy").Body, "Has left")
}

func TestABlockTellsNothingOfAHiddenSkill(t *testing.T) {
	t.Parallel()
	s := releaseSite(t, "version: 1\nrules: [{skills: [team/deploy], everyone: true}]\nblocked: [{skills: [vault/keys, 'vault/**'], reason: "+classified+"}]\n")
	harness.Lacks(t, s.everyAnswer(t, s.token(t, "user")), classified, "ERR_MCP_319")
}

func TestMistakenBlocksAreRefused(t *testing.T) {
	t.Parallel()
	for policy, want := range map[string]string{
		"version: 1\nblocked: [{skills: [a]}]":              "everyone: true",
		openPolicy + "blocked: [{skills: [], groups: [a]}]": "skills is empty",
		openPolicy + "blocked: [{reason: x}]":               "names nothing",
		openPolicy + "blocked: [{digests: [sha256:abc]}]":   "not a digest",
		openPolicy + "channels: {pilot: {percent: 101}}":    "0 to 100",
	} {
		result := harness.Run(t, "--demo", "--validate-config", "--policy-file", harness.File(t, "policy.yaml", policy))
		harness.Contains(t, result.Stdout+result.Stderr, want)
	}
}

func TestABlockThatMatchesNoSkillIsNamed(t *testing.T) {
	t.Parallel()
	s := releaseSite(t, openPolicy+"blocked: [{subjects: [gone]}, {skills: [piloted/new, vault/keys, keys]}]\n",
		"--channel", "pilot="+harness.Skills(t, "piloted/new"))
	harness.Contains(t, s.WaitForField(t, "pattern", "keys"), "matches no skill", `did you mean \"**/keys\"`)
	harness.Equal(t, "warnings", strings.Count(s.FinalLog(t), `"pattern":`), 1)
}

func TestValidationNamesAChannelThatNoSourceHas(t *testing.T) {
	t.Parallel()
	result := harness.Run(t, "--demo", "--validate-config", "--channel", "pilot="+harness.Skills(t, "a"),
		"--policy-file", harness.File(t, "policy.yaml", openPolicy+"channels: {pilot: {percent: 1}, pliot: {percent: 10}}"))
	harness.Equal(t, "the exit code", result.Exit, 0)
	harness.Contains(t, result.Stdout, `nobody gets the channel "pliot"`)
	harness.Lacks(t, result.Stdout, `channel "pilot"`)
}

func TestEveryMethodAndRouteInAndOutOfAChannel(t *testing.T) {
	t.Parallel()
	const piloted, secret = "PILOTED", "UNRELEASED"
	channel := harness.Files{
		"vault/keys/SKILL.md": harness.Skill("keys", piloted+": rotate the keys of a service.", piloted),
		"team/new/SKILL.md":   harness.Skill("new", piloted+" and added.", piloted),
		"hr/plans/SKILL.md":   harness.Skill("plans", secret, secret),
	}.Write(t)
	rules := "version: 1\nrules: [{skills: ['team/*', 'vault/*'], everyone: true}]\n"
	s := releaseSite(t, rules+"channels: {pilot: {groups: [finance]}}\n", "--channel", "pilot="+channel)
	pilot, other := s.token(t, "pilot", "--group", "finance"), s.token(t, "other")

	inChannel := s.everyAnswer(t, pilot)
	harness.Contains(t, inChannel, piloted)
	harness.Lacks(t, inChannel, classified, secret)
	harness.Lacks(t, s.everyAnswer(t, other), piloted, secret)
	harness.Equal(t, "the channel's skills", s.sees(t, pilot), "deploy keys new")
	harness.Contains(t, s.WaitForField(t, "channel", "pilot"), "pilot")

	var tokens []string
	for i := range 24 {
		tokens = append(tokens, s.token(t, fmt.Sprint("user", i)))
	}
	var before []string
	for i, percent := range []int{25, 60, 100} {
		// The marker shows when the edit is in force.
		marker := fmt.Sprint("step ", i)
		replace(t, s.policy, rules+fmt.Sprintf("channels: {pilot: {percent: %d}}\nblocked: [{subjects: [other], reason: %s}]\n", percent, marker))
		harness.Eventually(t, marker, func() bool { return strings.Contains(s.load(t, other, "deploy").Body, marker) })
		now := slices.DeleteFunc(slices.Clone(tokens), func(token string) bool { return !strings.Contains(s.load(t, token, "keys").Body, piloted) })
		if len(now) <= len(before) || (len(now) == len(tokens)) != (percent == 100) || slices.ContainsFunc(before, func(token string) bool { return !slices.Contains(now, token) }) {
			t.Errorf("at %d%%, %d callers of %d are in the channel, after %d", percent, len(now), len(tokens), len(before))
		}
		before = now
	}
}

func TestAnOpenStreamHearsOfAChannelAndABlock(t *testing.T) {
	t.Parallel()
	channel := harness.Files{"team/deploy/SKILL.md": harness.Skill("deploy", "Deploy a service.", "Another body.\n")}.Write(t)
	s := releaseSite(t, openPolicy, "--channel", "pilot="+channel)
	for _, edit := range []string{"channels: {pilot: {everyone: true}}", "channels: {pilot: {everyone: true}}\nblocked: [{skills: [team/deploy]}]"} {
		body, headers := encode(t, modern, "subscriptions/listen", object{"notifications": object{"toolsListChanged": true}})
		stream := s.open(t, http.MethodPost, "/mcp", body, s.as(s.token(t, fmt.Sprint("user", len(edit))), headers...))
		stream.next(t)
		replace(t, s.policy, openPolicy+edit)
		harness.Contains(t, stream.next(t), "tools/list_changed")
	}
}

func TestAnAliasKeepsAnOldNameLoading(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	renamed := func(name, aliases string) string {
		return "---\nname: " + name + "\ndescription: Use when testing.\naliases: " + aliases + "\n---\nBody of " + name + ".\n"
	}
	harness.Files{
		"shared/expenses/SKILL.md": renamed("expenses", "[receipts, style, hr/payroll]"),
		"hr/bonus/SKILL.md":        renamed("bonus", "[perks, shared/perks]"),
	}.WriteTo(t, s.skills)
	s.start(t, nil, "--tokens-file", s.tokens, "--policy-file", s.policy)
	user := s.token(t, "user")
	load := func(name string) string {
		return s.ask(t, user, "tools/call", tool("load_skill", object{"skill": name})).Body
	}
	for _, answer := range []string{load("receipts"), load("shared/receipts"), s.load(t, user, "receipts").Body} {
		harness.Contains(t, answer, "Body of expenses.", "renamed")
	}
	harness.Lacks(t, load("style")+load("hr/payroll"), "Body of expenses.")
	harness.Lacks(t, load("perks")+load("shared/perks"), "bonus")
}
