package search

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
)

// Weights are the parameters of ranking. The summary field has weight 1.
type Weights struct {
	Name, Body float64
	// Pair rewards two words that are neighbours in both the query and the skill.
	Pair float64
	// Late is the share of its weight that a word loses by coming late in a long query.
	Late float64
}

// DefaultWeights returns the weights that `make eval-tune` chose.
func DefaultWeights() Weights {
	return Weights{Name: 0.81, Body: 0.72, Pair: 0.81, Late: 0.69}
}

const (
	// BM25's usual k1, which also serves as k3, and b. Fitting them did worse on tasks that were held out.
	saturation, lengthShare = 1.2, 0.75
	// referenceShare weighs a skill's best reference file against its body.
	referenceShare = 0.5
	// lateHalfway is the position in a query at which half of Weights.Late applies.
	lateHalfway = 20
	// guessShare weighs a completed or corrected word against one that was typed.
	guessShare = 0.7
	// partShare weighs a part of a word such as useEffect, when some skill has the whole.
	partShare = 0.3
	// keywordTerms is the length up to which every word of a query may be a prefix.
	keywordTerms = 4
	// typedTerms is the length up to which unknown words are guessed at. In a
	// longer text they are mostly names, and the other words suffice.
	typedTerms = 20
)

// A scorer ranks the skills of one view for one query.
type scorer struct {
	weights    Weights
	mode       Mode
	skills     *scope
	references *scope // nil unless the mode is Deep

	text      []float64 // by document of skills: the score of everything but the name
	name      []float64
	nameTerms []float64 // how many terms of the name the query has
	described []float64 // the importance of the query terms that the summary has
	files     []float64 // by document of references
	buffer    []posting

	demand      demand
	corrections []Correction
}

// A match is a skill's position in its snapshot, with its score.
type match struct {
	skill    int32
	document int32 // in the scope of skills
	score    float64
}

// rank returns the matching skills, the best MaxHits first and in order. If ctx
// ends it stops at the terms that it has reached.
func (s *scorer) rank(ctx context.Context, q parsedQuery) (matches []match, complete bool) {
	n := len(s.skills.documents)
	sums := make([]float64, 4*n)
	s.text, s.name, s.nameTerms, s.described = sums[:n], sums[n:2*n], sums[2*n:3*n], sums[3*n:]
	if s.references != nil {
		s.files = make([]float64, len(s.references.documents))
	}
	complete = true
	q.joinNeighbours(s.skills)
	bodyRarity := make([]float64, len(q.terms))
	for i, t := range q.terms {
		if ctx.Err() != nil {
			complete = false
			break
		}
		if t.role == part && bodyRarity[t.partOf] > 0 {
			if q.terms[t.partOf].casing == camelCase && t.count < 1 {
				continue // useEffect is not about effects.
			}
			t.count, t.optional = t.count*partShare, true
		}
		bodyRarity[i] = s.scoreQueryTerm(t, len(q.terms))
	}
	matches = s.collect()
	if s.mode != Fast {
		best := matches[:min(len(matches), MaxHits)]
		s.rewardPairs(best, q, bodyRarity)
		sortMatches(best)
	}
	if len(matches) > 0 {
		s.demand.settle(s.mode, s.described[matches[0].document])
		if s.demand.isNonsense(matches[0].score) {
			return nil, complete
		}
	}
	return matches, complete
}

// scoreQueryTerm scores a term, or what the user probably meant by it. It
// returns the term's rarity in bodies, or 0 if no skill has it.
func (s *scorer) scoreQueryTerm(t queryTerm, queryTerms int) float64 {
	w := s.weights
	weight := min(t.count, t.count*(saturation+1)/(t.count+saturation))
	weight *= 1 - w.Late*float64(t.position)/float64(t.position+lateHalfway)

	n := len(s.skills.documents)
	inHead, inBody := s.scoreTerm(t.spelling, weight)
	found := inHead+inBody > 0
	if !found && t.optional && t.role != gram {
		return 0
	}
	s.demand.onTopic = s.demand.onTopic || inHead > 0
	if inHead == 0 && !t.optional && (queryTerms <= keywordTerms || !found && queryTerms <= typedTerms) {
		if inHead = s.guess(t, weight, found); inHead > 0 {
			weight *= guessShare
		}
	}
	if t.casing != plainCase && found && inHead == 0 && queryTerms <= typedTerms {
		s.rewardIdentifier(t, weight)
	}
	if !found && inHead == 0 {
		// That a few skills lack a word says less than that thousands do.
		least := leastMissingShare
		if queryTerms <= shortTerms {
			least = shortMissingShare
		}
		weight *= min(1, max(least, math.Log(float64(n))/math.Log(fullVocabulary)))
	}
	s.demand.add(weight*rarity(cmp.Or(inHead, min(n, inBody), 1), n), found || inHead > 0, t.optional)
	if !found {
		return 0
	}
	return rarity(min(n, max(1, inBody)), n)
}

// guess scores the words that a term may be the start of, or else a typo of.
// It returns the most skills that have one of them in name or summary.
func (s *scorer) guess(t queryTerm, weight float64, found bool) (inHead int) {
	if isDigit(t.spelling[0]) {
		return 0
	}
	var used string
	meant := append(s.skills.completions(t.spelling), s.skills.containing(t.spelling)...)
	if len(meant) == 0 && !found && !s.inAnyBody(t.spelling) {
		if meant = s.skills.corrections(t.spelling); len(meant) == 0 {
			meant = s.skills.split(t.spelling)
			used = strings.Join(meant, " ")
		}
	}
	scored := [][]string{s.skills.termsOf(t.spelling)}
	for _, word := range meant {
		if terms := s.skills.termsOf(word); !slices.ContainsFunc(scored, func(other []string) bool { return slices.Equal(other, terms) }) {
			scored = append(scored, terms)
			head, _ := s.scoreTerm(word, weight*guessShare)
			inHead = max(inHead, head)
		}
	}
	if inHead > 0 && !found {
		// A copy, so that the cache does not keep the whole query.
		s.corrections = append(s.corrections, Correction{Typed: strings.Clone(t.spelling), Used: cmp.Or(used, meant[0])})
	}
	return inHead
}

// inAnyBody keeps the fast mode from taking a real word for a typo.
func (s *scorer) inAnyBody(spelling string) bool {
	s.buffer = s.skills.postings(s.buffer, bodyField, s.skills.termsOf(spelling))
	return len(s.buffer) > 0
}

// scoreTerm adds a term to the scores, and counts the documents that have it.
func (s *scorer) scoreTerm(spelling string, weight float64) (inHead, inBody int) {
	w, term := s.weights, s.skills.termsOf(spelling)
	inHead = s.scoreField(s.name, s.skills, nameField, term, weight*w.Name)
	for _, p := range s.buffer {
		s.nameTerms[p.document]++
	}
	inHead = max(inHead, s.scoreField(s.text, s.skills, summaryField, term, weight))
	importance := weight * rarity(inHead, len(s.text))
	for _, p := range s.buffer {
		s.described[p.document] += importance
	}
	if s.mode == Fast {
		return inHead, 0
	}
	inBody = s.scoreField(s.text, s.skills, bodyField, term, weight*w.Body)
	if s.references != nil {
		inFiles := s.scoreField(s.files, s.references, bodyField, s.references.termsOf(spelling), weight*w.Body*referenceShare)
		inBody = cmp.Or(inBody, inFiles)
	}
	return inHead, inBody
}

// scoreField adds one term's BM25 score in one field, and leaves its postings in s.buffer.
func (s *scorer) scoreField(scores []float64, in *scope, f field, term []string, weight float64) int {
	s.buffer = in.postings(s.buffer, f, term)
	weight *= rarity(len(s.buffer), max(len(in.documents), len(s.skills.documents)))
	fixed, perTerm := countUnit*saturation*(1-lengthShare), countUnit*saturation*lengthShare/in.meanLength[f]
	for _, p := range s.buffer {
		count := float64(p.count)
		scores[p.document] += weight * count / (count + fixed + perTerm*float64(in.documents[p.document].length[f]))
	}
	return len(s.buffer)
}

func (s *scorer) collect() []match {
	bestFile := map[int32]float64{}
	for i, score := range s.files {
		if skill := s.references.documents[i].skill; score > bestFile[skill] {
			bestFile[skill] = score
		}
	}
	matches := make([]match, 0, len(s.text))
	for i := range s.skills.documents {
		d := &s.skills.documents[i]
		// Sharing one word with a long name says less than having all of it.
		coverage := min(1, s.nameTerms[i]/max(1, float64(d.length[nameField])))
		if score := s.text[i] + s.name[i]*coverage + bestFile[d.skill]; score > 0 {
			matches = append(matches, match{skill: d.skill, document: int32(i), score: score})
		}
	}
	sortBest(matches, MaxHits)
	return matches
}

// rewardPairs raises the matches in which the query's words stand side by side.
func (s *scorer) rewardPairs(matches []match, q parsedQuery, bodyRarity []float64) {
	var probes [languageCount][]probe
	var rewards []float64
	for _, pair := range q.pairs {
		if a, b := pair[0], pair[1]; bodyRarity[a] > 0 && bodyRarity[b] > 0 {
			for _, l := range s.skills.languages {
				probes[l] = append(probes[l], probeFor(hashPair(hashTerm(l.term(q.terms[a].spelling)), hashTerm(l.term(q.terms[b].spelling)))))
			}
			rewards = append(rewards, s.weights.Pair*(bodyRarity[a]+bodyRarity[b])/2)
		}
	}
	for i := range matches {
		m, sum := &matches[i], 0.0
		filter, language := s.skills.pairFilter(m.document)
		for j, p := range probes[language] {
			if filter.has(p) {
				sum += rewards[j]
			}
		}
		length := float64(s.skills.documents[m.document].length[bodyField]) / s.skills.meanLength[bodyField]
		m.score += sum / (1 + saturation*length)
	}
}

func sortMatches(matches []match) { slices.SortFunc(matches, betterFirst) }

// sortBest puts the best count matches in order at the front. Sorting the rest too would take most of a search.
func sortBest(matches []match, count int) {
	best := matches[:min(len(matches), count)]
	sortMatches(best)
	for i := len(best); i < len(matches); i++ {
		if m, worst := matches[i], best[count-1]; betterFirst(m, worst) < 0 {
			at, _ := slices.BinarySearchFunc(best, m, betterFirst)
			copy(best[at+1:], best[at:])
			best[at], matches[i] = m, worst
		}
	}
}

func betterFirst(a, b match) int {
	switch {
	case a.score > b.score:
		return -1
	case a.score < b.score:
		return 1
	}
	return int(a.skill - b.skill)
}
