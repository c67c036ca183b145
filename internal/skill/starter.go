package skill

import (
	_ "embed"
	"regexp"
	"strings"
)

//go:embed starter.md
var starterBody string

// StarterDescription stands in until the author writes one.
const StarterDescription = "Say what this skill does. Then say when to use it, in the words that a user would type."

// StarterPrompts lists the parts of the starter's body that an author must replace. Each comes with the word before
// it, since a finished skill may say <the target> too.
func StarterPrompts() []string {
	return regexp.MustCompile(starterPrompt).FindAllString(starterBody, -1)
}

const starterPrompt = `\w+ <[^>]+>`

// Starter returns a new SKILL.md whose body has the five stages of a skill that works through tools.
func Starter(name, description string) string {
	text := []byte("---\n")
	text = appendField(text, field{key: "name", value: stringValue(name)}, "", "\n")
	text = appendField(text, field{key: "description", value: stringValue(description)}, "", "\n")
	title := strings.ToUpper(name[:1]) + strings.ReplaceAll(name[1:], "-", " ")
	return string(text) + `metadata:
  version: "0.1.0"
  # Name the MCP servers that the skill needs, separated by commas:
  # mcp-server: github
---

# ` + title + "\n\n" + strings.ReplaceAll(starterBody, "\r\n", "\n")
}
