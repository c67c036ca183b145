package mcpserver

import (
	"fmt"
	"slices"
	"strings"

	"github.com/org/mcp-skills-server/internal/catalog"
)

// maxInstructionBytes is where most clients cut instructions off without a word.
const maxInstructionBytes = 2048

// instructions tells an agent how to use the caller's view. Codex keeps only about 250 characters, so one short
// sentence comes first, then the pinned skills and the others, and the details last.
func (s *Service) instructions(call *Call) string {
	type key struct{ service *Service }
	return catalog.Derive(call.View, key{s}, func() string {
		tools := s.skillTools(call.View)
		text := "Before you start a task, call search_skills. If a skill fits, get it with load_skill and follow it."
		details := "search_and_load does both at once. Read the files that a skill mentions with read_skill_file. " +
			"If it relies on other MCP servers or tools, call check_skill first."
		if s.opts.Mode == ToolsSkills {
			text = "Before you start a task, search this server's tools for a skill that fits, call it and follow it."
			details = "Files that a skill mentions are resources under skill://."
		}
		details = fmt.Sprintf("\n%s A skill holds your organisation's instructions for one kind of task. "+
			"This server delivers skills and never runs them. Skills available now: %d.", details, len(tools.callable))

		bytesLeft := maxInstructionBytes - len(details)
		pinned, _ := nameList("\nPinned: ", tools.pinned, bytesLeft-len(text))
		text += pinned
		others := slices.DeleteFunc(slices.Clone(tools.callable), s.pinnedIn(call.View))
		// A sample of the others would only steer the agent away from searching.
		if list, whole := nameList("\nSkills: ", others, bytesLeft-len(text)); whole {
			text += list
		}
		return text + details
	})
}

// nameList returns as many names as fit in bytesLeft, and whether that is all of them.
func nameList(label string, skills []*catalog.Skill, bytesLeft int) (list string, whole bool) {
	var names []string
	bytesLeft -= len(label)
	whole = true
	for _, sk := range skills {
		name := sk.Name
		if sk.Titled("") != "" {
			name = sk.Title()
		}
		if bytesLeft -= len(name) + len(", "); bytesLeft < 0 {
			whole = false
			break
		}
		names = append(names, name)
	}
	if len(names) == 0 {
		return "", whole
	}
	slices.Sort(names)
	return label + strings.Join(slices.Compact(names), ", "), whole
}
