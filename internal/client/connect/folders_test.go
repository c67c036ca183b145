package connect

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestNoAgentListsASkillTwiceWhereAnyChoiceOfFoldersAvoidsIt(t *testing.T) {
	// From each agent's documentation or source, and apart from knownAgents so that a slip there shows.
	reads := map[string]string{
		"Claude Code": ".claude", "Codex": ".agents .codex", "Gemini CLI": ".agents .gemini", "Copilot CLI": ".agents .copilot",
		"VS Code": ".agents .claude .copilot", "Cursor": ".agents .claude .codex .cursor", "OpenCode": ".agents .claude .config/opencode",
	}
	mergesByName := []string{"Gemini CLI", "OpenCode", "VS Code"}
	home := t.TempDir()
	all := knownAgents(home, home, func(string) string { return "" }, launch{})
	for set := 1; set < 1<<len(all); set++ {
		var agents []agent
		var names []string
		for i, a := range all {
			if set>>i&1 == 1 {
				agents, names = append(agents, a), append(names, a.name)
			}
		}
		dirs := chooseFolders(agents, filepath.Join(home, ".agents", "skills"))
		for _, name := range names {
			found, want := 0, 1
			for dir := range strings.FieldsSeq(reads[name]) {
				if slices.Contains(dirs, filepath.Join(home, dir, "skills")) {
					found++
				}
			}
			if slices.Contains(mergesByName, name) {
				found = min(found, 1)
			}
			// Those two share no folder, and Cursor reads all of theirs.
			if name == "Cursor" && slices.Contains(names, "Claude Code") && slices.Contains(names, "Codex") {
				want = 2
			}
			if found != want {
				t.Errorf("with %q, %s lists a skill of %q %d times", names, name, dirs, found)
			}
		}
	}
}

func TestAMovedGeminiHomeGetsTheSkills(t *testing.T) {
	home, moved := t.TempDir(), t.TempDir()
	agents := knownAgents(home, home, func(name string) string { return map[string]string{"GEMINI_CLI_HOME": moved}[name] }, launch{})
	if dirs := chooseFolders(agents, filepath.Join(home, ".agents", "skills")); !slices.Contains(dirs, filepath.Join(moved, ".gemini", "skills")) {
		t.Errorf("Gemini CLI reads none of %q", dirs)
	}
}
