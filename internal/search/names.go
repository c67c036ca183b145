package search

import (
	"slices"
	"strings"

	"github.com/org/mcp-skills-server/internal/catalog"
)

// namedExactly returns the positions of the skills whose name, id or URI is
// the whole query. "Merge PDFs", "merge_pdfs" and "mergePdfs" name merge-pdfs too.
func namedExactly(view *catalog.View, text string) (positions []int32) {
	const longestURI = 2048
	if text = strings.TrimSpace(text); len(text) > longestURI {
		return nil
	}
	for _, name := range []string{text, slug(text, false), slug(text, true)} {
		// Resolve stops at an id, which would hide the skills that have it as their name.
		for _, s := range slices.Concat(skillsByName(view.Snapshot())[name], view.Resolve(name)) {
			at, _ := slices.BinarySearchFunc(view.Snapshot().Skills(), s.ID, func(s *catalog.Skill, id string) int { return strings.Compare(s.ID, id) })
			if view.Contains(s) && !slices.Contains(positions, int32(at)) {
				positions = append(positions, int32(at))
			}
		}
	}
	return positions
}

type byNameKey struct{}

// skillsByName holds each skill under its name, and under the one that its author wrote.
func skillsByName(snapshot *catalog.Snapshot) map[string][]*catalog.Skill {
	all := snapshot.View(catalog.Everything)
	return catalog.Derive(all, byNameKey{}, func() map[string][]*catalog.Skill {
		byName := make(map[string][]*catalog.Skill, len(all.Skills()))
		for _, s := range all.Skills() {
			byName[s.Name] = append(byName[s.Name], s)
			if lost := lostName(s); lost != "" {
				byName[lost] = append(byName[lost], s)
			}
		}
		return byName
	})
}

// lostName returns the slug of the name as written, if the repair lost some of
// it, as of "C# Tips" or a Chinese name.
func lostName(s *catalog.Skill) string {
	if written := slug(s.WrittenName, false); written != s.Name {
		return written
	}
	return ""
}

// slug writes text as a skill's name would be.
func slug(text string, splitCamelCase bool) string {
	var name strings.Builder
	for word := range words(text) {
		if name.Len() > 0 {
			name.WriteByte('-')
		}
		for i := range len(word) {
			if splitCamelCase && i > 0 && isUpper(word[i]) && startsPart(word, i) {
				name.WriteByte('-')
			}
			name.WriteByte(word[i])
		}
	}
	return fold(name.String())
}
