package search_test

import (
	"path/filepath"
	"testing"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

func TestNothingIsLoadedWhenNothingFits(t *testing.T) {
	t.Parallel()
	server := harness.StartHTTP(t, "--demo", "--log-format", "json")
	session := server.Connect(t)
	ask := func(query string) string {
		return harness.Text(harness.CallTool(t, session, "search_and_load", harness.Object{"query": query}))
	}
	harness.Contains(t, ask("report a broken chair on the third floor"), "none was loaded", "Nearest matches")
	harness.Contains(t, ask("request parental leave"), "No skill")
	server.WaitForField(t, "usage", "miss")
	if metrics := server.Metrics(t); metrics.Sum("mcp_skills_search_misses_total") != 2 || metrics.Sum("mcp_skills_invocations_total") != 0 {
		t.Errorf("want two misses and no load: %v", metrics.Select("mcp_skills_search_misses_total"))
	}
	found := ask("post mortem")
	harness.Contains(t, found, "Match 1 of 1", "incident-review")
	harness.Lacks(t, found, "weak")
	// Each has a word that no skill knows.
	harness.Contains(t, ask("take notes at the lecture"), "none was loaded")
	harness.Contains(t, ask("postmortem for the checkout outage"), "Match 1 of 1", "incident-review")
	harness.Lacks(t, server.FinalLog(t), "parental", "chair")
}

func testedSkills() harness.Files {
	return harness.Files{
		"refund/SKILL.md":                harness.Skill("refund", "Refund a payment to a customer.", "For example: give the customer their money back."),
		"refund/evals/trigger-eval.json": "\ufeff" + `[{"query":"refund this payment","should_trigger":true},{"query":"rotate the keys","should_trigger":false},{"query":"Give the customer their money back","should_trigger":true}]`,
		"keys/SKILL.md":                  harness.Skill("keys", "Rotate the signing keys of a service.", "Steps."),
		"keys/evals/evals.json":          `{"skill_name":"keys","evals":[{"id":1,"prompt":"rotate our signing keys"}]}`,
		"keys/trigger_tests.yaml":        "should_not_trigger_prompts: [{prompt: refund this payment}]\n",
	}
}

func TestEvalRunsTheAuthorsQueries(t *testing.T) {
	t.Parallel()
	good := testedSkills().Write(t)
	harness.Contains(t, harness.Command{Args: []string{"eval", good}}.Output(t), "4 passed, 0 failed, 1 skipped", "as an example", "not a model's choice")
	harness.Contains(t, harness.Command{Args: []string{"eval", "--demo"}}.Output(t), "12 passed, 0 failed")

	changed := testedSkills()
	changed["a-refund-payment/SKILL.md"] = harness.Skill("a-refund-payment", "Refund a payment to a customer.", "Refund this payment.")
	changed["keys/eval_set.json"] = "[{"
	bad := changed.Write(t)
	for format, want := range map[string][]string{
		"text":  {`FAILED refund should be found by "refund this payment": a-refund-payment is loaded`, "on the words: refund, payment", "eval_set.json: the file cannot be read", "ALIKE a-refund-payment and refund"},
		"json":  {`"winner": "a-refund-payment"`},
		"junit": {`failures="2"`, "<skipped"},
	} {
		result := harness.Run(t, "eval", bad, "--format", format)
		if harness.Contains(t, result.Stdout, want...); result.Exit != 1 {
			t.Errorf("eval exited with %d", result.Exit)
		}
	}
	harness.Contains(t, harness.Run(t, "diff", good, bad).Stdout, "flagged refund", "Test query that now fails")
	harness.Lacks(t, harness.Run(t, "diff", bad, bad).Stdout, "Test query")

	harness.Command{Args: []string{"new", filepath.Join(good, "order-pizza")}}.Output(t)
	harness.Contains(t, harness.Command{Args: []string{"eval", good}}.Output(t), "6 passed")
}
