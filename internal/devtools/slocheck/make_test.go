//go:build e2e

package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

// withBuckets serves the server's own metrics, with each latency bucket rewritten so that every request was as fast,
// or as slow, as can be. So the verdict does not depend on this machine's speed.
func withBuckets(t *testing.T, server *harness.Server, fast bool) string {
	bucket := regexp.MustCompile(`^(\w+_bucket\{.*)le="([^"]+)"\} (\S+)`)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		response, err := server.Client.Get(server.Base + "/metrics")
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body) // The checker refuses a short scrape.
		lines, count := strings.Split(string(text), "\n"), "0"
		// Backwards, since a series ends with the +Inf bucket, which holds its count.
		for i := len(lines) - 1; i >= 0; i-- {
			switch match := bucket.FindStringSubmatch(lines[i]); {
			case match == nil:
			case match[2] != "+Inf":
				lines[i] = match[1] + `le="` + match[2] + `"} ` + count
			case fast:
				count = match[3]
			}
		}
		_, _ = io.WriteString(w, strings.Join(lines, "\n"))
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL
}

func TestMakeSLO(t *testing.T) {
	server := harness.StartHTTP(t, "--demo", "--tools", "both")
	for status, fast := range map[string]bool{"Every objective is met.": true, "Not met: ": false} {
		// Not harness.Command, whose timeout a cold build can outlast.
		output, err := exec.CommandContext(t.Context(), harness.Tool(t, "make"), "-C", harness.Root(t), "slo",
			"URL="+server.URL, "METRICS_URL="+withBuckets(t, server, fast), "DURATION=1s").CombinedOutput()
		harness.Contains(t, oneLine(string(output)), "OBJECTIVE TARGET EVENTS", "100.00% - met", "search_deep 95% within 1s", status)
		if (err == nil) != fast || strings.Contains(string(output), "MISSED") == fast {
			t.Errorf("with fast requests: %t, make ended with %v:\n%s", fast, err, output)
		}
	}
}
