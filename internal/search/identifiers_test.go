package search

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnIdentifierFindsTheSkillsOfItsTopicFirst(t *testing.T) {
	files := sampleTree()
	for i := range 20 {
		files.add(fmt.Sprint("filler-", i), "Plans a meeting.", "Invite the people who decide.")
	}
	files.add("react-hooks", "Write React hooks.", "Clean up in useEffect, and list what it depends on.")
	files.add("react-testing", "Test React components.", "Wait for useEffect, and then read the screen.")
	files.add("react-styling", "Style React components.", "Prefer classes.")
	files.add("live-chat", "Build a chat.", "useEffect(connect); useEffect(listen); useEffect(scroll)")
	files.add("photo-effects", "Use an effect on a photo.", "Pick the effect.")
	files.add("sorting", "Sort a table.", strings.Repeat("Call localeCompare. ", 3))
	files.add("copywriting", "Write labels.", strings.Repeat("Say MacBook. ", 3))
	view, engine := files.view(t), New(Options{})
	search := func(query string) Result {
		result, err := engine.Search(t.Context(), view, Query{Text: query})
		if err != nil || len(result.Hits) == 0 {
			t.Fatalf("%q finds nothing: %v", query, err)
		}
		return result
	}
	hits := search("useEffect").Hits
	for i, prefix := range []string{"react-", "react-", "live-chat"} {
		if hit := hits[i]; !strings.HasPrefix(hit.Skill.ID, prefix) || !hit.Fits() {
			t.Errorf("result %d is %s at %.2f, want a fitting %s", i+1, hit.Skill.ID, hit.Relevance, prefix)
		}
	}
	for _, hit := range hits[3:] {
		if hit.Fits() || hit.Skill.ID == "react-styling" {
			t.Errorf("%s lacks the identifier, but has %.2f", hit.Skill.ID, hit.Relevance)
		}
	}
	if search("localeCompare").Missed() {
		t.Error("the only skill that uses an identifier is called a weak match")
	}
	if !search("MacBook").Missed() {
		t.Error("a product that a body mentions is taken for an identifier")
	}
}
