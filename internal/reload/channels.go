package reload

import (
	"context"
	"fmt"
	"slices"

	"go.uber.org/zap"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/format"
	"github.com/org/mcp-skills-server/telemetry"
)

// reportChannels says how each channel differs from the main sources, and names the skills that it newly cannot serve.
func (c *Reloader) reportChannels(ctx context.Context, old, next *catalog.Snapshot) {
	for _, name := range next.Channels() {
		before, now := old.Channel(name), next.Channel(name)
		change := diff(next, now)
		c.telemetry.Catalog.ChannelDiffers(name, len(change.Added)+len(change.Updated))
		if before == old || !before.Same(now) {
			c.log.Info(fmt.Sprintf("Channel %s replaces %s and adds %d", name, format.Count(len(change.Updated), "skill"), len(change.Added)),
				zap.String("channel", name), telemetry.TraceField(ctx))
		}
		for _, skipped := range now.Skipped() {
			if skipped.Source.Channel == name && !slices.ContainsFunc(before.Skipped(), func(s catalog.Skipped) bool { return s.Source == skipped.Source && s.Cause == skipped.Cause }) {
				problem := skipped.Problem().With("Channel", name)
				c.log.Warn(problem.Headline(), zap.String("channel", name), telemetry.Block(problem.Block()))
			}
		}
	}
}
