//go:build e2e

package monitoring_test

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/org/mcp-skills-server/internal/devtools/mcpclient"
	rules "github.com/org/mcp-skills-server/internal/devtools/monitoring"
	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

// prometheus is a real one with the shipped rules, which it evaluates more often than they ask.
type prometheus struct {
	base string
}

func podName(i int) string { return "skills-" + strconv.Itoa(i) }

func startPrometheus(t *testing.T, replicas []replica) prometheus {
	t.Helper()
	config := "global: {scrape_interval: 1s, evaluation_interval: 500ms}\nrule_files: [rules.yaml]\n" +
		"scrape_configs:\n- job_name: mcp-skills-server\n  static_configs:\n"
	for i, r := range replicas {
		config += fmt.Sprintf("  - {targets: [%q], labels: {namespace: skills, pod: %s}}\n", r.admin, podName(i))
	}
	dir := harness.Files{
		"prometheus.yml": config, "rules.yaml": strings.Replace(readFromRoot(t, rules.RulesPath), "interval: 1m", "interval: 500ms", 1),
	}.Write(t)
	p := runPrometheus(t, filepath.Join(dir, "prometheus.yml"), filepath.Join(dir, "data"))
	await(t, func() []string {
		if len(p.query(t, "up == 1")) < len(replicas) {
			return []string{"a scrape of every replica"}
		}
		return nil
	})
	return p
}

func runPrometheus(t *testing.T, config, data string) prometheus {
	t.Helper()
	address := harness.FreeAddress(t)
	harness.Command{Path: harness.Tool(t, "prometheus"), Args: []string{
		"--config.file", config, "--storage.tsdb.path", data, "--web.listen-address", address, "--enable-feature=exemplar-storage",
	}}.Start(t)
	harness.Eventually(t, "Prometheus to be ready", func() bool {
		_, err := mcpclient.ReadResponse(http.Get("http://" + address + "/-/ready")).Content()
		return err == nil
	})
	return prometheus{"http://" + address}
}

// await polls, gently enough for Prometheus, until nothing is missing.
func await(t *testing.T, missing func() []string) {
	t.Helper()
	for deadline := time.Now().Add(2 * harness.Timeout); ; time.Sleep(250 * time.Millisecond) {
		left := missing()
		if len(left) == 0 {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for:\n%s", strings.Join(left, "\n"))
		}
	}
}

func api[Data any](t *testing.T, p prometheus, path string, parameters url.Values) Data {
	t.Helper()
	response := harness.Get(t, p.base+"/api/v1/"+path+"?"+parameters.Encode())
	if response.Status != http.StatusOK {
		t.Fatalf("%s %v: %s", path, parameters, response.Body)
	}
	var body struct{ Data Data }
	harness.Must(t, json.Unmarshal([]byte(response.Body), &body))
	return body.Data
}

// asGrafana fills in the variables of a dashboard as it first opens.
func asGrafana(expr string) string {
	return strings.NewReplacer("$namespace", ".*", "$job", "mcp-skills-server", "$pod", ".*", "$__rate_interval", "10m", "$__range", "1h").Replace(expr)
}

// query leaves out NaN, which Grafana does not draw.
func (p prometheus) query(t *testing.T, expr string) model.Vector {
	t.Helper()
	vector := api[struct{ Result model.Vector }](t, p, "query", url.Values{"query": {asGrafana(expr)}}).Result
	return slices.DeleteFunc(vector, func(sample *model.Sample) bool { return math.IsNaN(float64(sample.Value)) })
}

// exemplars returns the trace ids that a query's dots lead to.
func (p prometheus) exemplars(t *testing.T, expr string) (ids []string) {
	t.Helper()
	type series struct {
		Exemplars []struct{ Labels map[string]string }
	}
	for _, s := range api[[]series](t, p, "query_exemplars", url.Values{"query": {asGrafana(expr)}}) {
		for _, exemplar := range s.Exemplars {
			ids = append(ids, exemplar.Labels["trace_id"])
		}
	}
	return ids
}

type activeAlert struct{ Labels, Annotations map[string]string }

func alertKey(name string, labels map[string]string) string {
	return strings.TrimSpace(name + " " + labels["severity"] + " " + labels["objective"])
}

// alerts returns those whose query has data. Whether they then fire is a matter of time, which promtool's cases cover.
func (p prometheus) alerts(t *testing.T) map[string]activeAlert {
	t.Helper()
	active := map[string]activeAlert{}
	for _, alert := range api[struct{ Alerts []activeAlert }](t, p, "alerts", nil).Alerts {
		active[alertKey(alert.Labels["alertname"], alert.Labels)] = alert
	}
	return active
}
