package lint

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/org/mcp-skills-server/internal/skill"
)

const needsGitHub = "requires: {mcp: [github]}\n"

func checkFile(t *testing.T, text string, files map[string]string) []skill.Finding {
	t.Helper()
	doc, findings := skill.Parse([]byte(text), skill.ParseOptions{Folder: "demo"})
	if doc == nil {
		t.Fatalf("skipped: %v", findings)
	}
	return new(Checker).Check(Subject{
		Doc: doc, Folder: "demo", Files: append(slices.Sorted(maps.Keys(files)), skill.FileName),
		Requirements: skill.Requirements(doc, nil, ""),
		Read: func(path string) ([]byte, error) {
			if content, ok := files[path]; ok {
				return []byte(content), nil
			}
			return nil, fs.ErrNotExist
		},
	})
}

func TestCheck(t *testing.T) {
	guide := map[string]string{"references/guide.md": "", "scripts/run.sh": ""}
	const covered = "1. Pass the required fields.\n2. Verify it.\nOtherwise stop. Route 401, 403, 404 and 422.\n"
	for name, c := range map[string]struct {
		frontmatter, body string
		files             map[string]string
		want              string
	}{
		"clean":          {frontmatter: "x-team: a\nmetadata: {a: [1]}\n", body: "[a](references/guide.md#x), `scripts/`, `src/a.go`, [b](url)", files: guide},
		"misspelled key": {frontmatter: "allowed_tools: Read\n", body: "x", want: "key-misspelled:4"},
		"types":          {frontmatter: "license: [MIT]\nmetadata: x\nuser-invocable: 'no'\n", body: "x", want: "field-type:4 field-type:5 field-type:6"},
		"empty body":     {body: " \n", want: "body-empty:4"},
		"500 lines":      {body: strings.Repeat("x\n", 500)},
		"501 lines":      {body: strings.Repeat("x\n", 501), want: "body-large:5"},
		"many tokens":    {body: strings.Repeat("word ", 5000), want: "body-large:5"},
		"missing files":  {body: "[a](a.md)\n`scripts/gone.sh`\n`{baseDir}/b.py`\n[a](a.md)", files: guide, want: "file-missing:5 file-missing:6 file-missing:7"},
		"project files":  {body: "`scripts/ci.sh` [a]({PROJECT_ROOT}/a.md)\n```\n[a](a.md)\n```"},
		"not the skill's": {files: guide, body: "Save it to `scripts/out.sh`, then run `scripts/out.sh`.\nRun `scripts/ci.sh` in your project.\n" +
			"Name it well, e.g. `references/finance.md`.\nRead `references/local.md` if it exists.\nSee [the plan](docs/plan.md) and [this](CONTRIBUTING.md).\n" +
			"See the `other` skill's `references/a.md`.\nA `scripts/rotate.py` script would help.\n[a](team/other/SKILL.md)"},
		"teaches skills":     {body: "Examples: `references/a.md`, `scripts/b.py`, `assets/c.png`\n\nThe analysis shows:\n1. `references/d.md` for patterns\n## Reference files\n- `references/e.md`", want: "file-missing:10"},
		"a file of examples": {body: "For examples, see `references/examples.md`.", want: "file-missing:5"},
		"sample tools":       {body: "```js\nallow([\"mcp__a__create\"])\n```\nExamples:\n- `mcp__b__send`"},
		"only asks":          {body: "Call `mcp__think__step`.", want: "server-undeclared:5"},
		"a local server":     {frontmatter: "requires: {mcp: [playwright]}\n", body: strings.Replace(covered, "422", "so on", 1) + "Mind `delete_all`."},
		"outside":            {body: "[a](../b/SKILL.md)", want: "file-outside:5"},
		"direction override": {body: "a\nb\u202ec", want: "unicode-hidden:6"},
		"isolate in English": {body: "a\u2066b\u2069", want: "unicode-hidden:5"},
		"tag characters":     {body: "a\U000E0041\U000E0042", want: "unicode-hidden:5"},
		"behind a flag":      {body: "\U0001F3F4" + strings.Repeat("\U000E0061", 20) + "\U000E007F", want: "unicode-hidden:5"},
		"selector run":       {body: "😀\U000E0101\U000E0102", want: "unicode-hidden:5"},
		"zero width":         {frontmatter: "x: a\u200bb\n", body: "a\u200db\n\x1b[8m", want: "unicode-invisible:4 unicode-invisible:6 unicode-invisible:7"},
		"in a script":        {body: "x", files: map[string]string{"run.py": "\ufeffa\n# \u202e", "a.png": "\u202e"}, want: "unicode-hidden:2"},
		"ordinary Unicode":   {body: "👩\u200d💻 ❤\ufe0f می\u200cخواهم שלום\u200f \u2066a\u2069 \U0001F3F4\U000E0067\U000E0062\U000E0073\U000E0063\U000E0074\U000E007F"},
		"no constraints": {
			frontmatter: needsGitHub, body: "Use GitHub.",
			want: "contract-sequence:6 contract-parameters:6 contract-verification:6 contract-fallback:6 contract-error-routing:6",
		},
		"all constraints":   {frontmatter: needsGitHub, body: covered},
		"some errors":       {frontmatter: needsGitHub, body: strings.Replace(covered, "422", "so on", 1), want: "contract-error-routing:6"},
		"writes":            {frontmatter: "allowed-tools: mcp__db__createRow\n", body: "Call mcp__db__createRow with its fields, then stop. Otherwise ask.", want: "contract-verification:6"},
		"undeclared server": {frontmatter: needsGitHub, body: covered + "Call mcp__jira__get and mcp__jira__list.", want: "server-undeclared:9"},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, f := range checkFile(t, "---\nname: demo\ndescription: D\n"+c.frontmatter+"---\n"+c.body, c.files) {
				got = append(got, fmt.Sprintf("%s:%d", f.Rule, f.Line))
				if f.Severity == "" || f.Fix == "" {
					t.Errorf("%s is not in the table", f.Rule)
				}
			}
			if got := strings.Join(got, " "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestCheckOfARepairedFilePointsAtTheAuthorsLines(t *testing.T) {
	findings := checkFile(t, "\n---\nname: Other\ndescription: \"a\\u202eb\"\n---\n[a](Guide.md)", map[string]string{"references/guide.md": ""})
	if len(findings) != 3 || findings[0].Rule != RuleNameFolder || findings[1].Rule != RuleUnicodeHidden || findings[1].Line != 4 ||
		findings[2].Line != 6 || !strings.Contains(findings[2].Fix, "references/guide.md") {
		t.Errorf("got %+v", findings)
	}
}

func TestStarterMeetsTheContractOnceItNamesAServer(t *testing.T) {
	text := strings.Replace(skill.Starter("demo", "D"), "# mcp-server:", "mcp-server:", 1)
	if findings := checkFile(t, text, nil); len(findings) != 1 || findings[0].Rule != RuleUnfinished {
		t.Errorf("untouched, got %v", findings)
	}
	text = strings.NewReplacer("<", "", ">", "").Replace(text)
	if findings := checkFile(t, text, nil); len(findings) > 0 {
		t.Errorf("got %v", findings)
	}
	if withoutErrors, _, _ := strings.Cut(text, "## 5."); len(checkFile(t, withoutErrors, nil)) == 0 {
		t.Error("the contract's rules did not run")
	}
}

func TestWaivers(t *testing.T) {
	waivers, err := ParseWaivers([]string{"contract-read-back", "body-large", "name-folder:vendor/**", "secret:pay/refund:tests/*.pem"})
	if err != nil {
		t.Fatal(err)
	}
	for finding, want := range map[skill.Finding]bool{
		{Rule: RuleBodyLarge, Skill: "a/b"}:                          true,
		{Rule: RuleBodyEmpty, Skill: "a/b"}:                          false,
		{Rule: RuleNameFolder, Skill: "vendor/a/b"}:                  true,
		{Rule: RuleNameFolder, Skill: "own"}:                         false,
		{Rule: RuleSecret, Skill: "pay/refund", File: "tests/a.pem"}: true,
		{Rule: RuleSecret, Skill: "pay/refund", File: "SKILL.md"}:    false,
	} {
		if got := len(waivers.Filter([]skill.Finding{finding})) == 0; got != want {
			t.Errorf("%+v: waived is %v", finding, got)
		}
	}
	for entry, want := range map[string]string{"body-lage": `"body-large"`, "yaml-invalid": "cannot be served", "secret:[a": "unclosed"} {
		if _, err := ParseWaivers([]string{entry}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", entry, err)
		}
	}
}

func TestDocsListEveryRule(t *testing.T) {
	page, err := os.ReadFile("../../docs/lint.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, rule := range Rules() {
		row := fmt.Sprintf("(?m)^\\| %s \\| %s \\| .*`%s`", rule.Effect, rule.Severity, rule.ID)
		if !regexp.MustCompile(row).Match(page) {
			t.Errorf("docs/lint.md does not list %s as %s, %s", rule.ID, rule.Effect, rule.Severity)
		}
	}
}
