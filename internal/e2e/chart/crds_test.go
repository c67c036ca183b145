//go:build e2e && linux

package chart_test

import (
	"encoding/json"
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

// publishedCRDs returns kubectl's flags for the definitions that the Prometheus Operator and the Gateway API generate from
// their Go types. They come in those projects' modules, which nothing imports.
func publishedCRDs(t *testing.T) []string {
	t.Helper()
	operator := moduleDir(t, "github.com/prometheus-operator/prometheus-operator@v0.92.1", "h1:rHWuFo6SVya4FBSCNg2DCzyc4xAv54zk3eDTzp5mQZc=")
	gateway := moduleDir(t, "sigs.k8s.io/gateway-api@v1.6.3", "h1:lKpJa5bGlraC/QeACvCpsHLdmO6y0iKfzVl6gzaFEYc=")
	return []string{
		"--filename", filepath.Join(operator, "example/prometheus-operator-crd/monitoring.coreos.com_servicemonitors.yaml"),
		"--filename", filepath.Join(operator, "example/prometheus-operator-crd/monitoring.coreos.com_prometheusrules.yaml"),
		"--filename", filepath.Join(gateway, "config/crd/standard/gateway.networking.k8s.io_httproutes.yaml"),
	}
}

func moduleDir(t *testing.T, module, sum string) string {
	t.Helper()
	download := exec.CommandContext(t.Context(), "go", "mod", "download", "-json", module)
	download.Dir = t.TempDir() // Outside this module, whose go.sum would otherwise gain it.
	output, err := download.Output()
	var got struct{ Dir, Sum string }
	if err = errors.Join(err, json.Unmarshal(output, &got)); err != nil || got.Sum != sum {
		t.Fatalf("downloading %s, with the sum %s: %v\n%s", module, sum, err, output)
	}
	return got.Dir
}

// createStrictly refuses unknown and repeated fields too, of which Helm would only warn.
func (n namespace) createStrictly(t *testing.T, manifests string) harness.Result {
	t.Helper()
	command := n.kubectl(t, "create", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "--filename=-")
	command.Input = manifests
	return command.Run(t)
}

func customResourcesFitTheirDefinitions(t *testing.T, n namespace) {
	only := func(name string, flags ...string) string {
		return template(t, append(flags, "--namespace="+n.name, "--show-only=templates/"+name+".yaml")...).Output(t)
	}
	relabelled := "--set-json=monitoring.serviceMonitor.relabelings=" + `[{"action":"replace","sourceLabels":["__meta_kubernetes_pod_node_name"],"targetLabel":"node"}]`
	gitops := valueSets(t)["gitops"]
	all := only("httproute", gitops)
	for _, flag := range []string{values(t, monitored), gitops} {
		all += only("servicemonitor", flag, relabelled) + only("prometheusrule", flag)
	}
	if result := n.createStrictly(t, all); result.Exit != 0 || strings.Count(result.Stdout, "created") != 5 {
		t.Errorf("%s%s", result.Stdout, result.Stderr)
	}
	for _, mistake := range []struct{ right, wrong, says string }{
		{"metricRelabelings:", "metricRelabellings:", "unknown field"},
		{"action: replace", "action: rename", "Unsupported value"},
		{"for: 5m", "for: 5 minutes", "should match"},
	} {
		harness.Contains(t, n.createStrictly(t, strings.ReplaceAll(all, mistake.right, mistake.wrong)).Stderr, mistake.says)
	}
}
