package search

import "strings"

// A queryTerm is one distinct term of a query.
type queryTerm struct {
	token
	count    float64 // how often the query says it
	position int     // of its first use, in terms
	// optional marks a form that the user did not type as a word of its own, or
	// one whose parts stand in for it. Not finding it says nothing about the query.
	optional bool
	casing   casing
	// partOf is the term that a part came from.
	partOf int
}

// A parsedQuery is a query's terms, and which of them are neighbours.
type parsedQuery struct {
	terms []queryTerm
	pairs [][2]int // indexes into terms
}

func parseQuery(text string) parsedQuery {
	var q parsedQuery
	indexOf := map[string]int{}
	position, language := 0, languageOf(text)
	add := func(t token, count float64, optional bool) int {
		term := language.term(t.spelling)
		i, seen := indexOf[term]
		if !seen {
			i, indexOf[term] = len(q.terms), len(q.terms)
			q.terms = append(q.terms, queryTerm{token: t, position: position, optional: optional})
		}
		q.terms[i].count += count
		return i
	}

	var tokens []token
	paired, previous := map[[2]int]bool{}, -1
	for word := range words(text) {
		tokens = appendTokens(tokens[:0], word)
		for _, t := range tokens {
			switch {
			case t.role == character, language.isFunctionWord(t.spelling):
			case t.role == part:
				i := add(t, 0.5, false)
				q.terms[i].partOf = max(previous, 0)
			default:
				// Half of the grams of a sentence straddle two of its words.
				i := add(t, 1, t.role == gram || len(tokens) > 1)
				q.terms[i].casing = max(q.terms[i].casing, casingOf(word))
				if pair := [2]int{previous, i}; previous >= 0 && !paired[pair] {
					paired[pair] = true
					q.pairs = append(q.pairs, pair)
				}
				previous = i
				position++
			}
		}
	}
	for word := range compounds(text) {
		if tokens = appendTokens(tokens[:0], word); len(tokens) > 0 {
			add(tokens[0], 0.5, true)
		}
	}
	return q
}

// fold makes text comparable whatever its case and accents.
func fold(text string) string {
	if !isASCII(text) {
		text = unaccent(text)
	}
	return strings.ToLower(text)
}
