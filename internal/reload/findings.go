package reload

import (
	"context"
	"time"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/skill"
)

// countFindings keeps the findings metric current. What the loader found counts
// at once. The other rules run a little at a time, so that no request waits for them.
func (c *Reloader) countFindings(ctx context.Context) {
	const (
		delay = 2 * time.Second
		slice = 2 * time.Millisecond
		// One long skill can take many slices, so the rest is in proportion to the work.
		restFactor = 50
	)
	due := time.NewTimer(delay)
	defer due.Stop()
	var current *catalog.Snapshot
	var pending []*catalog.Skill
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.swapped:
			if len(pending) == 0 {
				due.Reset(delay)
			}
			current = c.Current()
			pending = current.Skills()
			c.reportFindings(current)
		case <-due.C:
			started := time.Now()
			for ; len(pending) > 0 && time.Since(started) < slice; pending = pending[1:] {
				pending[0].Findings()
			}
			if len(pending) > 0 {
				due.Reset(restFactor * time.Since(started))
			} else if current != nil {
				c.reportFindings(current)
			}
		}
	}
}

// reportFindings counts the findings that are known, without running a rule.
func (c *Reloader) reportFindings(s *catalog.Snapshot) {
	counts := map[skill.Severity]int{}
	for _, f := range s.KnownFindings() {
		counts[f.Severity]++
	}
	c.telemetry.Catalog.SetFindings(counts[skill.SeverityError], counts[skill.SeverityWarning], counts[skill.SeverityInfo])
}
