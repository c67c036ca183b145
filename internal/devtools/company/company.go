// Package company is what the benchmark and the soak put around a server: a folder rule for each skill, callers with
// rights of their own, an identity provider and a certificate.
package company

import (
	"fmt"
	"slices"
	"strings"
)

const (
	groups, groupsEach = 200, 10
	// SharedSkills come first, and everyone sees them. The channel changes the first PilotedSkills of them.
	SharedSkills, PilotedSkills = 50, 10
)

// GroupsOf gives each of 500 callers another set.
func GroupsOf(caller int) (names []string) {
	for i := range groupsEach {
		names = append(names, fmt.Sprint("g", (caller+i*(1+2*(caller/groups)))%groups))
	}
	return names
}

func groupOf(position int) string { return fmt.Sprint("g", position%groups) }

// FolderOf puts each skill that is not shared in a folder with a rule of its own.
func FolderOf(position int) string {
	if position < SharedSkills {
		return "shared"
	}
	return fmt.Sprint("team", position)
}

// Policy returns the policy file for so many skills. Half of the callers are in the channel "pilot".
func Policy(skills int) []byte {
	var policy strings.Builder
	policy.WriteString("version: 1\nchannels: {pilot: {percent: 50}}\nrules:\n  - {skills: [shared/**], everyone: true}\n")
	for i := SharedSkills; i < skills; i++ {
		fmt.Fprintf(&policy, "  - {skills: [%s/**], groups: [%s]}\n", FolderOf(i), groupOf(i))
	}
	return []byte(policy.String())
}

// OwnSkills returns the positions, among so many skills, of those that the caller sees and that are not shared.
func OwnSkills(caller, skills int) (positions []int) {
	mine := GroupsOf(caller)
	for i := SharedSkills; i < skills; i++ {
		if slices.Contains(mine, groupOf(i)) {
			positions = append(positions, i)
		}
	}
	return positions
}
