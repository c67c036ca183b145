//go:build e2e

package monitoring_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/org/mcp-skills-server/internal/devtools/mcpclient"
	rules "github.com/org/mcp-skills-server/internal/devtools/monitoring"
	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

// notification is what Alertmanager posts to a webhook.
type notification struct {
	Status string
	Alerts []activeAlert
}

// startAlertmanager returns its address, and what it sends to whoever is paged.
func startAlertmanager(t *testing.T) (string, <-chan notification) {
	t.Helper()
	pages := make(chan notification, 100)
	pager := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var page notification
		if err := json.NewDecoder(r.Body).Decode(&page); err != nil {
			t.Error(err)
		}
		pages <- page
	}))
	t.Cleanup(pager.Close)
	config := harness.File(t, "alertmanager.yml", fmt.Sprintf(`
route:
  receiver: nobody
  group_by: [alertname]
  group_wait: 0s
  group_interval: 1s
  routes: [{matchers: [severity=critical], receiver: pager}]
receivers: [{name: nobody}, {name: pager, webhook_configs: [{url: %q}]}]
`, pager.URL))
	address := harness.FreeAddress(t)
	harness.Command{Path: harness.Tool(t, "prometheus-alertmanager"), Args: []string{
		"--config.file", config, "--storage.path", t.TempDir(), "--web.listen-address", address, "--cluster.listen-address=",
	}}.Start(t)
	harness.Eventually(t, "Alertmanager to be ready", func() bool {
		_, err := mcpclient.ReadResponse(http.Get("http://" + address + "/-/ready")).Content()
		return err == nil
	})
	return address, pages
}

func TestABrokenPolicyPagesThroughAlertmanagerUntilItIsMended(t *testing.T) {
	t.Parallel()
	const valid = "version: 1\nrules: [{skills: ['**'], everyone: true}]\n"
	policy := harness.File(t, "policy.yaml", valid)
	server := harness.StartHTTP(t, "--skills-dir", harness.Skills(t, "deploy"), "--policy-file", policy, "--admin-listen", "127.0.0.1:0")
	alertmanager, pages := startAlertmanager(t)
	// Only the waits differ from the shipped rules. Those of other alerts stay, so that none fires before the first scrape.
	shipped := strings.Replace(readFromRoot(t, rules.RulesPath), "interval: 1m", "interval: 500ms", 1)
	dir := harness.Files{
		"rules.yaml": regexp.MustCompile(`(?m)for: 1m$`).ReplaceAllString(shipped, "for: 1s"),
		"prometheus.yml": fmt.Sprintf(`
global: {scrape_interval: 1s, evaluation_interval: 500ms}
rule_files: [rules.yaml]
alerting: {alertmanagers: [{static_configs: [{targets: [%q]}]}]}
scrape_configs: [{job_name: mcp-skills-server, static_configs: [{targets: [%q], labels: {namespace: skills}}]}]
`, alertmanager, strings.TrimPrefix(server.Ready["adminUrl"], "http://")),
	}.Write(t)
	runPrometheus(t, filepath.Join(dir, "prometheus.yml"), filepath.Join(dir, "data"))

	for _, step := range []struct{ policy, status string }{{"rules: [", "firing"}, {valid, "resolved"}} {
		harness.Must(t, os.WriteFile(policy, []byte(step.policy), 0o600))
		select {
		case page := <-pages:
			alert := page.Alerts[0]
			if page.Status != step.status || alert.Labels["alertname"] != "MCPSkillsConfigReloadFailing" || alert.Labels["namespace"] != "skills" {
				t.Fatalf("want the alert %s, got %+v", step.status, page)
			}
			harness.Contains(t, alert.Annotations["description"], "The policy file is invalid")
			harness.Contains(t, runbookOf(t, alert), "MCPSkillsConfigReloadFailing")
		case <-time.After(2 * harness.Timeout):
			t.Fatalf("no %s alert arrived", step.status)
		}
	}
}
