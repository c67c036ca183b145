//go:build publicdata

package downloads_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

// TestPullingThePool checks that every skill arrives. It reports the cost, and sets no limit on it.
func TestPullingThePool(t *testing.T) {
	pool := os.Getenv("SKILLS_POOL")
	if pool == "" {
		t.Fatal("set SKILLS_POOL to a folder of skills")
	}
	server, dir := serve(t, pool, "--rate-limit", "0"), t.TempDir()
	skills := int(server.Metrics(t).Sum("mcp_skills_loaded"))
	usage := func() (cpu, memory float64) {
		metrics := server.Metrics(t)
		return metrics.Sum("process_cpu_seconds_total"), metrics.Sum("process_resident_memory_bytes") / (1 << 20)
	}
	// The server indexes and lints in the background after it starts.
	harness.Eventually(t, "the server to be idle", func() bool {
		before, _ := usage()
		time.Sleep(time.Second)
		after, _ := usage()
		return after-before < 0.02
	})
	measure := func(what string, step func()) {
		cpuBefore, memoryBefore := usage()
		began := time.Now()
		step()
		took := time.Since(began).Round(time.Millisecond)
		cpu, memory := usage()
		t.Logf("%s: %v; the server used %.2f s of CPU, and went from %.0f to %.0f MiB", what, took, cpu-cpuBefore, memoryBefore, memory)
	}
	measure("first index", func() { t.Logf("%d skills in %d bytes", skills, len(server.Get(t, indexPath).Body)) })
	measure("later index", func() { server.Get(t, indexPath) })
	harness.Equal(t, "entries", len(readIndex(t, server, indexPath)), skills)
	for _, outcome := range []string{"added", "unchanged"} {
		measure("pull, all "+outcome, func() {
			harness.Contains(t, pull(server.Base, dir).Output(t), fmt.Sprintf(": %d %s\n", skills, outcome))
		})
	}
}
