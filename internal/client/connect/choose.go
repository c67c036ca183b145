package connect

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/export/discovery"
	"github.com/org/mcp-skills-server/internal/suggest"
)

// listingOverhead is what an agent writes around a skill's name and description, its path above all.
const listingOverhead = 60

func listingCost(e discovery.Entry) int {
	return 2*len(e.Name) + utf8.RuneCountInString(e.Description) + listingOverhead
}

// choose returns the skills to install: all if they fit the budget, or else the named and then the pinned, as far as
// they fit. leftOut are the names of the named and pinned that do not.
func choose(offered []discovery.Entry, names []string, budget int) (chosen []discovery.Entry, leftOut []string) {
	total := 0
	for _, e := range offered {
		total += listingCost(e)
	}
	if total <= budget {
		return offered, nil
	}
	seen := map[string]bool{}
	take := func(wanted func(discovery.Entry) bool) {
		for _, e := range offered {
			if seen[e.ID] || !wanted(e) {
				continue
			}
			if seen[e.ID] = true; listingCost(e) > budget {
				leftOut = append(leftOut, e.Name)
				continue
			}
			chosen, budget = append(chosen, e), budget-listingCost(e)
		}
	}
	for _, name := range names {
		take(func(e discovery.Entry) bool { return answersTo(e, name) })
	}
	take(func(e discovery.Entry) bool { return e.Pinned })
	return chosen, leftOut
}

// answersTo takes an id, a former id, a name or a folder of skills.
func answersTo(e discovery.Entry, reference string) bool {
	reference = norm.NFC.String(strings.TrimSuffix(reference, "/"))
	return reference != "" && (e.Name == reference || e.SharedName == reference || slices.Contains(e.FormerIDs, reference) ||
		strings.HasPrefix(norm.NFC.String(e.ID)+"/", reference+"/"))
}

func checkNames(offered []discovery.Entry, names []string) (problems error) {
	for _, name := range names {
		if slices.ContainsFunc(offered, func(e discovery.Entry) bool { return answersTo(e, name) }) {
			continue
		}
		var all []string
		for _, e := range offered {
			all = append(all, e.ID, e.Name)
		}
		fix := "Check the name on the server's catalog page"
		if nearest, ok := suggest.Closest(name, all); ok {
			fix = "Did you mean " + nearest + "?"
		}
		problems = errors.Join(problems, errcode.New(errcode.InvalidSetting, "The server offers you no skill called %q", name).WithFix(fix))
	}
	return problems
}
