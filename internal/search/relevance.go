package search

import (
	"math"
	"slices"
)

const (
	// coreTerms is how many of a query's most important terms a good match is
	// expected to have. Of the others, as in a pasted task, it needs only some.
	coreTerms = 4
	// maxMissing is how many terms that no skill has can lower relevance. A long
	// task has many words that a small catalog does not use.
	maxMissing = 3
	// Such a term counts in full from fullVocabulary skills on, and never for less than leastMissingShare.
	fullVocabulary, leastMissingShare = 1000, 0.35
	// A short request has few words to spare, so there it counts for more. In full, it would withhold a skill from
	// requests that name their subject, which no skill knows.
	shortTerms, shortMissingShare = 6, 0.7
	// halfRelevant is the strength of match at which relevance is one half.
	halfRelevant = 0.8
	// FitRelevance is that under which a match is too weak to load. docs/search.md has its calibration.
	FitRelevance = 0.45
	// nonsenseRelevance is that under which a query of unknown words gets no results at all.
	nonsenseRelevance = 0.35
)

// A demand is how much a query asks for. Relevance measures a score against it,
// not against the best match, so the best of a poor lot still scores low.
type demand struct {
	importances    []float64 // by term
	missing        int       // terms that no skill has
	known, unknown int       // words, as the user typed them
	onTopic        bool      // a word, as typed, is in some name or summary
	fullScore      float64   // that of a match of strength 1
}

func (d *demand) add(importance float64, found, optional bool) {
	if found {
		d.known++
	} else if d.missing++; !optional {
		d.unknown++
	}
	if found || d.missing <= maxMissing {
		d.importances = append(d.importances, importance)
	}
}

// settle fixes the scale. described is the importance of the terms that the
// best match has in its summary: its author's word that it is about them.
func (d *demand) settle(mode Mode, described float64) {
	slices.Sort(d.importances)
	var total, core, others float64
	for i, importance := range d.importances {
		if total += importance; i >= len(d.importances)-coreTerms {
			core += importance
		} else {
			others += importance * importance
		}
	}
	d.fullScore = (core + math.Sqrt(others)/2) / (1 + min(1, described/total))
	if mode == Fast {
		d.fullScore /= 2 // bodies give about half of a score
	}
}

// relevance stays under 1, which is kept for an exact name.
func (d *demand) relevance(score float64) float64 {
	strength := score / d.fullScore
	return min(0.99, max(0.01, strength*strength/(strength*strength+halfRelevant*halfRelevant)))
}

// isNonsense reports a query of mostly unknown words that met a skill by accident.
func (d *demand) isNonsense(bestScore float64) bool {
	return d.unknown > d.known && !d.onTopic && d.relevance(bestScore) < nonsenseRelevance
}
