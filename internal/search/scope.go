package search

import (
	"math"
	"slices"

	"github.com/org/mcp-skills-server/internal/catalog"
)

// hidden marks a document of a segment that is outside a scope.
const hidden = -1

// A scope is an index as one caller sees it. Every statistic is taken within
// it, so a score owes nothing to hidden skills or to the history of segments.
type scope struct {
	segments   []*segment
	visible    [][]int32 // by segment and document: its number in this scope, or hidden
	documents  []scopedDocument
	languages  []language // of the documents, and always English
	meanLength [fieldCount]float64
}

type scopedDocument struct {
	place
	skill  int32 // position in the snapshot
	length [fieldCount]float32
}

// A place is where an index has a document.
type place struct{ segment, document int32 }

// A layout says where an index has each skill's documents, so that a scope is made without reading a skill.
type layout struct {
	segments []*segment
	// The documents of the skill at position i are places[ends[i-1]:ends[i]].
	places []place
	ends   []uint32
	// owners has the few documents that belong to a second skill, by their index in places.
	owners map[uint32]string
}

// newLayout takes the documents in the order of their skills, and leaves out those that no segment has.
func newLayout(segments []*segment, documents []document) layout {
	known := make(map[documentKey]place, len(documents))
	for i, seg := range segments {
		for j, key := range seg.keys {
			known[key] = place{int32(i), int32(j)} // An edit that was undone can be in two segments. Either will do.
		}
	}
	l := layout{segments: segments, places: make([]place, 0, len(documents)), owners: map[uint32]string{}}
	for _, d := range documents {
		for len(l.ends) <= int(d.skill) {
			l.ends = append(l.ends, uint32(len(l.places)))
		}
		if at, ok := known[d.key]; ok {
			if d.owner != "" {
				l.owners[l.ends[d.skill]] = d.owner
			}
			l.places = append(l.places, at)
			l.ends[d.skill]++
		}
	}
	return l
}

// scope selects the documents that view shows. Its cost is in proportion to those, so no caller needs one kept.
func (l layout) scope(view *catalog.View) *scope {
	positions := view.Positions()
	s := &scope{segments: l.segments, visible: make([][]int32, len(l.segments)), documents: make([]scopedDocument, 0, len(positions)), languages: []language{langEnglish}}
	var total [fieldCount]uint64
	for _, skill := range positions {
		if int(skill) >= len(l.ends) {
			break
		}
		for i, end := span(l.ends, int(skill)); i < end; i++ {
			if owner, shared := l.owners[i]; shared && view.Hides(catalog.File{Owner: owner}) {
				continue
			}
			at := l.places[i]
			seg, d := l.segments[at.segment], scopedDocument{place: at, skill: skill}
			for f, length := range seg.lengths[at.document] {
				d.length[f] = float32(length)
				total[f] += uint64(length)
			}
			if l := seg.languages[at.document]; !slices.Contains(s.languages, l) {
				s.languages = append(s.languages, l)
			}
			if s.visible[at.segment] == nil {
				s.visible[at.segment] = slices.Repeat([]int32{hidden}, len(seg.keys))
			}
			s.visible[at.segment][at.document] = int32(len(s.documents))
			s.documents = append(s.documents, d)
		}
	}
	for f := range total {
		s.meanLength[f] = max(1, float64(total[f])/float64(max(1, len(s.documents))))
	}
	return s
}

// termsOf returns what each language of the scope makes of a spelling.
func (s *scope) termsOf(spelling string) []string {
	terms := make([]string, 0, len(s.languages))
	for _, l := range s.languages {
		if term := l.term(spelling); !slices.Contains(terms, term) {
			terms = append(terms, term)
		}
	}
	return terms
}

// postings returns the visible occurrences of a word's terms, in buffer's storage. A document has at most one of them.
func (s *scope) postings(buffer []posting, f field, terms []string) []posting {
	buffer = buffer[:0]
	for _, term := range terms {
		hash := hashTerm(term)
		for i, seg := range s.segments {
			if s.visible[i] == nil {
				continue
			}
			t := &seg.tables[f]
			if at, ok := t.find(term, hash); ok {
				buffer = t.appendPostings(buffer, at, s.visible[i])
			}
		}
	}
	return buffer
}

func (s *scope) pairFilter(document int32) (pairFilter, language) {
	d := &s.documents[document]
	seg := s.segments[d.segment]
	return seg.pairFilter(int(d.document)), seg.languages[d.document]
}

// rarity is BM25's inverse document frequency.
func rarity(matching, all int) float64 {
	return math.Log1p((float64(all-matching) + 0.5) / (float64(matching) + 0.5))
}
