package access

import (
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

func TestAuditEventsIgnoreTheLogLevelAndSurviveShutdown(t *testing.T) {
	t.Parallel()
	const loads, traceID = 50, "4bf92f3577b34da6a3ce929d0e0e4736"
	traced := []string{"traceparent", "00-" + traceID + "-00f067aa0ba902b7-01"}
	file := filepath.Join(t.TempDir(), "log.json")
	s := serveTeams(t, "--log-level", "ERROR", "--log-json-file", file)
	dev := s.token(t, "dev")
	s.load(t, dev, "salaries", traced...)
	s.load(t, dev, "never-existed", traced...)
	s.load(t, "mss_unknown", "style", traced...)
	s.Get(t, "/metrics", s.as(dev, traced...)...)
	for range loads {
		s.load(t, dev, "style", traced...)
	}
	s.Stop(t)

	loaded := logLine{
		Level: "INFO", Audit: "load", Subject: "dev", Auth: "token", Client: "e2e", Address: "127.0.0.1", TraceID: traceID,
		Skill: "shared/style", Digest: "sha256:" + hashOf(read(t, s.skills+"/shared/style/SKILL.md")),
	}
	denied := []logLine{
		{Level: "WARNING", Audit: "denial", Subject: "dev", Auth: "token", Client: "e2e", Address: "127.0.0.1", TraceID: traceID, Target: "hr/salaries", Reason: "hidden by policy"},
		{Level: "WARNING", Audit: "denial", Client: "e2e", Address: "127.0.0.1", TraceID: traceID, Target: "tools/call", Reason: "Unauthorized"},
		{Level: "WARNING", Audit: "denial", Subject: "dev", Auth: "token", Address: "127.0.0.1", TraceID: traceID, Target: "/metrics", Reason: "Forbidden"},
	}
	prose := cmpopts.IgnoreFields(logLine{}, "Message", "Error")
	for _, log := range []string{s.Stderr(), read(t, file)} {
		events := auditEvents(t, log, "load")
		harness.Equal(t, "load events", len(events), loads)
		for _, event := range events {
			if diff := cmp.Diff(loaded, event, prose); diff != "" {
				t.Fatal(diff)
			}
			harness.Contains(t, event.Message, "Skill invocation complete: style")
		}
		anyOrder := cmpopts.SortSlices(func(a, b logLine) bool { return a.Target < b.Target })
		if diff := cmp.Diff(denied, auditEvents(t, log, "denial"), prose, anyOrder); diff != "" {
			t.Error(diff)
		}
		harness.Contains(t, log, `"error":"ERR_`)
		harness.Lacks(t, log, dev, "mss_unknown", "Request complete")
	}
}

func TestFloodOfDenialsIsSummarised(t *testing.T) {
	t.Parallel()
	const flood = 300
	s := serveTeams(t, "--log-level", "ERROR")
	noisy, quiet := s.token(t, "noisy"), s.token(t, "quiet")
	for range flood {
		s.load(t, noisy, "salaries")
	}
	s.load(t, quiet, "salaries")
	s.Stop(t)

	own, summarised := map[string]int{}, map[string]int{}
	for _, event := range auditEvents(t, s.Stderr(), "denial") {
		own[event.Subject]++
	}
	for _, event := range auditEvents(t, s.Stderr(), "denial_summary") {
		summarised[event.Caller] += event.Count
	}
	harness.Equal(t, "denials accounted for", own["noisy"]+summarised["token:noisy"], flood)
	harness.Equal(t, "the quiet caller's own events", own["quiet"], 1)
	if own["noisy"] > flood/2 {
		t.Errorf("%d of %d denials got a line each", own["noisy"], flood)
	}
}
