package lint

import (
	"path"
	"slices"
	"strings"

	"github.com/org/mcp-skills-server/internal/skill"
)

// teachingExamples is how many made-up files show that a skill teaches how to write skills, and lists more of them.
const teachingExamples = 3

func (c *Checker) checkMentions(subject Subject) []skill.Finding {
	var findings []skill.Finding
	body := subject.Doc.Body
	// The first mention says what a path is: a file that the agent is told to write is not missing when it is read later.
	seen := make(map[string]bool)
	examples, examined := 0, 0
	line, counted := subject.Doc.BodyLine(), 0
	for _, m := range skill.Mentions(body) {
		line += strings.Count(body[counted:m.Offset], "\n")
		counted = m.Offset
		if seen[m.Path] || m.In(subject.Files) {
			continue
		}
		if examined++; examined > skill.MaxExamined {
			break
		}
		before, after := m.Context(body)
		switch {
		case c.pattern(writes).MatchString(before) || c.pattern(isWritten).MatchString(after) || c.pattern(mayBeAbsent).MatchString(before+after):
		case m.IsExample(body):
			if folder, _, _ := strings.Cut(m.Path, "/"); skill.IsSupportFolder(folder) {
				examples++
			}
		case examples >= teachingExamples && !m.Link && !m.Anchored && !c.pattern(reads).MatchString(before) && !c.pattern(listsFiles).MatchString(m.Heading(body)):
			continue
		case m.Leaves() && (m.Link || m.Anchored):
			findings = append(findings, New(RuleFileOutside, skill.FileName, line, "%q is outside the skill, and is not served.", m.Path))
		case m.Anchored, c.meansOwnFile(m, before, after, subject.Files) && (m.Link || subject.Above == nil || !subject.Above(m.Path)):
			findings = append(findings, missingFile(m, line, subject.Files))
		default:
			continue
		}
		seen[m.Path] = true
	}
	return findings
}

// The words around a path that say whose it is, and whether it should exist yet.
const (
	writes = `(?i)\b(?:creat|writ|sav|generat|produc|stor|add|append|mov|put|plac|output|emit|scaffold|renam|delet|remov)(?:e|es|s|ing)?\b` +
		`(?:[^.;|:—]{0,50}\b(?:to|in|into|as|at|under|called|named)|(?: (?:a|an|the|new|file))*):?[\s*]*$|\x60 ?(?:→|->)[\s*]*$`
	isWritten   = `(?i)^[\s*]*(?:\w+ )?(?:\(?(?:is|are|will be|gets?) (?:created|generated|written)|\((?:generated|created|optional)|would\b)`
	mayBeAbsent = `(?i)\bif (?:\w+ ){0,3}(?:exists?|present|absent|missing)\b|\b(?:does not|doesn't|no longer) exists?\b`
	someoneElse = `(?i)\b(?:your|user's|their|target|consumer|the|this) (?:\w+ )?(?:project|repo|repository|workspace|codebase|plugin)\b|` +
		`\b(?:project|repo|repository|plugin)(?:'s|[- ]root|[- ]level)|[*\x60] skill\b|\b(?:other|that|sibling|each|new) skill\b|\w-\w+ skill's`
	reads      = `(?i)\b(?:see|read|load|consult|follow|refer to|reference|use|using|run|open|check|copy|templates?|(?:documented|described|defined|listed|lives?|are|is|details?) in)\b[^.;]*$`
	listsFiles = `(?i)(?:additional resources|(?:reference|supporting) files)\s*$`
	// startsEntry matches what comes before the subject of a list item, a table cell or a heading.
	startsEntry = `(?:^[\s>#*+\d.-]*|[|(][\s*]*|^\W*[\w /&-]+\**:[\s*]*)$`
)

// meansOwnFile guesses whether a path names a file of the skill, rather than one of the user's project or the plugin's.
func (c *Checker) meansOwnFile(m skill.Mention, before, after string, files []string) bool {
	folder, _, nested := strings.Cut(m.Path, "/")
	hasFolder := nested && skill.Mention{Path: folder}.In(files)
	switch {
	case m.StandsIn(), path.Base(m.Path) == skill.FileName && strings.Count(m.Path, "/") > 1:
		return false
	case m.Link && (hasFolder || skill.IsSupportFolder(folder)):
		return true
	case c.pattern(someoneElse).MatchString(before + after):
		return false
	case m.Link:
		return !skill.EveryProjectHas(m.Path) && !strings.HasPrefix(folder, ".") &&
			!slices.Contains([]string{"docs", "doc", "src", "app", "lib", "test", "tests", "packages"}, folder)
	}
	// Projects have docs/ and src/ too, so a skill's own folder of that name proves nothing.
	conventional := skill.IsSupportFolder(folder) || slices.Contains([]string{"reference", "resources", "examples", "templates", "rules", "workflows"}, folder)
	return nested && path.Ext(m.Path) != "" && (folder == "references" || hasFolder && conventional) &&
		(c.pattern(reads).MatchString(before) || c.pattern(startsEntry).MatchString(before))
}

func missingFile(m skill.Mention, line int, files []string) skill.Finding {
	finding := New(RuleFileMissing, skill.FileName, line, "%q is not among the skill's files.", m.Path)
	for _, file := range files {
		if file != skill.FileName && strings.EqualFold(path.Base(file), path.Base(m.Path)) {
			finding.Fix = "Write " + file + ", if that is the file meant."
			break
		}
	}
	return finding
}
