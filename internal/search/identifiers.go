package search

import (
	"math"
	"slices"
)

const (
	// topicShare weighs the topic of an identifier, in a name and again in a summary, against the identifier itself.
	topicShare = 0.4
	// minTopicSkills keeps one skill's name from being taken for a topic.
	minTopicSkills = 2
)

// A casing says how surely a word is an identifier.
type casing uint8

const (
	plainCase  casing = iota
	pascalCase        // DbContext, but also products such as MacBook and iPhone
	camelCase         // useEffect
)

func casingOf(word string) casing {
	for i := 1; i < len(word); i++ {
		switch {
		case !isUpper(word[i]) || !startsPart(word, i):
		case i == 1 || isUpper(word[0]):
			return pascalCase
		default:
			return camelCase
		}
	}
	return plainCase
}

// rewardIdentifier scores a word that only bodies have. An identifier belongs in code, so its bodies count again, in
// place of a summary. Skills about its topic gain more: for useEffect, React skills pass those with React examples.
func (s *scorer) rewardIdentifier(t queryTerm, weight float64) {
	terms := s.skills.termsOf(t.spelling)
	s.buffer = s.skills.postings(s.buffer, bodyField, terms)
	uses := make([]bool, len(s.text))
	for _, p := range s.buffer {
		uses[p.document] = true
	}
	topic := s.skills.topicOf(uses, len(s.buffer))
	if topic == "" && t.casing != camelCase {
		return
	}
	reward := topicShare * weight * rarity(s.scoreField(s.text, s.skills, bodyField, terms, weight*s.weights.Body), len(uses))
	for _, f := range []field{nameField, summaryField} {
		s.buffer = s.skills.postings(s.buffer, f, []string{topic})
		for _, p := range s.buffer {
			if uses[p.document] {
				s.text[p.document] += reward
			}
		}
	}
}

// topicOf returns the term that most sets the names of the chosen documents apart from the other names, or "".
func (s *scope) topicOf(chosen []bool, count int) (topic string) {
	var buffer []posting
	shared := map[string]int{}
	for i, seg := range s.segments {
		names := &seg.tables[nameField]
		for at := 0; at < names.len() && s.visible[i] != nil; at++ {
			buffer = names.appendPostings(buffer[:0], at, s.visible[i])
			if n := len(slices.DeleteFunc(buffer, func(p posting) bool { return !chosen[p.document] })); n > 0 {
				shared[names.term(at)] += n
			}
		}
	}
	best := 0.0
	for term, n := range shared {
		if n < minTopicSkills {
			continue
		}
		buffer = s.postings(buffer, nameField, []string{term})
		byChance := float64(len(buffer)*count) / float64(len(chosen))
		if surprise := float64(n) * math.Log(float64(n)/byChance); surprise > best || surprise == best && term < topic {
			topic, best = term, surprise
		}
	}
	return topic
}
