package policy

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/org/mcp-skills-server/internal/auth/authfile"
	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/reload"
)

// WarnOfUnmatchedPatterns returns a loop that names each pattern of the policy that grants or blocks
// nothing. To a caller such a mistake looks like a missing skill, or like no block, so only the log can show it.
func (p *Policy) WarnOfUnmatchedPatterns(skills *reload.Reloader) func(context.Context) {
	return func(ctx context.Context) {
		if p.file == nil {
			return
		}
		var checked, announced *ruleSet
		var revision string
		var warned []unmatchedPattern
		for poll := time.Tick(authfile.PollInterval); ; {
			current, views := p.file.Load(), everyView(skills.Current())
			var revisions string
			for _, view := range views {
				revisions += view.Revision()
			}
			if current != announced {
				for _, problem := range p.UnknownChannels() {
					p.log.Warn(problem, zap.String("path", p.file.Path))
				}
				announced = current
			}
			if len(views[0].Skills()) > 0 && (current != checked || revisions != revision) {
				served := sortedSkills(views)
				unmatched := current.unmatched(served)
				for _, u := range unmatched {
					if current != checked || !slices.Contains(warned, u) {
						p.log.Warn(u.describe(served), zap.String("path", p.file.Path), zap.String("pattern", u.pattern))
					}
				}
				checked, revision, warned = current, revisions, unmatched
			}
			select {
			case <-ctx.Done():
				return
			case <-poll:
			}
		}
	}
}

// everyView returns all the main skills, and then all of each channel's.
func everyView(main *catalog.Snapshot) []*catalog.View {
	views := []*catalog.View{main.View(catalog.Everything)}
	for _, name := range main.Channels() {
		views = append(views, main.Channel(name).View(catalog.Everything))
	}
	return views
}

func sortedSkills(views []*catalog.View) (skills []*catalog.Skill) {
	for _, view := range views {
		skills = append(skills, view.Skills()...)
	}
	slices.SortFunc(skills, func(a, b *catalog.Skill) int { return strings.Compare(a.ID, b.ID) })
	return skills
}

type unmatchedPattern struct {
	line    int
	pattern string
}

// mostUnmatched bounds the warnings, and the work, when a whole source is missing.
const mostUnmatched = 20

func (p *ruleSet) unmatched(skills []*catalog.Skill) []unmatchedPattern {
	var found []unmatchedPattern
	check := func(line int, patterns []string) {
		for _, pattern := range patterns {
			if len(found) < mostUnmatched && !matchesAny(pattern, skills) {
				found = append(found, unmatchedPattern{line, pattern})
			}
		}
	}
	// Blocks come first: one that misses leaves a skill served.
	for _, b := range p.blocks {
		check(b.line, b.patterns)
	}
	for _, r := range p.rules {
		check(r.line, r.skills)
	}
	return found
}

func matchesAny(pattern string, skills []*catalog.Skill) bool {
	return catalog.NewPatterns([]string{pattern}).MatchAny(skills)
}

func (u unmatchedPattern) describe(skills []*catalog.Skill) string {
	problem := fmt.Sprintf("Policy line %d: %q matches no skill that is loaded now", u.line, u.pattern)
	for _, likely := range []string{u.pattern + "/**", strings.ToLower(u.pattern), "**/" + u.pattern} {
		if matchesAny(likely, skills) {
			return fmt.Sprintf("%s; did you mean %q?", problem, likely)
		}
	}
	return fmt.Sprintf("%s; patterns match ids, such as %q", problem, skills[0].ID)
}
