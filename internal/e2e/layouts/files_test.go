package layouts

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

func TestDotFilesThatTemplatesNeed(t *testing.T) {
	t.Parallel()
	served := files{"SKILL.md": text("app", "Steps.")}
	for _, name := range []string{
		"assets/deck/_rels/.rels", "assets/app/.gitignore", ".env.example", "assets/app/.github/workflows/ci.yml", "assets/app/.eslintrc.json",
		"assets/app/.vscode/settings.json", "assets/app/.editorconfig", "assets/app/.python-version", "assets/app/.env.local.sample",
	} {
		served[name] = "content of " + name
	}
	tree := files{"app/assets/.env.example": credential()}
	for _, name := range []string{".env", ".env.local", ".env.json", ".npmrc", ".mcp.json", ".aws/config", ".vscode/mcp.json", ".github/.netrc", ".devcontainer/devcontainer.env"} {
		tree["app/"+name] = "withheld"
	}
	for name, content := range served {
		tree["app/"+name] = content
	}
	s := serve(t, tree)
	_, copied := s.pull(t, "app")
	want(t, "the pulled copy", copied, served)
	want(t, "listed files", len(s.manifests(t)["skill://app/SKILL.md"]), len(served))
	want(t, "credentials", keys(findings(t, s.dir, "secret")), []string{"app/assets/.env.example"})
	want(t, "withheld", len(findings(t, s.dir, "dotfile-withheld")), 9)
}

func TestPlugins(t *testing.T) {
	t.Parallel()
	const script = "#!/bin/sh\necho scanned\n"
	s := serve(t, merge(skillsAt("other/scan", "market/skills/xlsx", "market/skills/art"), files{
		"my kit/.claude-plugin/plugin.json": `{"name":"kit"}`, "my kit/scripts/scan.sh": script, "my kit/scripts/unnamed.sh": script,
		"my kit/skills/scan/SKILL.md": text("scan", "```sh\nsh ${CLAUDE_PLUGIN_ROOT}/scripts/scan.sh\n```\nSee `${CLAUDE_PLUGIN_ROOT}/skills/scan/own.md`."),
		"copilot/plugin.json":         "\xff\xfe" + strings.Join(strings.Split(`{"name":"tools"}`, ""), "\x00") + "\x00", // UTF-16, as PowerShell saves it
		"copilot/run.sh":              script,
		"copilot/skills/run/SKILL.md": text("run", "```sh\nsh \"${CLAUDE_PLUGIN_ROOT:-.}\"/run.sh\n```"),
		"my kit/skills/scan/own.md":   "Its own.",
		"market/.claude-plugin/marketplace.json": `{"plugins":[{"name":"remote","source":{"source":"github"}},` +
			`{"name":"documents","source":"./","skills":["./skills/xlsx"]},{"name":"examples","source":"./","skills":["./skills/art"]}]}`,
	}))
	local := overStdio(t, s.dir)
	want(t, "on stdio", runCommand(t, load(t, local, "kit:scan"), ""), "scanned\n")
	want(t, "with the skills folder as the source", runCommand(t, load(t, overStdio(t, filepath.Join(s.dir, "my kit/skills")), "kit:scan"), ""), "scanned\n")
	want(t, "by its absolute path", read(t, local, "kit:scan", filepath.Join(s.dir, "my kit/scripts/scan.sh")), script)

	remote := load(t, s.session, "kit:scan")
	harness.Lacks(t, remote, "CLAUDE_PLUGIN_ROOT", "unnamed.sh", "sh skill://")
	want(t, "as written", read(t, s.session, "kit:scan", "${CLAUDE_PLUGIN_ROOT}/scripts/scan.sh"), script)
	want(t, "as written", read(t, s.session, "kit:scan", "${CLAUDE_PLUGIN_ROOT}/skills/scan/own.md"), "Its own.")
	pulled, copied := s.pull(t, "my kit/skills/scan")
	want(t, "in a pulled copy", runCommand(t, copied["SKILL.md"], pulled)+runCommand(t, remote, pulled), "scanned\nscanned\n")
	pulled, copied = s.pull(t, "copilot/skills/run")
	want(t, "with a default for other agents", runCommand(t, load(t, local, "tools:run"), "")+runCommand(t, copied["SKILL.md"], pulled), "scanned\nscanned\n")
	harness.Contains(t, load(t, s.session, "documents:xlsx")+load(t, s.session, "examples:art"), "From market/skills/xlsx", "From market/skills/art")
}

func TestSharedFiles(t *testing.T) {
	t.Parallel()
	const list = "kit/references/list.md"
	s := serve(t, merge(skillsAt("kit/skills/other"), files{
		"kit/skills/check/SKILL.md":      text("check", "Follow [the list](../../references/list.md#top), [more](docs/more.md) and [the other](../other/SKILL.md)."),
		"kit/skills/check/docs/more.md":  "See [the style](../../../references/house%20style.md).",
		"kit/references/house style.md":  "The style.",
		"kit/references/not-named.md":    "Not named.",
		"kit/skills/other/not-named.txt": "Not named.",
		list:                             "The list.",
	}))
	want(t, "as written", read(t, s.session, "check", "../../references/list.md#top"), "The list.")
	want(t, "as written in a supporting file", read(t, s.session, "check", "../../../references/house%20style.md"), "The style.")
	want(t, "resolved as a URI", s.resource(t, "skill://"+list), "The list.")
	harness.Contains(t, read(t, s.session, "check", "../other/SKILL.md"), "From kit/skills/other.")
	const uri = "skill://kit/skills/check/_shared/references/list.md"
	harness.Contains(t, load(t, s.session, "check"), "[the list]("+uri+"#top)")
	want(t, "listed", s.manifests(t)["skill://kit/skills/check/SKILL.md"][uri], "The list.")
	harness.Contains(t, load(t, overStdio(t, s.dir), "check"), "("+filepath.Join(s.dir, list)+"#top)", "- ../../references/list.md")
	harness.Contains(t, s.Get(t, "/skills/kit/skills/check").Body, `href="/skills/kit/skills/check?file=_shared/references/list.md#`)
	want(t, "findings", len(findings(t, s.dir, "file-outside"))+len(findings(t, s.dir, "file-missing")), 0)
	for _, file := range []string{"../../references/not-named.md", "../other/not-named.txt"} {
		if result := harness.CallTool(t, s.session, "read_skill_file", object{"skill": "check", "path": file}); !result.IsError {
			t.Errorf("%s was read", file)
		}
	}

	_, copied := s.pull(t, "kit/skills/check")
	want(t, "files", keys(copied), []string{"SKILL.md", "_shared/references/house style.md", "_shared/references/list.md", "docs/more.md"})
	harness.Contains(t, copied["SKILL.md"]+copied["docs/more.md"], "(_shared/references/list.md#top)", "(../other/SKILL.md)", "(../_shared/references/house%20style.md)")

	before := s.Call(t, "skills/list", object{}).Raw
	files{list: "The new list."}.WriteTo(t, s.dir)
	harness.Eventually(t, "the edit to be listed", func() bool { return s.Call(t, "skills/list", object{}).Raw != before })
	want(t, "after an edit", s.resource(t, uri), "The new list.")
}

func TestWhatSharingLeavesOutIsReported(t *testing.T) {
	t.Parallel()
	s := serve(t, files{
		"kit/.claude-plugin/plugin.json": `{"name":"kit"}`,
		"kit/skills/scan/SKILL.md": text("scan", "```sh\npython3 ${CLAUDE_PLUGIN_ROOT}/bin/scan.py ../../bin/named.py ../../base.zip\n"+
			"cp -r ${CLAUDE_PLUGIN_ROOT}/templates/ .\nsh ../../bin/run.sh\n```\nSee [the list](../../docs/list.md) and [the forms](../../forms), and `../other/docs/`."),
		"kit/skills/other/SKILL.md": text("other", "Steps."), "kit/skills/other/docs/a.md": "",
		"kit/bin/scan.py": "import os\nimport named\nfrom helper import scan\n", "kit/bin/helper.py": "", "kit/bin/named.py": "import scan\n",
		"kit/bin/run.sh": `. "$(dirname "$0")/common.sh"`, "kit/bin/common.sh": "",
		"kit/docs/list.md": "See [more](more.md).", "kit/docs/more.md": "", "kit/templates/a.md": "", "kit/forms/a.md": "",
		"kit/base.zip": zipped(t, files{"a.txt": "x"}),
	})
	found := findings(t, s.dir, "file-outside")
	want(t, "findings", keys(found), []string{"kit/bin/run.sh", "kit/bin/scan.py", "kit/docs/list.md", "kit/forms", "kit/skills/other/docs", "kit/templates"})
	harness.Contains(t, found["kit/bin/scan.py"], `"helper.py"`)
	_, copied := s.pull(t, "kit/skills/scan")
	want(t, "files", keys(copied), []string{"SKILL.md", "_shared/base.zip", "_shared/bin/named.py", "_shared/bin/run.sh", "_shared/bin/scan.py", "_shared/docs/list.md"})
}

func TestWhatIsNeverShared(t *testing.T) {
	t.Parallel()
	const policy = "# LEAK\nversion: 1\nrules:\n  - {skills: [open], subjects: [reader]}\n  - {skills: ['**'], subjects: [boss]}\n"
	named := []string{
		"hr/plan.md", "hr/SKILL.md", "to-hr.md", "broken/notes.md", ".env", ".private/notes.md", "key.md", ".archive/notes.md", "tests/notes.md", "node_modules/a/notes.md",
		"drafts/notes.md", "policy.yaml", "deploy/policy.yaml", "tokens.yaml", "to-outside.md", "../outside.md", ".git/config",
		"payroll.skill", "notes/private.md",
	}
	tree := files{}
	var body strings.Builder
	for _, name := range named {
		tree["source/"+name] = "LEAK"
		body.WriteString("[file](../" + name + ")\n")
	}
	for _, name := range []string{"to-hr.md", "to-outside.md", "tokens.yaml"} {
		delete(tree, "source/"+name)
	}
	dir := filepath.Join(merge(tree, files{
		"source/open/SKILL.md": text("open", body.String()), "source/hr/SKILL.md": text("hr", "LEAK"), "source/broken/SKILL.md": "No frontmatter.",
		"source/payroll.skill": zipped(t, files{"payroll/SKILL.md": text("payroll", "LEAK")}),
		"source/key.md":        "LEAK " + credential(), "source/policy.yaml": policy, "source/deploy/policy.yaml": policy,
	}).Write(t), "source")
	for link, to := range map[string]string{"to-hr.md": "hr/plan.md", "to-outside.md": "../outside.md", "open/linked.yaml": "../policy.yaml"} {
		harness.Must(t, os.Symlink(to, filepath.Join(dir, link)))
	}
	tokens := filepath.Join(dir, "tokens.yaml")
	token := func(subject string) string {
		return strings.TrimSpace(harness.Run(t, "token", "create", "--subject", subject, "--tokens-file", tokens).Stdout)
	}
	reader, boss := token("reader"), token("boss")
	s := site{Server: harness.StartHTTP(t, "-s", dir, "--exclude", "drafts", "--exclude", "notes/private.md", "--tokens-file", tokens, "--policy-file", filepath.Join(dir, "policy.yaml"), "--rate-limit", "0")}
	header := []string{"Authorization", "Bearer " + reader}
	session := s.Connect(t, header...)

	want(t, "the reader's files", keys(s.manifests(t, header...)["skill://open/SKILL.md"]), []string{"skill://open/SKILL.md"})
	_, copied := s.pull(t, "open", "MCP_TOKEN="+reader)
	want(t, "the reader's copy", copied, files{"SKILL.md": text("open", body.String())})
	harness.Lacks(t, load(t, session, "open"), "_shared")
	for _, name := range named {
		for _, file := range []string{"../" + name, "_shared/" + name} {
			if result := harness.CallTool(t, session, "read_skill_file", object{"skill": "open", "path": file}); !result.IsError {
				t.Errorf("%s was read: %s", file, harness.Text(result))
			}
		}
		harness.Contains(t, s.Call(t, "resources/read", object{"uri": "skill://" + name}, header...).Raw, `"error"`)
	}
	want(t, "the files of one who sees the other skill", keys(s.manifests(t, "Authorization", "Bearer "+boss)["skill://open/SKILL.md"]),
		[]string{"skill://open/SKILL.md", "skill://open/_shared/hr/plan.md", "skill://open/_shared/to-hr.md"})
}

func TestAPluginInAKubernetesVolume(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	publish := func(generation, list string) {
		files{
			".claude-plugin/plugin.json": `{"name":"kit"}`, "references/list.md": list, "zipped.skill": zipped(t, skillsAt("zipped")),
			"skills/check/SKILL.md": text("check", "[List](../../references/list.md)"),
		}.WriteTo(t, filepath.Join(dir, generation))
		harness.Must(t, os.Symlink(generation, filepath.Join(dir, "..data_tmp")))
		harness.Must(t, os.Rename(filepath.Join(dir, "..data_tmp"), filepath.Join(dir, "..data")))
	}
	publish("..2026_01", "First.")
	for _, name := range []string{".claude-plugin", "references", "skills", "zipped.skill"} {
		harness.Must(t, os.Symlink("..data/"+name, filepath.Join(dir, name)))
	}
	s := serveDir(t, dir)
	s.wantSkills(t, "skills/check", "zipped")
	want(t, "the list", read(t, s.session, "kit:check", "_shared/references/list.md"), "First.")
	publish("..2026_02", "Second.")
	harness.Must(t, os.RemoveAll(filepath.Join(dir, "..2026_01")))
	want(t, "the list after a swap", read(t, s.session, "kit:check", "../../references/list.md"), "Second.")
}
