package lint

import (
	"bytes"
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/org/mcp-skills-server/internal/skill"
	"github.com/org/mcp-skills-server/internal/textfile"
)

// Subject is a served skill, as Check needs to see it.
type Subject struct {
	Doc *skill.Document
	// Folder is the name of the skill's folder. Empty leaves the name unchecked.
	Folder string
	// Files are the served files, relative to the folder.
	Files        []string
	Requirements []skill.Requirement
	// Above reports whether a folder above the skill, such as its plugin's, has a path. It may be nil.
	Above func(path string) bool
	// Read returns a supporting file. If it is set, text files are checked too.
	Read func(path string) ([]byte, error)
}

// Checker compiles each rule's patterns when they are first needed, which keeps that out of the server's start. The zero
// value is ready, and safe for concurrent use.
type Checker struct{ compiled sync.Map }

func (c *Checker) pattern(expression string) *regexp.Regexp {
	known, _ := c.compiled.Load(expression)
	compiled, ok := known.(*regexp.Regexp)
	if !ok {
		compiled = regexp.MustCompile(expression)
		c.compiled.Store(expression, compiled)
	}
	return compiled
}

// Check runs the rules that never stop a skill from being served. Findings are in file and line order.
func (c *Checker) Check(subject Subject) []skill.Finding {
	findings := slices.Concat(
		c.checkFrontmatter(subject), checkBodySize(subject.Doc), c.checkMentions(subject), c.checkText(subject), c.checkContract(subject),
		checkUnfinished(subject.Doc),
	)
	slices.SortStableFunc(findings, func(a, b skill.Finding) int {
		return cmp.Or(strings.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return findings
}

func (c *Checker) checkFrontmatter(subject Subject) []skill.Finding {
	doc := subject.Doc
	var values map[string]json.RawMessage
	if err := json.Unmarshal(doc.Frontmatter, &values); err != nil {
		return nil
	}
	var findings []skill.Finding
	add := func(rule string, key skill.Key, format string, args ...any) {
		findings = append(findings, New(rule, skill.FileName, key.Line, format, args...))
	}
	for _, key := range doc.Keys() {
		value := string(values[key.Name])
		switch key.Name {
		case "name":
			if subject.Folder != "" && subject.Folder != doc.Name && subject.Folder != doc.WrittenName {
				add(RuleNameFolder, key, "The name is %q, but the folder is %q.", doc.Name, subject.Folder)
			}
		case "description":
			// A YAML escape puts a character in the description without putting it in the file.
			source, _ := doc.Source()
			if rule, r, _ := worstCharacter(doc.FullDescription); rule != "" && !strings.ContainsRune(source, r) {
				add(rule, key, "The description holds %U, written as an escape.", r)
				findings[len(findings)-1].Fix = "Remove the escape."
			}
		case "allowed-tools":
			if i := slices.IndexFunc(doc.AllowedTools, c.pattern(unboundedShell).MatchString); i >= 0 {
				add(RuleShellUnbounded, key, "%q lets the agent run any command without asking.", doc.AllowedTools[i])
			}
		case "license", "compatibility":
			if !strings.HasPrefix(value, `"`) || value == `""` {
				add(RuleFieldType, key, "The value of %q should be text, and not empty.", key.Name)
			}
		case "metadata":
			if !strings.HasPrefix(value, "{") {
				add(RuleFieldType, key, "The value of %q should be a map of keys and values.", key.Name)
			}
		case "disable-model-invocation", "user-invocable":
			if value != "true" && value != "false" {
				add(RuleFieldType, key, "The value of %q should be true or false, without quotes.", key.Name)
			}
		default:
			if meant := misspelled(key.Name); meant != "" {
				add(RuleKeyMisspelled, key, "The key %q should be %q.", key.Name, meant)
			}
		}
	}
	return findings
}

// SuccessorMissing is the finding for a skill whose superseded-by names no other. Only the catalog can tell.
func SuccessorMissing(doc *skill.Document) skill.Finding {
	source, line := doc.Source()
	before, _, _ := strings.Cut(source, "superseded")
	return New(RuleSuccessorMissing, skill.FileName, line+strings.Count(before, "\n"), "The successor %.80q is not another skill that is served.", doc.SupersededBy)
}

// misspelled is narrow on purpose: unknown keys are allowed, and most are meant.
func misspelled(key string) string {
	fold := func(key string) string {
		return strings.TrimSuffix(strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(key), "_", ""), "-", ""), "s")
	}
	folded := fold(key)
	for _, known := range skill.ControlKeys() {
		if key != known && folded == fold(known) {
			return known
		}
	}
	return ""
}

// The format's advice on a body's size. A token is taken as four bytes.
const (
	advisedLines  = 500
	advisedTokens = 5000
	bytesPerToken = 4
)

func checkBodySize(doc *skill.Document) []skill.Finding {
	body := strings.TrimSpace(doc.Body)
	lines, tokens := 1+strings.Count(body, "\n"), len(body)/bytesPerToken
	switch {
	case body == "":
		return []skill.Finding{New(RuleBodyEmpty, skill.FileName, doc.BodyLine()-1, "The skill has no instructions.")}
	case lines > advisedLines || tokens > advisedTokens:
		return []skill.Finding{New(RuleBodyLarge, skill.FileName, doc.BodyLine(),
			"The body has %d lines and about %d tokens; the advice is at most %d and %d.", lines, tokens, advisedLines, advisedTokens)}
	}
	return nil
}

func (c *Checker) checkText(subject Subject) []skill.Finding {
	scan := func(file, text string, line int) []skill.Finding {
		return slices.Concat(unseenCharacters(file, text, line), suspectedSecrets(file, text, line), c.dangers(file, text, line))
	}
	source, line := subject.Doc.Source()
	findings := append(scan(skill.FileName, source, line), scan(skill.FileName, subject.Doc.Body, subject.Doc.BodyLine())...)
	for _, file := range subject.Files {
		if subject.Read == nil || file == skill.FileName || !isTextFile(file) {
			continue
		}
		// The loader reports a file that cannot be read.
		content, err := subject.Read(file)
		if content = textfile.Decode(content); err == nil && len(content) <= skill.MaxBytes && utf8.Valid(content) && !bytes.Contains(content, []byte{0}) {
			findings = append(findings, scan(file, string(content), 1)...)
		}
	}
	return findings
}

// isTextFile picks the instructions, scripts and settings, so that large data files are not read.
func isTextFile(file string) bool {
	return slices.Contains([]string{
		"", ".md", ".mdx", ".txt", ".rst", ".yaml", ".yml", ".toml", ".json", ".ini", ".env", ".html",
		".sh", ".bash", ".ps1", ".bat", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".go", ".sql",
	}, strings.ToLower(path.Ext(file)))
}
