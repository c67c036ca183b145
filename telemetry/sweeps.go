package telemetry

import (
	"slices"
	"strings"
	"time"

	dto "github.com/prometheus/client_model/go"
)

const (
	// A caller who reads more skills than this as resources, with no pause between them, is going through the catalog.
	sweepSkills = 3
	sweepPause  = 5 * time.Second
)

// recentReads are the skills that one caller has read since their last pause.
type recentReads struct {
	last   time.Time
	skills []string
}

// markSweeps tells a verifier's or an installer's reads from loads for a task. It needs r.mu.
func (u *usage) markSweeps(r *Record, now time.Time) {
	if r.request.Method != "resources/read" || len(r.loads) != 1 || r.loads[0].supportingFile() {
		return
	}
	load, key := r.loads[0], r.request.caller()+"\x00"+r.request.ClientName
	u.mu.Lock()
	defer u.mu.Unlock()
	reads, _ := u.reads.Get(key)
	if now.Sub(reads.last) > sweepPause {
		reads.skills = nil
	}
	if reads.last = now; len(reads.skills) <= sweepSkills && !slices.Contains(reads.skills, load.ID) {
		reads.skills = append(reads.skills, load.ID)
	}
	u.reads.Add(key, reads)
	r.sweep = len(reads.skills) > sweepSkills || strings.Contains(strings.ToLower(r.request.ClientName), "inspector")
}

// UsageCounts are what this replica has counted since it started.
type UsageCounts struct {
	// Loads is by skill, and Feedback by outcome.
	Loads, Feedback map[string]int
	Misses          int
}

// Usage reads the counters.
func (t *Telemetry) Usage() UsageCounts {
	value := func(counter interface{ Write(*dto.Metric) error }) int {
		var sample dto.Metric
		_ = counter.Write(&sample) // A counter cannot fail.
		return int(sample.GetCounter().GetValue())
	}
	counts := UsageCounts{Loads: map[string]int{}, Feedback: map[string]int{}, Misses: value(t.signals.misses)}
	for _, outcome := range FeedbackOutcomes() {
		counts.Feedback[outcome] = value(t.signals.feedback.WithLabelValues(outcome))
	}
	t.usage.mu.Lock()
	defer t.usage.mu.Unlock()
	for id, count := range t.usage.counts {
		if !t.usage.idle[id] {
			counts.Loads[id] = count.loads
		}
	}
	return counts
}
