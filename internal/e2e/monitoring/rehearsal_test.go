//go:build e2e

package monitoring_test

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/org/mcp-skills-server/internal/auth/oauthtest"
	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

// runbookOf follows an alert's link.
func runbookOf(t *testing.T, alert activeAlert) string {
	t.Helper()
	_, anchor, _ := strings.Cut(alert.Annotations["runbook_url"], "runbooks.md#")
	for section := range strings.SplitSeq(readFromRoot(t, "docs/runbooks.md"), "\n## ") {
		if strings.HasPrefix(strings.ToLower(section), anchor+"\n") {
			return section
		}
	}
	t.Fatalf("no runbook at #%s", anchor)
	return ""
}

// logSearches returns the patterns of a runbook's "logs | grep" commands.
func logSearches(runbook string) (searches []*regexp.Regexp) {
	for _, pattern := range matches("logs \\\\?\\| grep (?:-E )?'?([^'`]+)", runbook) {
		searches = append(searches, regexp.MustCompile(pattern))
	}
	return searches
}

// responder may open only the panels, and search only for the lines, that the runbook names.
type responder struct {
	prometheus
	runbook string
}

// open returns a panel's lines by the value of a label.
func (r responder) open(t *testing.T, title string, label model.LabelName) map[string]float64 {
	t.Helper()
	harness.Contains(t, r.runbook, `"`+title+`"`)
	all, lines := panels(t), map[string]float64{}
	expr := all[slices.IndexFunc(all, func(p panel) bool { return p.Title == title })].Targets[0].Expr
	await(t, func() []string {
		for _, sample := range r.query(t, expr) {
			lines[string(sample.Metric[label])] = float64(sample.Value)
		}
		if len(lines) == 0 {
			return []string{"data in " + title}
		}
		return nil
	})
	t.Logf("%s: %v", title, lines)
	return lines
}

func TestRehearseTheRunbookForASlowProvider(t *testing.T) {
	t.Parallel()
	const delay = 1200 * time.Millisecond
	provider, collector, skills := oauthtest.OIDC(t), harness.StartCollector(t), harness.Skills(t, "deploy")
	withCacheFor := func(ttl string) harness.Command {
		return harness.Command{Args: []string{"--skills-dir", skills, "--oauth-cache-ttl", ttl}, Env: collector.Env()}
	}
	replicas := startReplicas(t, provider, withCacheFor("1ms"), withCacheFor("1ms"))
	prom := startPrometheus(t, replicas)
	load := func(r replica, login []string) {
		r.Call(t, "tools/call", harness.Object{"name": "deploy"}, login...).Decode(t, &struct{}{})
	}

	// The page, and the runbook that it links to.
	provider.SetDelay(delay)
	var page activeAlert
	await(t, func() []string {
		crowd(replicas, func(r replica) { load(r, newLogin(provider)) })
		if page = prom.alerts(t)["MCPSkillsLatencyBudgetBurn critical call"]; page.Labels == nil {
			return []string{"the page"}
		}
		return nil
	})
	sre := responder{prom, runbookOf(t, page)}
	if _, failing := prom.alerts(t)["MCPSkillsAvailabilityBudgetBurn warning availability"]; failing {
		t.Error("slowness spent the availability budget")
	}

	// Step 1: it is not one pod.
	await(t, func() []string {
		if pods := sre.open(t, "p95 by pod", "pod"); pods[podName(0)] < 1 || pods[podName(1)] < 1 {
			return []string{"both pods to look slow"}
		}
		return nil
	})

	// Step 2: the stage, and that stage's row of the table.
	stages := sre.open(t, "p95 by stage", "stage")
	for stage, p95 := range stages {
		if stage != "authentication" && p95 >= stages["authentication"] {
			t.Errorf("%s is as slow as authentication: %v", stage, stages)
		}
	}
	if calls := sre.open(t, "Identity provider p95", "call"); calls["introspection"] < 1 {
		t.Errorf("the provider does not look slow: %v", calls)
	}
	if hits := sre.open(t, "Token cache hits", "")[""]; hits > 0 {
		t.Errorf("the cache hit rate is %v", hits)
	}

	// Step 3: one request in the logs, and one behind an exemplar.
	line := replicas[0].WaitForLog(t, logSearches(sre.runbook)[0].String())
	t.Log(line)
	if waited, err := strconv.ParseFloat(matches(`authentication_ms=([\d.]+)`, line)[0], 64); err != nil || waited < float64(delay.Milliseconds()) {
		t.Errorf("the line does not show the wait: %s", line)
	}
	all := panels(t)
	objective := all[slices.IndexFunc(all, func(p panel) bool { return strings.HasPrefix(p.Title, page.Labels["objective"]+":") })]
	await(t, func() []string {
		dots := prom.exemplars(t, objective.Targets[0].Expr)
		for _, span := range collector.Spans() {
			took := time.Duration(span.Proto.GetEndTimeUnixNano() - span.Proto.GetStartTimeUnixNano())
			if span.Name == "authentication" && took >= delay && slices.Contains(dots, span.TraceID) {
				return nil
			}
		}
		return []string{"an exemplar whose trace shows the wait"}
	})

	// The remedies, with the provider still slow: a longer cache asks it once for a token, and JWTs never.
	harness.Contains(t, sre.runbook, "Raise `--oauth-cache-ttl`", "JWTs")
	mended := startReplicas(t, provider, withCacheFor("10m"))[0]
	before, login := provider.Requests("/introspect"), newLogin(provider)
	for range 5 {
		load(mended, login)
		load(replicas[0], harness.Bearer(provider.JWT(oauthtest.Claims{"aud": audience})))
	}
	if asked := provider.Requests("/introspect") - before; asked != 1 {
		t.Errorf("ten loads asked the provider %d times", asked)
	}
}
