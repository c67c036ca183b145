package web

import (
	"cmp"
	"slices"
	"strings"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/search"
)

// The filters past this many are a click away.
const shownFacets = 8

// facet is a filter, and a link that turns it on or off.
type facet struct {
	Name, URL string
	Count     int
	On        bool
}

type facetRow struct {
	Label  string
	Facets []facet
	// More counts those that AllURL adds.
	More   int
	AllURL string
	// AtLeast says that the counts are of a search's best hits only.
	AtLeast bool
}

// tagsOf returns the category and the tags, in lower case, and once for all that a search takes as the same.
func tagsOf(sk *catalog.Skill) (tags []string) {
	seen := map[string]bool{"": true}
	for _, tag := range append([]string{sk.Category}, sk.Tags...) {
		if folded := search.FoldTag(tag); !seen[folded] {
			seen[folded], tags = true, append(tags, strings.ToLower(tag))
		}
	}
	return tags
}

func hasTag(tags []string, tag string) bool {
	folded := search.FoldTag(tag)
	return slices.ContainsFunc(tags, func(other string) bool { return search.FoldTag(other) == folded })
}

func (s *Site) tagLinks(tags []string) (links []facet) {
	for _, tag := range tags {
		links = append(links, facet{Name: tag, URL: s.listURL(listQuery{Tags: []string{tag}})})
	}
	return links
}

type facetCounts struct{ folders, tags []facet }

// countFacets counts the skills' tags, and their folders one level below prefix.
func countFacets(skills []*catalog.Skill, prefix string) facetCounts {
	folders, tags, spellings := map[string]int{}, map[string]int{}, map[string]string{}
	for _, sk := range skills {
		if folder, _, nested := strings.Cut(strings.TrimPrefix(sk.ID, prefix), "/"); nested {
			folders[folder]++
		}
		for _, tag := range tagsOf(sk) {
			folded := search.FoldTag(tag)
			spellings[folded] = cmp.Or(spellings[folded], tag)
			tags[spellings[folded]]++
		}
	}
	return facetCounts{commonestFirst(folders), commonestFirst(tags)}
}

func commonestFirst(counts map[string]int) (facets []facet) {
	for name, count := range counts {
		facets = append(facets, facet{Name: name, Count: count})
	}
	slices.SortFunc(facets, func(a, b facet) int { return cmp.Or(b.Count-a.Count, strings.Compare(a.Name, b.Name)) })
	return facets
}

type facetsKey struct{}

// facets offers the chosen filters, to remove, and then only those that some of the skills found would pass.
func (s *Site) facets(view *catalog.View, q listQuery, found []*catalog.Skill, capped bool) []facetRow {
	var counts facetCounts
	if q.Narrowed() {
		counts = countFacets(found, q.prefix())
	} else {
		counts = catalog.Derive(view, facetsKey{}, func() facetCounts { return countFacets(found, "") })
	}
	with := func(folder string, tags []string) string {
		return s.listURL(listQuery{Text: q.Text, Folder: folder, Tags: tags})
	}
	folders, tags := facetRow{Label: "Folders", AtLeast: capped}, facetRow{Label: "Tags", AtLeast: capped}
	if q.Folder != "" {
		parent := q.Folder[:max(0, strings.LastIndexByte(q.Folder, '/'))]
		folders.Facets = []facet{{Name: q.Folder, On: true, URL: with(parent, q.Tags)}}
	}
	for i, tag := range q.Tags {
		tags.Facets = append(tags.Facets, facet{Name: tag, On: true, URL: with(q.Folder, slices.Concat(q.Tags[:i], q.Tags[i+1:]))})
	}
	s.addFacets(&folders, q, counts.folders, func(name string) string { return with(q.prefix()+name, q.Tags) })
	otherTags := slices.DeleteFunc(slices.Clone(counts.tags), func(f facet) bool { return hasTag(q.Tags, f.Name) })
	s.addFacets(&tags, q, otherTags, func(name string) string { return with(q.Folder, slices.Concat(q.Tags, []string{name})) })
	return slices.DeleteFunc([]facetRow{folders, tags}, func(row facetRow) bool { return row.Facets == nil })
}

func (s *Site) addFacets(row *facetRow, q listQuery, choices []facet, urlOf func(name string) string) {
	if kind := strings.ToLower(row.Label); len(choices) > shownFacets && q.All != kind {
		q.All = kind
		choices, row.More, row.AllURL = choices[:shownFacets], len(choices)-shownFacets, s.listURL(q)
	}
	for _, choice := range choices {
		choice.URL = urlOf(choice.Name)
		row.Facets = append(row.Facets, choice)
	}
}
