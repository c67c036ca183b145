package reload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/zap"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/format"
	"github.com/org/mcp-skills-server/internal/lint"
	"github.com/org/mcp-skills-server/internal/skill"
	"github.com/org/mcp-skills-server/internal/slashpath"
	"github.com/org/mcp-skills-server/internal/source"
	"github.com/org/mcp-skills-server/telemetry"
)

// Caps that keep a large or badly broken catalog from flooding the log.
const (
	maxNames    = 20
	maxBlocks   = 5
	maxWarnings = 50
)

func (c *Reloader) logDiscovering(ctx context.Context, info source.Info) {
	c.log.Info("Discovering skills in: "+info.Name, telemetry.TraceField(ctx))
	if !info.Kind.Remote() {
		c.log.Debug("Scanning directory...")
	}
}

// reportOutcome logs what is new about a source. It needs c.mu, and the sourceState as it was.
func (c *Reloader) reportOutcome(ctx context.Context, result outcome) {
	src, found := result.state, result.scan
	log := c.log.With(telemetry.TraceField(ctx))
	if result.err != nil && (src.err == nil || src.err.Error() != result.err.Error()) {
		if coded, ok := errors.AsType[*errcode.Error](result.err); ok {
			effect := "its last good skills, if any, are still served"
			if _, withdrawn := errors.AsType[*source.WithdrawnError](result.err); withdrawn {
				effect = "its earlier skills are withdrawn"
			}
			log.Warn(fmt.Sprintf("Cannot read %s; %s", src.label(), effect),
				zap.Error(result.err), telemetry.Block(coded.Block()))
		}
	}
	if result.withdrawn {
		log.Warn("No longer serving the skills of "+src.label(), zap.Error(result.err))
	}
	if found == nil {
		return
	}
	if src.err != nil {
		log.Info("Source is readable again: " + src.label())
	}
	if found == src.scan {
		return
	}
	if src.poller != nil {
		log.Info(fmt.Sprintf("Serving %s at %s", src.label(), found.Tree.Revision), zap.Bool("cached", result.cached))
	}
	if len(found.Layer.Entries) == 0 && (src.scan == nil || len(src.scan.Layer.Entries) > 0) {
		log.Warn("No skills found in: "+src.info.Name, zap.String("code", string(errcode.NoSkills)),
			telemetry.Block(errcode.New(errcode.NoSkills, "").With("Path", src.info.Name).Block()))
	}
}

func (c *Reloader) reportSwap(ctx context.Context, old, next *catalog.Snapshot, layers []catalog.Layer, first bool) {
	log := c.log.With(telemetry.TraceField(ctx))
	published := telemetry.Snapshot{Revision: next.Revision(), Skipped: len(next.Skipped()), SkillIDs: make([]string, len(next.Skills()))}
	names := make([]string, len(next.Skills()))
	for i, s := range next.Skills() {
		published.SkillIDs[i], names[i] = s.ID, s.Name
		if slices.ContainsFunc(s.LoadFindings(), func(n skill.Finding) bool { return n.Rule == lint.RuleLastGoodVersion }) {
			published.Held++
		} else if s.Repaired {
			published.Repaired++
		}
	}
	c.telemetry.Catalog.Published(published)

	logParsed(log, old, layers)
	logSkipped(log, old, next)
	logNotes(log, old, next)
	switch change := diff(old, next); {
	case first && len(names) == 0:
		log.Info("Found 0 skills")
	case first:
		log.Info(fmt.Sprintf("Found %s: %s", format.Count(len(names), "skill"), capped(names)))
	case change.Revision != change.Previous:
		log.Info(fmt.Sprintf("Reloaded %s: %s", format.Count(len(names), "skill"), change.summary()), zap.String("revision", change.Revision))
	}
}

func (change Change) summary() string {
	var parts []string
	add := func(verb string, ids []string) {
		if len(ids) > 0 {
			parts = append(parts, verb+" "+capped(ids))
		}
	}
	add("added", change.Added)
	add("updated", change.Updated)
	add("removed", change.Removed)
	return strings.Join(parts, "; ")
}

func logParsed(log *zap.Logger, old *catalog.Snapshot, layers []catalog.Layer) {
	if !log.Core().Enabled(zap.DebugLevel) {
		return
	}
	for _, layer := range layers {
		for _, l := range layer.Entries {
			if before := old.View(catalog.Everything).ByID(l.ID); l.Skill != nil && (before == nil || before.Document != l.Skill.Document) {
				log.Debug("Found folder: " + l.ID)
				log.Debug("Reading SKILL.md: " + l.Path)
				log.Debug("Parsed skill: " + l.Skill.Name)
			}
		}
	}
}

// logSkipped warns of each skill that is newly skipped, or skipped for a new reason.
func logSkipped(log *zap.Logger, old, next *catalog.Snapshot) {
	known := make(map[skill.Finding]bool, len(old.Skipped()))
	for _, s := range old.Skipped() {
		known[s.Cause] = true
	}
	count := 0
	for _, s := range next.Skipped() {
		if known[s.Cause] {
			continue
		}
		if count++; count > maxWarnings {
			continue
		}
		problem, what := s.Problem(), "malformed"
		if problem.Code == errcode.SkillClash {
			what = "clashing"
		}
		fields := append(findingFields(s.Cause, catalog.ShownPath(s.Source, s.Path)), zap.String("code", string(problem.Code)))
		if count <= maxBlocks {
			fields = append(fields, telemetry.Block(problem.Block()))
		}
		log.Warn(fmt.Sprintf("Skipping %s skill: %s (%s)", what, s.ID, strings.TrimSuffix(s.Cause.Message, ".")), fields...)
	}
	if count > maxWarnings {
		log.Warn(fmt.Sprintf("%d more skills were skipped; mcp-skills-server lint lists them all", count-maxWarnings))
	}
}

// logNotes warns of what is newly withheld, refused or repaired.
func logNotes(log *zap.Logger, old, next *catalog.Snapshot) {
	count := 0
	warn := func(f skill.Finding, file string) {
		if count++; count <= maxWarnings {
			log.Warn(fmt.Sprintf("%s: %s", file, catalog.AtLine(f)), zap.String("rule", f.Rule), zap.String("fix", f.Fix))
		}
	}
	var repaired []string
	for _, s := range next.Skills() {
		before := old.View(catalog.Everything).ByID(s.ID)
		if s.Repaired && (before == nil || before.Document != s.Document) {
			repaired = append(repaired, s.ID)
		}
		for _, n := range s.LoadFindings() {
			rule, _ := lint.Lookup(n.Rule)
			if n.Severity != skill.SeverityInfo && rule.Effect != lint.Repaired && (before == nil || !slices.Contains(before.LoadFindings(), n)) {
				warn(n, catalog.ShownPath(s.Source, slashpath.Join(slashpath.Parent(s.SourcePath()), n.File)))
			}
		}
	}
	known := make(map[catalog.Problem]bool, len(old.Problems()))
	for _, p := range old.Problems() {
		known[p] = true
	}
	for _, p := range next.Problems() {
		if !known[p] && p.Severity != skill.SeverityInfo {
			warn(p.Finding, catalog.ShownPath(p.Source, p.File))
		}
	}
	if count > maxWarnings {
		log.Warn(fmt.Sprintf("%d more files were left out; mcp-skills-server lint lists them all", count-maxWarnings))
	}
	if len(repaired) > 0 {
		log.Warn(fmt.Sprintf("Repaired %s in memory: %s (mcp-skills-server lint says how to mend them)", format.Count(len(repaired), "skill"), capped(repaired)))
	}
}

func findingFields(f skill.Finding, file string) []zap.Field {
	fields := []zap.Field{zap.String("rule", f.Rule), zap.String("file", file)}
	if f.Line > 0 {
		fields = append(fields, zap.Int("line", f.Line))
	}
	return fields
}

func capped(names []string) string {
	if len(names) <= maxNames {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s, and %d more", strings.Join(names[:maxNames], ", "), len(names)-maxNames)
}

// reportReload makes its span afterwards, since a poll that found nothing deserves none.
func (c *Reloader) reportReload(ctx context.Context, started time.Time, result telemetry.ReloadResult, err error) {
	c.telemetry.Catalog.Reloaded(result, time.Since(started))
	if result == telemetry.ReloadUnchanged && !trace.SpanContextFromContext(ctx).IsValid() {
		return
	}
	_, span := c.telemetry.Tracer().Start(ctx, "reload skills", trace.WithTimestamp(started))
	defer span.End()
	span.SetAttributes(attribute.String("mcp.skills.reload.result", string(result)))
	describeSpan(span, c.Current())
	if err != nil {
		failSpan(span, err)
	}
}

func describeSpan(span trace.Span, s *catalog.Snapshot) {
	span.SetAttributes(attribute.String("mcp.skills.revision", s.Revision()),
		attribute.Int("mcp.skills.loaded", len(s.Skills())), attribute.Int("mcp.skills.skipped", len(s.Skipped())))
}

func failSpan(span trace.Span, err error) {
	span.SetStatus(codes.Error, strings.ToValidUTF8(err.Error(), "?"))
	span.SetAttributes(attribute.String("error.type", string(errcode.CodeOf(err))))
}
