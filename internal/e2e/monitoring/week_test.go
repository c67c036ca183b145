//go:build e2e

package monitoring_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/common/model"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
	"github.com/org/mcp-skills-server/internal/usage"
)

const day = 24 * time.Hour

// week is what two real replicas counted and logged, with each day's share moved to that day.
type week struct {
	start time.Time
	// values holds each series at the start and after each day.
	values map[string][8]float64
	logs   [2]string
}

func (w *week) note(t *testing.T, replica int, server *harness.Server, day int) {
	t.Helper()
	metrics := server.Metrics(t)
	for _, name := range []string{"build_info", "invocations_total", "search_misses_total", "searches_total", "feedback_total"} {
		for _, sample := range metrics.Select("mcp_skills_" + name) {
			series := sample.Metric.Clone()
			series["namespace"], series["job"], series["pod"] = "skills", "mcp-skills-server", model.LabelValue(podName(replica))
			key := strings.ReplaceAll(series.String(), ", ", ",")
			values := w.values[key]
			values[day] = float64(sample.Value)
			w.values[key] = values
		}
	}
}

// serve starts a Prometheus that has scraped the week every ten minutes. Each day's traffic came in the middle of it.
func (w *week) serve(t *testing.T) prometheus {
	t.Helper()
	var samples strings.Builder
	for _, series := range slices.Sorted(maps.Keys(w.values)) {
		for age := time.Duration(0); age <= 7*day; age += 10 * time.Minute {
			fmt.Fprintln(&samples, series, w.values[series][(age+day/2)/day], w.start.Add(age).Unix())
		}
	}
	data := t.TempDir()
	harness.Command{Path: harness.Tool(t, "promtool"), Args: []string{
		"tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=500h", harness.File(t, "week.txt", samples.String()+"# EOF\n"), data,
	}}.Output(t)
	return runPrometheus(t, harness.File(t, "prometheus.yml", ""), data)
}

func TestAKnownWeekGivesTheKnownAnswerEverywhere(t *testing.T) {
	t.Parallel()
	skills := harness.Skills(t, "deploy", "review", "idle")
	w := &week{start: time.Now().Add(-7 * day), values: map[string][8]float64{}}
	for replica := range 2 {
		file := filepath.Join(t.TempDir(), "log.json")
		server := harness.StartHTTP(t, "--skills-dir", skills, "--log-json-file", file, "--rate-limit", "0")
		call := func(name string, arguments harness.Object) {
			server.Call(t, "tools/call", harness.Object{"name": name, "arguments": arguments})
		}
		w.note(t, replica, server, 0)
		moved := 0
		for n := 1; n <= 7; n++ {
			for range n {
				call("deploy", nil)
			}
			if replica == 1 {
				call("review", nil)
				call("search_and_load", harness.Object{"query": "parental leave"})
			}
			call("send_feedback", harness.Object{"outcome": []string{"helped", "failed"}[replica], "skill": "deploy"})
			var log []byte
			harness.Eventually(t, "the day's log", func() bool {
				log, _ = os.ReadFile(file)
				return strings.Count(string(log), "Request complete: tools/call send_feedback") == n && strings.HasSuffix(string(log), "\n")
			})
			timestamp := fmt.Sprintf(`"timestamp":%q`, w.start.Add(time.Duration(n)*day-day/2).Format(time.RFC3339))
			w.logs[replica] += regexp.MustCompile(`"timestamp":"[^"]*"`).ReplaceAllString(string(log[moved:]), timestamp)
			moved = len(log)
			w.note(t, replica, server, n)
		}
	}

	for since, want := range map[string][4]int{"7d": {63, 56, 7, 7}, "1d": {15, 14, 1, 1}} {
		var report usage.Report
		harness.Must(t, json.Unmarshal([]byte(harness.Command{Input: w.logs[0], Args: []string{
			"usage", "-", harness.File(t, "log", w.logs[1]), "--since", since, "--skills-dir", skills, "--format", "json",
		}}.Output(t)), &report))
		if got := [4]int{report.Loads, report.Skills[0].Loads, report.Misses, report.Skills[0].Failed}; got != want || !slices.Equal(report.Unused, []string{"idle"}) {
			t.Errorf("since %s the command gives %v and the unused %v, want %v", since, got, report.Unused, want)
		}
	}

	p := w.serve(t)
	site := harness.StartHTTP(t, "--skills-dir", skills, "--prometheus-url", p.base)
	harness.Contains(t, site.Get(t, "/usage").Body, "All replicas", "<b>63</b> loads", "<b>1 <small>of 3</small></b> skills unused", "<b>7</b> searches",
		"<b>7 <small>helped</small></b> 7 failed, 0 missing", "Loads on each day: 3 5 7 9 11 13 15", "Misses on each day: 1 1 1 1 1 1 1")
	harness.Contains(t, site.Get(t, "/skills/deploy").Body, "56 loads in 7 days", "Loads on each day: 2 4 6 8 10 12 14")
	harness.Contains(t, harness.StartHTTP(t, "--skills-dir", skills, "--prometheus-url", p.base+"/wrong").Get(t, "/usage").Body, "Prometheus did not answer", "Only this replica")

	want := map[string]float64{
		"Loads": 63, "Skills never loaded": 1, "Misses": 7, "Reported as failed": 7, "Most used skills deploy": 56, "Most used skills review": 7,
		"Unused skills idle": 0, "Feedback helped": 7, "Feedback failed": 7, "Feedback missing": 0,
	}
	got := map[string]float64{}
	for _, panel := range dashboards(t)[2].Panels {
		for _, target := range panel.Targets {
			if !strings.Contains(target.Expr, "$__range") {
				continue
			}
			query := url.Values{"query": {asGrafana(strings.ReplaceAll(target.Expr, "$__range", "7d"))}}
			for _, sample := range api[struct{ Result model.Vector }](t, p, "query", query).Result {
				got[strings.TrimSpace(panel.Title+" "+string(sample.Metric["skill"]+sample.Metric["outcome"]))] = float64(sample.Value)
			}
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the owners' dashboard (-want +got):\n%s", diff)
	}
}
