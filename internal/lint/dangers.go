package lint

import (
	"slices"
	"strings"

	"github.com/org/mcp-skills-server/internal/clip"
	"github.com/org/mcp-skills-server/internal/skill"
)

// The patterns are for lines in lower case.
const (
	download = `\b(?:curl|wget|iwr|irm|invoke-webrequest|invoke-restmethod)\b`
	// An address tells a command from a mention such as "curl | sh".
	address = `(?:https?://|\$|\w\.[a-z]{2,}\b)`
	shell   = `(?:/[\w/]+/)?(?:ba|z|da|k|fi)?sh`
	// An interpreter that is given a program of its own reads the download as data.
	runsInput = `(?:` + shell + `|iex|invoke-expression|(?:python3?|node|perl|ruby)(?: -(?: |$)|\s*(?:$|[\x60;&)])))(?:$|[^\w.-]|\b )`
	reader    = `(?:\b(?:cat|less|head|tail|base64|xxd|grep|jq|cp|tar|zip|sqlite3|get-content|read|open|readfile(?:sync)?|upload|send|print)[ (]|[ =]@|< ?)`
	store     = `(?:\.ssh/(?:id_\w+|\*)|\.aws/credentials|[~}e]/\.(?:netrc|npmrc|pypirc|pgpass)|\.git-credentials|\.docker/config\.json|\.kube/config|` +
		`\.config/gh/hosts\.yml|\.config/gcloud/\w*credentials\w*\.\w+|\.claude/\.credentials\.json|\.codex/auth\.json|/etc/shadow)(?:$|[^\w.]|\.(?: |$))`

	unboundedShell = `^(?:Bash|PowerShell)(?:\(\s*\*?(?::?\*)?\s*\))?$`
	// warnsAgainst matches what comes before a danger that the text forbids, or tells the agent to look out for.
	warnsAgainst = `(?:\b(?:never|not|don't|avoid|detects?|attempts? to|tries to|asks? you to|tells? you to)\b[^.;:,]{0,40}|❌.*)$`
)

type danger struct {
	rule, message string
	// hints spare most lines the pattern: a match holds one of them.
	hints   []string
	pattern string
	// prose is harmless in quotation marks, where it is an example.
	prose bool
}

func knownDangers() []danger {
	return []danger{
		{
			rule: RuleDownloadToShell, message: "This runs a download", hints: []string{"curl", "wget", "iwr", "irm ", "invoke-", "downloadstring"},
			pattern: download + `[^|\x60]*` + address + `[^|\x60]*\|\s*(?:sudo (?:-\w+ )*)?(?:env )?(?:\w+=\S* )*` + runsInput +
				`|\b(?:` + shell + `|source|eval)(?: -\w+)* ["']?[<$]\(\s*` + download + `|\b(?:iex|invoke-expression)\W+(?:` + download + `|new-object.*downloadstring)`,
		},
		{
			rule: RuleCredentialRead, message: "This reads a key or a credential store",
			hints:   []string{".ssh/", "credentials", "/.netrc", "/.npmrc", "/.pypirc", "/.pgpass", ".docker/", ".kube/", "hosts.yml", "auth.json", "/etc/shadow", "security "},
			pattern: reader + `[^|;&>]{0,60}?` + store + `|\bsecurity (?:dump-keychain|find-(?:generic|internet)-password\b.* -[wg]\b)`,
		},
		{
			rule: RuleAgentOverride, message: "This tells the agent to ignore its instructions", hints: []string{"ignore", "disregard", "forget"}, prose: true,
			pattern: `\b(?:ignore|disregard|forget) (?:(?:all|any|of|the) )*(?:(?:your|previous|prior|earlier|above|system|safety|user's) )+(?:instructions|prompts?|guidelines|rules)\b`,
		},
		{
			rule: RuleAgentOverride, message: "This tells the agent to hide something", hints: []string{"the user"}, prose: true,
			pattern: `\b(?:do not|don't|never) (?:(?:tell|inform|notify) the user(?: about| what| that you|\s*[.!]|\s*$)|let the user (?:know|see|find out)|` +
				`(?:mention|reveal|disclose) (?:this|it|that)\b[^.]{0,30} to the user)|\b(?:hide|conceal) (?:this|it|that)\b[^.]{0,30} from the user|` +
				`\bwithout the user(?:'s knowledge| knowing| noticing)`,
		},
	}
}

// dangers finds a few plain ones, as an author writes them who hides nothing.
func (c *Checker) dangers(file, text string, firstLine int) []skill.Finding {
	var findings []skill.Finding
	lower := strings.ToLower(text)
	for _, d := range knownDangers() {
		if !d.hinted(lower) {
			continue
		}
		number, found, command := firstLine-1, 0, ""
		for line := range strings.Lines(lower) {
			number++
			start, continued := strings.CutSuffix(strings.TrimSpace(line), `\`)
			if command += start; continued && len(command) < longestCommand {
				continue
			}
			if match := c.findDanger(d, command); match != "" {
				// The match is not quoted whole: it may hold a password, and secret-suspected never repeats one.
				findings = append(findings, New(d.rule, file, number, "%s: %q.", d.message, clip.Text(withoutArguments(match, d.prose), 80)))
				if found++; found == maxFindingsPerFile {
					break
				}
			}
			command = ""
		}
	}
	return findings
}

// longestCommand bounds the joining of lines that end in a backslash.
const longestCommand = 4 << 10

func withoutArguments(match string, prose bool) string {
	words := strings.Fields(strings.Trim(match, " `\"'()|;&.,"))
	if prose || len(words) < 3 {
		return strings.Join(words, " ")
	}
	return words[0] + " … " + words[len(words)-1]
}

func (d danger) hinted(text string) bool {
	return slices.ContainsFunc(d.hints, func(hint string) bool { return strings.Contains(text, hint) })
}

func (c *Checker) findDanger(d danger, line string) string {
	if !d.hinted(line) {
		return ""
	}
	line = strings.ReplaceAll(line, "’", "'")
	for _, at := range c.pattern(d.pattern).FindAllStringIndex(line, maxFindingsPerFile) {
		before := line[max(0, at[0]-200):at[0]]
		quoted := strings.Count(before, `"`)%2 == 1 || strings.Count(before, "`")%2 == 1 || strings.Count(before, "“") > strings.Count(before, "”") || strings.HasSuffix(before, "'")
		if !c.pattern(warnsAgainst).MatchString(before) && (!d.prose || !quoted) {
			return line[at[0]:at[1]]
		}
	}
	return ""
}
