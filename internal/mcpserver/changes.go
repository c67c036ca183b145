package mcpserver

import (
	"slices"

	"github.com/org/mcp-skills-server/internal/catalog"
)

// Changed says which lists differ between two views.
type Changed struct {
	Tools, Prompts, Resources bool
}

// Changes compares what a caller's lists held with what they hold now. An edit
// to a skill's body changes no tool or prompt, and a resource only by its size.
func (s *Service) Changes(old, current *catalog.View) Changed {
	if old.Channel() != current.Channel() {
		return Changed{Tools: true, Prompts: true, Resources: true} // any skill may read differently
	}
	before, after := s.mayDiffer(old, current)
	sameTool := func(a, b *catalog.Skill) bool {
		return old.ToolName(a) == current.ToolName(b) && sameLabels(a, b)
	}
	samePrompt := func(a, b *catalog.Skill) bool {
		return sameTool(a, b) && a.ArgumentHint == b.ArgumentHint && slices.Equal(a.Arguments, b.Arguments)
	}
	sameResources := func(a, b *catalog.Skill) bool {
		return sameLabels(a, b) && slices.EqualFunc(old.Files(a), current.Files(b), func(a, b catalog.File) bool {
			return a.URI == b.URI && a.MIME == b.MIME && a.Size == b.Size
		})
	}
	return Changed{
		Tools:     !slices.EqualFunc(s.listedAmong(old, before), s.listedAmong(current, after), sameTool),
		Prompts:   !slices.EqualFunc(promptsAmong(before), promptsAmong(after), samePrompt),
		Resources: !slices.EqualFunc(before, after, sameResources),
	}
}

// mayDiffer returns each view's skills, less many that both list alike, so that an edit costs each stream little in any catalog.
func (s *Service) mayDiffer(old, current *catalog.View) (before, after []*catalog.Skill) {
	ids, ok := current.ChangedSince(old)
	if !ok || s.listsAll(old) != s.listsAll(current) {
		return old.Skills(), current.Skills()
	}
	// A pin can pass from a changed skill to one that is not.
	for _, pin := range s.opts.Pins {
		for _, sk := range slices.Concat(old.Resolve(pin), current.Resolve(pin)) {
			if at, found := slices.BinarySearch(ids, sk.ID); !found {
				ids = slices.Insert(slices.Clip(ids), at, sk.ID)
			}
		}
	}
	for _, id := range ids {
		if sk := old.ByID(id); sk != nil {
			before = append(before, sk)
		}
		if sk := current.ByID(id); sk != nil {
			after = append(after, sk)
		}
	}
	return before, after
}

// sameLabels compares what the lists say about two skills.
func sameLabels(a, b *catalog.Skill) bool {
	return a.Document == b.Document || a.Name == b.Name && a.Title() == b.Title() && summary(a) == summary(b)
}
