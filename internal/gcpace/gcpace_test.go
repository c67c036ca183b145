package gcpace

import (
	"runtime"
	"runtime/metrics"
	"testing"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

func TestCollectorPaceFollowsTheHeap(t *testing.T) {
	awaitPercent := func(what string, wanted uint64) {
		harness.Eventually(t, what, func() bool {
			runtime.GC()
			percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
			metrics.Read(percent)
			got := percent[0].Value.Uint64()
			return max(got, wanted)-min(got, wanted) <= wanted/10
		})
	}
	paceCollector(100)
	awaitPercent("few collections of a small heap", mostGCPercent)
	large := make([]byte, 200<<20)
	awaitPercent("little growth of a large heap", leastGCPercent)
	runtime.KeepAlive(large)
	awaitPercent("the first pace again", mostGCPercent)
}
