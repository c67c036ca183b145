// Package gcpace sets how often the garbage collector runs.
package gcpace

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Go lets the heap double between collections. That suits neither end of this server's range: with a few skills it
// collects every few hundred requests, and with many it doubles megabytes of text that is cheap to keep, having no
// pointers to follow. So the heap may grow by a fixed amount, within these shares of what is live.
const (
	heapHeadroom   = 24 << 20
	leastGCPercent = 15
	mostGCPercent  = 400
)

// Start sets the collector's pace after each collection from now on, unless GOGC does.
func Start() {
	if os.Getenv("GOGC") == "" {
		paceCollector(100)
	}
}

func paceCollector(current int) {
	// Nothing refers to the new object, so its cleanup runs after the next collection.
	runtime.AddCleanup(new(*byte), func(current int) {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		// Setting it stops the world, so small changes are not worth making.
		if wanted := gcPercent(live[0].Value.Uint64()); max(wanted-current, current-wanted) > current/10 {
			debug.SetGCPercent(wanted)
			current = wanted
		}
		paceCollector(current)
	}, current)
}

func gcPercent(liveBytes uint64) int {
	return int(min(max(100*heapHeadroom/max(liveBytes, 1), leastGCPercent), mostGCPercent))
}
