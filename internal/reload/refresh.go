package reload

import (
	"context"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/format"
	"github.com/org/mcp-skills-server/internal/loader"
)

// Change is the difference that a refresh made.
type Change struct {
	// Revision is being served now, and Previous was before.
	Revision, Previous string
	// Added, Updated and Removed hold sorted ids.
	Added, Updated, Removed []string
	// Failed lists the sources that did not answer. They keep their last good content.
	Failed []SourceStatus
}

// Refresh fetches every remote source and rescans the local ones, all at once.
// Concurrent calls share the work, which stops only when every caller's ctx has
// ended; that is the only error. progress, if not nil, is called on the caller's
// goroutine.
func (c *Reloader) Refresh(ctx context.Context, progress func(loader.Progress)) (Change, error) {
	if progress == nil {
		progress = func(loader.Progress) {}
	}
	before := c.Current()
	steps := make(chan loader.Progress, len(c.sources)+1)
	total := 0
	start := func(work func(context.Context) error, name string) {
		total++
		go func() {
			if work(ctx) != nil {
				steps <- loader.Progress{Message: "Could not refresh " + name, Failed: true}
			} else {
				steps <- loader.Progress{Message: "Refreshed " + name}
			}
		}()
	}
	for _, src := range c.sources {
		if src.poller != nil {
			start(src.poller.fetches.do, src.label())
		}
	}
	if total < len(c.sources) {
		start(c.Rescan, "the local skills")
	}
	progress(loader.Progress{Total: total, Message: "Refreshing " + format.Count(len(c.sources), "source")})
	for done := 1; done <= total; done++ {
		step := <-steps
		if err := ctx.Err(); err != nil {
			return Change{}, err
		}
		step.Done, step.Total = done, total
		progress(step)
	}

	change := diff(before, c.Current())
	for _, s := range c.Status().Sources {
		if s.Stale {
			change.Failed = append(change.Failed, s)
		}
	}
	return change, nil
}

func diff(old, next *catalog.Snapshot) Change {
	change := Change{Revision: next.Revision(), Previous: old.Revision()}
	for _, s := range next.Skills() {
		if before := old.View(catalog.Everything).ByID(s.ID); before == nil {
			change.Added = append(change.Added, s.ID)
		} else if !before.SameContent(s) {
			change.Updated = append(change.Updated, s.ID)
		}
	}
	for _, s := range old.Skills() {
		if !next.View(catalog.Everything).Contains(s) {
			change.Removed = append(change.Removed, s.ID)
		}
	}
	return change
}
