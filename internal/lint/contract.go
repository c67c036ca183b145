package lint

import (
	"slices"
	"strings"
	"unicode"

	"github.com/org/mcp-skills-server/internal/skill"
)

// checkContract advises a skill that needs MCP tools on how to constrain their use. It looks for
// English words, so it can only show that a topic is absent, never that it is well covered.
func (c *Checker) checkContract(subject Subject) []skill.Finding {
	// A plugin's servers may be there for its other skills.
	needs := slices.DeleteFunc(slices.Clone(subject.Requirements), func(need skill.Requirement) bool {
		return need.Form == skill.FormPlugin && !need.Declared
	})
	if len(needs) == 0 {
		return nil
	}
	findings := undeclaredServers(subject.Requirements)
	// One that only asks a question or looks something up has no work to order, check or undo.
	if !c.callsWritingTool(subject.Doc.Body) && !slices.ContainsFunc(needs, func(need skill.Requirement) bool { return need.Declared && need.Tool == "" }) {
		return findings
	}
	body, line := strings.ToLower(subject.Doc.Body), subject.Doc.BodyLine()
	advise := func(rule string, covered bool, topic string) {
		if !covered {
			findings = append(findings, New(rule, skill.FileName, line, "The skill uses the MCP server %q, but seems not to say %s.", needs[0].Server, topic))
		}
	}
	advise(RuleSequence, hasSteps(body), "in which order to call its tools")
	advise(RuleParameters, mentions(body, "parameter", "argument", "required", "field", "input", "convention", "must be"), "which parameters they take")
	advise(RuleVerification, verifies(body), "how to check the result")
	advise(RuleFallback, mentions(body, "fallback", "fall back", "falls back", "otherwise", "unavailable", "not available", "fails", "is blocked", "retry"), "what to do when a step is blocked")
	unrouted := unroutedErrors(body)
	advise(RuleErrorRouting, len(unrouted) == 0 || !slices.ContainsFunc(needs, isHosted), "what to do on "+strings.Join(unrouted, ", "))
	return findings
}

// isHosted knows the services whose tools pass on HTTP's status codes. A browser or a local program has none to route.
func isHosted(need skill.Requirement) bool {
	return mentions(strings.ToLower(need.Server), "github", "gitlab", "gitea", "bitbucket", "jira", "confluence", "atlassian",
		"notion", "asana", "sentry", "stripe", "salesforce", "hubspot", "zendesk", "pagerduty")
}

func undeclaredServers(needs []skill.Requirement) []skill.Finding {
	known := make(map[string]bool)
	var findings []skill.Finding
	for _, need := range needs {
		// Requirements lists what the body mentions last.
		server := strings.ToLower(need.Server)
		if need.Form == skill.FormBody && !known[server] && len(findings) < maxFindingsPerFile {
			findings = append(findings, New(RuleServerUndeclared, need.File, need.Line, "The MCP server %q is used here, but not declared.", need.Server))
		}
		known[server] = true
	}
	return findings
}

func mentions(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

func hasSteps(body string) bool {
	for line := range strings.Lines(body) {
		if line = strings.TrimLeft(line, " \t#*"); strings.HasPrefix(line, "2.") || strings.HasPrefix(line, "2)") {
			return true
		}
	}
	return strings.Count(body, "\n1. ") > 1 || mentions(body, "step 2", "phase 2", "stage 2", "in order", "in this order", " then ", "->", "→")
}

func verifies(text string) bool {
	return mentions(text, "verif", "read back", "read it back", "read-back", "readback", "re-read", "confirm that", "confirm the", "check that", "check the result", "validate")
}

func unroutedErrors(body string) []string {
	var missing []string
	for _, names := range [][]string{
		{"401", "unauthorized", "unauthorised", "unauthenticated"},
		{"403", "forbidden", "permission denied"},
		{"404", "not found"},
		{"422", "unprocessable", "validation error"},
	} {
		if !mentions(body, names...) {
			missing = append(missing, names[0])
		}
	}
	return missing
}

// toolNames calls visit with each word that may name a tool: mcp__server__tool, or `verb_noun` in backticks.
func toolNames(text string, visit func(name string, offset int)) {
	for start := 0; start < len(text); start++ {
		end := start
		for end < len(text) && inWord[text[end]] {
			end++
		}
		word := text[start:end]
		if strings.HasPrefix(word, "mcp__") || start > 0 && text[start-1] == '`' && strings.Contains(word, "_") {
			visit(word, start)
		}
		start = end
	}
}

func hasVerb(tool string, verbs ...string) bool {
	if i := strings.LastIndex(tool, "__"); i >= 0 {
		tool = tool[i+2:]
	}
	var words strings.Builder
	for i, r := range tool {
		if i > 0 && unicode.IsUpper(r) && unicode.IsLower(rune(tool[i-1])) {
			words.WriteByte('_')
		}
		words.WriteRune(unicode.ToLower(r))
	}
	parts := strings.FieldsFunc(words.String(), func(r rune) bool { return r == '_' || r == '-' })
	return slices.ContainsFunc(parts, func(part string) bool { return slices.Contains(verbs, part) })
}

func isRead(tool string) bool {
	return hasVerb(tool, "get", "read", "list", "fetch", "search", "query", "describe", "view", "status", "find")
}

const callsTool = `^\s*\d+[.)] |\b(?:call|use|using|run|invoke|with|via)\b`

func (c *Checker) callsWritingTool(body string) (found bool) {
	toolNames(body, func(name string, at int) {
		const reach = 200
		before := strings.ToLower(body[max(0, at-reach):at])
		before = before[strings.LastIndexByte(before, '\n')+1:]
		// A name in a list of cautions is not a step.
		isStep := strings.HasPrefix(name, "mcp__") || c.pattern(callsTool).MatchString(before)
		if isStep && !mentions(before, "don't", "do not", "never") && !isRead(name) && hasVerb(name, "create", "update", "delete", "write", "add", "remove", "push", "merge", "send", "post", "set", "insert", "upload", "edit", "deploy") {
			found = true
		}
	})
	return found
}
