package catalog

import (
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/org/mcp-skills-server/internal/slashpath"
)

// Patterns match skill ids, in either Unicode form. A folder or a single id, which most are, costs a look-up and not a
// comparison with each. The zero value matches nothing.
type Patterns struct {
	written []string
	// exact is true for a folder, with all that is below it, and false for one id.
	exact map[string]bool
	globs []string
	// prefixes are sorted, none starts another, and every id that matches starts with one.
	prefixes []string
}

const patternSyntax = `*?[{\`

// NewPatterns takes valid doublestar patterns.
func NewPatterns(patterns []string) Patterns {
	p := Patterns{written: patterns, prefixes: shortestPrefixes(patterns), exact: make(map[string]bool, len(patterns))}
	for _, pattern := range patterns {
		pattern = slashpath.Composed(pattern)
		if literal, folder := strings.CutSuffix(pattern, "/**"); !strings.ContainsAny(literal, patternSyntax) {
			p.exact[literal] = folder || p.exact[literal]
		} else {
			p.globs = append(p.globs, pattern)
		}
	}
	return p
}

// Written returns the patterns as they were given.
func (p Patterns) Written() []string { return p.written }

// Match reports whether any of the patterns matches id.
func (p Patterns) Match(id string) bool {
	if len(p.written) == 0 {
		return false
	}
	id = slashpath.Composed(id)
	if _, found := p.exact[id]; found {
		return true
	}
	for dir := slashpath.Parent(id); dir != ""; dir = slashpath.Parent(dir) {
		if p.exact[dir] {
			return true
		}
	}
	return slices.ContainsFunc(p.globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, id) })
}

// MatchAny reports whether any of the skills, which are sorted by id, matches.
func (p Patterns) MatchAny(skills []*Skill) bool {
	for _, s := range withPrefixes(skills, p.prefixes) {
		if p.Match(s.ID) {
			return true
		}
	}
	return false
}

// withPrefixes yields the skills whose ids start with one of the prefixes.
func withPrefixes(sorted []*Skill, prefixes []string) iter.Seq2[int, *Skill] {
	return func(yield func(int, *Skill) bool) {
		for _, prefix := range prefixes {
			i, _ := slices.BinarySearchFunc(sorted, prefix, func(s *Skill, prefix string) int { return strings.Compare(s.ID, prefix) })
			for ; i < len(sorted) && strings.HasPrefix(sorted[i].ID, prefix); i++ {
				if !yield(i, sorted[i]) {
					return
				}
			}
		}
	}
}

func shortestPrefixes(patterns []string) []string {
	all := make([]string, len(patterns))
	for i, pattern := range patterns {
		all[i] = literalPrefix(pattern)
	}
	slices.Sort(all)
	var shortest []string
	for _, prefix := range all {
		if len(shortest) == 0 || !strings.HasPrefix(prefix, shortest[len(shortest)-1]) {
			shortest = append(shortest, prefix)
		}
	}
	return shortest
}

// literalPrefix stops before any character that has two forms.
func literalPrefix(pattern string) string {
	pattern = slashpath.Composed(pattern)
	if end := strings.IndexFunc(pattern, func(r rune) bool { return r >= utf8.RuneSelf || strings.ContainsRune(patternSyntax, r) }); end >= 0 {
		return strings.TrimSuffix(pattern[:end], "/")
	}
	return pattern
}
