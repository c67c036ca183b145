package main

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/org/mcp-skills-server/telemetry/slo"
)

// How far above its first level a server may come to rest.
const (
	// heapAllowance is for what is kept on purpose: the caches of replies and searches, and the runtime's record of each
	// goroutine that there has been.
	heapAllowance = 24 << 20
	// A connection to the collector, with its goroutines, may be open or not.
	goroutineAllowance = 6
	fileAllowance      = 3
	// A series is never deleted. Up to 500 skills get one each, and each kind of error gets a histogram of 20.
	seriesAllowance = 500 + 15*20
)

const (
	// handlerGoroutines is three for each request that a handler may have, and some for background work.
	handlerGoroutines = 3*defaultRequestLimit + 100
	// queuedReplies is more than the server lets wait for all of the soak's SSE streams together.
	queuedReplies = 1024
	// probeTimeout is Kubernetes' default.
	probeTimeout = time.Second
)

// mostGoroutines allows two for each connection that the scenario had open.
func (t *trial) mostGoroutines() int64 {
	most := 2*t.peakFiles + handlerGoroutines
	if t.scenario.queuesReplies {
		most += queuedReplies
	}
	return most
}

// expectShed shows that the load did pass a limit, and that the server counted it.
func (t *trial) expectShed(ctx context.Context, limit string) {
	t.expect(t.scrape(ctx).sum(shedMetric, limit) > 0, "the limit on %s shed nothing", limit)
}

// checkResults applies the checks that every scenario must pass.
func (t *trial) checkResults(ctx context.Context) {
	eventually(ctx, func() bool {
		now := t.scrape(ctx)
		return now.workInProgress() == 0 && now.goroutines() <= t.before.goroutines()+goroutineAllowance && t.connectionsClosed(now, 0)
	})
	t.after = t.scrapeLive(ctx, t.admin)
	t.checkFigures()
}

func (t *trial) checkFigures() {
	before, after := t.before, t.after
	t.notePeaks(before)
	t.notePeaks(after)

	t.expect(before.goroutines() > 0 && before.heap() > 0 && before.openFiles() > 0, "the server exports no metrics of its runtime")
	t.expect(after.workInProgress() == 0, "%d requests, streams or sessions never ended", after.workInProgress())
	t.expect(after.goroutines() <= before.goroutines()+goroutineAllowance, "goroutines rest at %d, up from %d", after.goroutines(), before.goroutines())
	t.expect(t.peakGoroutines <= t.mostGoroutines(), "there were %d goroutines, over the bound of %d", t.peakGoroutines, t.mostGoroutines())
	t.expect(t.connectionsClosed(after, 0), "open files rest at %d, up from %d", after.openFiles(), before.openFiles())
	t.expect(after.heap() <= before.heap()+heapAllowance, "the live heap rests at %s MiB, up from %s", mebibytes(after.heap()), mebibytes(before.heap()))
	t.expect(after.series <= before.series+seriesAllowance, "metric series grew from %d to %d", before.series, after.series)
	t.expect(!after.marked, "a name that a caller made up is in the metrics")
	t.expect(after.sum("mcp_server_panics_total") == 0, "a handler panicked")
	if t.checkTiming {
		t.checkLatency()
	}
}

// connectionsClosed reports whether the server is back to its first number of files, apart from so many connections.
func (t *trial) connectionsClosed(now scrape, apartFrom int64) bool {
	return now.openFiles() <= t.before.openFiles()+fileAllowance+apartFrom
}

func (t *trial) checkLatency() {
	t.expect(len(t.probes) > 0 && len(t.loads) > 0, "no probe or no load was timed")
	t.expect(t.probes.quantile(1) <= cmp.Or(t.scenario.probeLimit, probeTimeout), "a probe took %s", t.probes.quantile(1))
	for _, objective := range slo.Evaluate(t.before.all(), t.after.all()) {
		// Shedding spends the budget for availability on purpose. Every other failure is caught by the client that meets it.
		if objective.Threshold > 0 {
			t.expect(objective.Met(), "the objective "+objective.Name+" was missed: %.2f%% of %d took at most %s",
				100*objective.Ratio(), objective.Valid, objective.Threshold)
		}
		// The server's histograms cannot see a request wait in the kernel or for a processor.
		if objective.Class == slo.Call {
			t.expect(objective.Valid > 0, "the server's histograms hold no load")
			took := t.loads.quantile(objective.Target)
			t.expect(took <= objective.Threshold, "the ordinary client's loads took %s at p%.4g", took, 100*objective.Target)
		}
	}
}

type timings []time.Duration

func (t timings) quantile(q float64) time.Duration {
	if len(t) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(t))[int(math.Ceil(q*float64(len(t))))-1]
}
