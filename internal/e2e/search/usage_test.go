package search_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

func TestFeedbackAndQueriesAreScrubbedLimitedAndReported(t *testing.T) {
	t.Parallel()
	skills := testedSkills().Write(t)
	server := harness.StartHTTP(t, "--skills-dir", skills, "--log-format", "json", "--log-level", "ERROR", "--record-queries")
	session := server.Connect(t)
	call := func(tool string, arguments harness.Object) string {
		return harness.Text(harness.CallTool(t, session, tool, arguments))
	}
	secrets := []string{"ghp_" + strings.Repeat("aB3", 12), "hunter2", "ana@example.com", "4111 1111 1111 1111"}
	call("send_feedback", harness.Object{"outcome": "failed", "skill": "refund", "note": fmt.Sprintf("=SUM(1) scripts/refund-a-payment.sh wants %s, password: %s, %s, %s %s", secrets[0], secrets[1], secrets[2], secrets[3], strings.Repeat("long ", 900))})
	harness.Contains(t, call("send_feedback", harness.Object{"outcome": "helped"}), "names no skill")
	for _, query := range []string{"booking parental leave", "Parental leave: book"} {
		call("search_skills", harness.Object{"query": query})
	}
	harness.Lacks(t, call("load_skill", harness.Object{"skill": "refund"})+call("check_skill", harness.Object{"skill": "refund"}), "SUM")
	for range 9 {
		harness.Contains(t, call("send_feedback", harness.Object{"outcome": "missing"}), "Recorded")
	}
	harness.Contains(t, call("send_feedback", harness.Object{"outcome": "missing"}), "ERR_MCP_309")

	log := server.FinalLog(t)
	harness.Lacks(t, log, append(secrets, strings.Repeat("long ", 110))...)
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	fmt.Fprint(writer, "not JSON\r\n", strings.Repeat("x", 1<<20), "\n", strings.ReplaceAll(log, "\n{", "\r\n[pod/a] {"))
	harness.Must(t, writer.Close())
	report := harness.Command{Args: []string{"usage", harness.File(t, "log.gz", zipped.String()), "--skills-dir", skills, "--format", "csv"}}.Output(t)
	harness.Contains(t, report, "skill,refund,,,1,1,0,1,", "unused,keys,", "miss,,,,2,1,,,,,,Parental leave: book", "'=SUM(1) scripts/refund-a-payment.sh", "total,,,,9,,,,,,,reported as missing")
	harness.Contains(t, harness.Command{Args: []string{"usage", "-", "--until", "2020-01-01"}, Input: log}.Output(t), "Loads: 0.")
}

func TestUsageRefusesALogInTheDefaultFormat(t *testing.T) {
	t.Parallel()
	server := harness.StartHTTP(t, "--demo", "--log-format", "text")
	harness.CallTool(t, server.Connect(t), "load_skill", harness.Object{"skill": "commit-message"})
	server.Stop(t)
	result := harness.Command{Args: []string{"usage", "--demo", "-"}, Input: server.Stderr()}.Run(t)
	harness.Equal(t, "the report", result.Stdout, "")
	harness.Contains(t, result.Stderr, "--log-format json")
}

func TestGoingThroughTheCatalogIsNoUseAndEverySkillIsCounted(t *testing.T) {
	t.Parallel()
	ids := make([]string, 5000)
	for i := range ids {
		ids[i] = fmt.Sprint("skill-", i)
	}
	server := harness.StartHTTP(t, "--skills-dir", harness.Skills(t, ids...), "--log-format", "json", "--rate-limit", "0")
	for _, id := range ids[:40] {
		server.Call(t, "resources/read", harness.Object{"uri": "skill://" + id + "/SKILL.md"})
	}
	// More than 500 of them, from the whole catalog, and the last twice.
	for i := len(ids) - 1; i >= 40; i -= 9 {
		server.Call(t, "tools/call", harness.Object{"name": ids[i]})
	}
	server.Call(t, "tools/call", harness.Object{"name": "skill-4999"})
	harness.Eventually(t, "the loads, and the first three reads", func() bool { return server.Metrics(t).Sum("mcp_skills_invocations_total") == 556 })
	metrics := server.Metrics(t)
	harness.Equal(t, "the series", metrics.Sum("mcp_skills_invocation_series"), 5000)
	harness.Equal(t, "the unused", metrics.Sum("mcp_skills_unused"), 5000-555)
	for skill, want := range map[string]float64{"skill-4999": 2, "skill-4998": 0, "skill-4990": 1, "skill-40": 1, "skill-39": 0, "_other": 0} {
		harness.Equal(t, skill, metrics.Sum("mcp_skills_invocations_total", "skill", skill), want)
	}
	harness.Contains(t, server.Get(t, "/usage").Body, "Only this replica", "<b>556</b> loads")
	harness.Contains(t, harness.Command{Args: []string{"usage", "-"}, Input: server.FinalLog(t)}.Output(t), "Loads: 556.")
}

func TestUsageNamesTheLaptopsThatAreBehind(t *testing.T) {
	t.Parallel()
	var log strings.Builder
	for i, update := range []string{"asleep r1 r1", "current r1 r2", "stuck r1 r2", "current r2 r2", "stuck r1 r2"} {
		parts := strings.Fields(update)
		fmt.Fprintf(&log, `{"timestamp":"2026-03-0%dT09:00:00Z","subject":%q,"client_revision":%q,"revision":%q}`+"\n", i+1, parts[0], parts[1], parts[2])
	}
	report := harness.Command{Args: []string{"usage", "-", "--format", "csv"}, Input: log.String()}.Output(t)
	harness.Contains(t, report, "asleep,2026-03-01,it has not asked", "stuck,2026-03-05,its updates do not complete")
	harness.Lacks(t, report, "current")
}
