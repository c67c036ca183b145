package layouts

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

func TestATemplateIsOnlyAFile(t *testing.T) {
	t.Parallel()
	const template = "---\nname: NEW SKILL NAME\ndescription: What it does: and when\n---\n"
	tree := merge(skillsAt("maker", "maker/review", "maker/skills/sample", "maker/email-template", "maker/examples/hello"), files{
		"maker/assets/starter/SKILL.md": template, "maker/templates/SKILL.md": template, "maker/skill-template/SKILL.md": template,
	})
	s := serve(t, tree)
	s.wantSkills(t, "maker", "maker/review", "maker/skills/sample", "maker/email-template")
	_, copied := s.pull(t, "maker")
	for _, file := range []string{"assets/starter/SKILL.md", "templates/SKILL.md", "skill-template/SKILL.md", "examples/hello/SKILL.md"} {
		want(t, file, []string{read(t, s.session, "maker", file), s.resource(t, "skill://maker/"+file), copied[file]}, slices.Repeat([]string{tree["maker/"+file]}, 3))
		harness.Contains(t, findings(t, s.dir, "passed-over")["maker/"+file], "supporting folder")
	}
}

func TestOldVersionsAndTestDataAreNotSearched(t *testing.T) {
	t.Parallel()
	served := []string{"deploy", ".claude/skills/review", "skills/.curated/plan", "archive", "backup/restore", "skills/test/unit", "ops/tests", "db/restore", "db-backup/restore"}
	s := serve(t, merge(skillsAt(served...), skillsAt(".archive/deploy", "ops/_archived/a", ".Trash-1000/files/b", "backups/c", "skills.bak/d",
		".claude/worktrees/fix/deploy", "feature/deploy", "tests/fixtures/bad", "pkg/testdata/e", "old/deploy"), files{
		"feature/.git":            "gitdir: /home/someone/skills/.git/worktrees/feature\n",
		"deploy copy/SKILL.md":    text("deploy", "Older."),
		"deploy.orig/SKILL.md":    text("deploy", "Older."),
		"backup/restore/SKILL.md": harness.Skill("restore", "Brings back a file share.", "Mount last night's tape."),
		"deploy/tests/smoke.txt":  "Still one of its files.",
	}))
	s.wantSkills(t, served...)
	harness.Contains(t, call(t, s.session, "search_and_load", object{"query": "deploy"}), "From deploy.")
	harness.Contains(t, read(t, s.session, "deploy", "tests/smoke.txt"), "Still one")
	passed := findings(t, s.dir, "passed-over")
	why := map[string]string{
		".archive": "archive", "ops/_archived": "archive", ".Trash-1000": "trash", "backups": "backup", "skills.bak": "backup", "deploy.orig": "backup",
		".claude/worktrees": "worktree", "feature": "worktree", "tests": "tests", "pkg/testdata": "tests", "old/deploy": "copy of deploy/", "deploy copy": "copy of deploy/",
	}
	want(t, "passed over", keys(passed), keys(why))
	for folder, reason := range why {
		harness.Contains(t, passed[folder], reason)
	}
}

func TestEnvironmentsAndCachesAreLeftOut(t *testing.T) {
	t.Parallel()
	tree := merge(skillsAt("py", "py/venv/lib/site-packages/pkg/inner", "lib/site-packages/pkg/shipped", "conda/skill"), files{
		"py/venv/pyvenv.cfg": "home = /usr/bin\n", "py/run.py": "print()\n", "py/__pycache__/run.pyc": "x", "py/target/CACHEDIR.TAG": "x", "conda/conda-meta/history": "x",
	})
	for i := range 5100 {
		tree[fmt.Sprintf("py/venv/lib/%d.py", i)] = ""
	}
	s := serve(t, tree)
	s.wantSkills(t, "py")
	_, copied := s.pull(t, "py")
	want(t, "files", keys(copied), []string{"SKILL.md", "run.py"})
	want(t, "passed over", keys(findings(t, s.dir, "passed-over")), []string{"conda", "lib/site-packages", "py/__pycache__", "py/target", "py/venv"})
}

func TestExclude(t *testing.T) {
	t.Parallel()
	dir := merge(skillsAt("keep", "keep/inner", "drafts/a", "team/drafts/b", "team/x/wip", "wip"), files{"drafts/notes.md": "Private."}).Write(t)
	harness.Must(t, os.Symlink("../drafts/notes.md", filepath.Join(dir, "keep", "notes.md")))
	harness.Must(t, os.Symlink("drafts/a", filepath.Join(dir, "linked")))
	skillsAt("cache/v1/old").WriteTo(t, dir)
	args := []string{"--exclude", "drafts/", "--exclude", "./team/*/wip/**", "--exclude", "keep/inner"}
	s := serveDir(t, dir, append(args, "--cache-dir", filepath.Join(dir, "cache"))...)
	s.wantSkills(t, "keep", "wip")
	_, copied := s.pull(t, "keep")
	want(t, "files", keys(copied), []string{"SKILL.md"})
	want(t, "passed over", keys(findings(t, dir, "passed-over", args...)), []string{"drafts", "keep/inner", "team/drafts", "team/x/wip"})
	refused := harness.Run(t, "lint", dir, "--exclude", "a[")
	harness.Contains(t, refused.Stderr, "ERR_CONFIG_003", "--exclude")
}

func TestCopiesForSeveralAgentsAreOneSkill(t *testing.T) {
	t.Parallel()
	polish := func(agent string) string {
		return harness.Skill("polish", "Polishes a page in "+agent+".", "Check the spacing, the type, the colours and the copy. Then ask "+agent+" to look again.")
	}
	tree := files{
		"plugin/.claude-plugin/plugin.json": `{"name":"design"}`, "plugin/skills/polish/SKILL.md": polish("the plugin"),
		"cursor-plugin/.cursor-plugin/plugin.json": `{"name":"design"}`, "cursor-plugin/skills/polish/SKILL.md": polish("Cursor"),
		"dist/codex/.codex/skills/polish/SKILL.md": polish("Codex"),
	}
	for _, agent := range []string{".claude", ".cursor", ".agents", ".github", ".config/opencode", ".trae-cn"} {
		tree[agent+"/skills/polish/SKILL.md"] = polish(agent)
	}
	teams := []string{"a/deploy", "b/deploy", "a/.claude/skills/release", "b/.claude/skills/release"}
	s := serve(t, merge(tree, skillsAt(teams...)))
	s.wantSkills(t, append(teams, "plugin/skills/polish")...)
	for _, name := range []string{"polish", ".cursor/skills/polish", "design:polish"} {
		harness.Contains(t, load(t, s.session, name), "ask the plugin")
	}
	harness.Contains(t, call(t, s.session, "polish", nil), "ask the plugin")
	harness.Contains(t, findings(t, s.dir, "passed-over")[".claude/skills/polish"], "copy of plugin/skills/polish/SKILL.md")

	for _, step := range []struct{ remove, next string }{{"plugin", "Cursor"}, {"cursor-plugin", ".agents"}, {".agents", ".claude"}} {
		harness.Must(t, os.RemoveAll(filepath.Join(s.dir, step.remove)))
		harness.Eventually(t, "the copy for "+step.next, func() bool {
			return strings.Contains(harness.Text(harness.CallTool(t, s.session, "load_skill", object{"skill": "polish"})), "ask "+step.next)
		})
	}
}

func TestZippedSkills(t *testing.T) {
	t.Parallel()
	export := func(word string) string {
		return zipped(t, files{
			"zipped/SKILL.md": text("zipped", "```sh\nsh {baseDir}/scripts/run.sh\n```"), "zipped/scripts/run.sh": "#!/bin/sh\necho " + word + "\n",
			"zipped/.env": "A=b", "zipped/key.txt": credential(), "__MACOSX/zipped/._SKILL.md": "x",
		})
	}
	many := files{"many/SKILL.md": text("many", "Steps.")}
	for i := range 5001 {
		many[fmt.Sprint("many/", i)] = ""
	}
	s := serve(t, merge(skillsAt("both"), files{
		"zipped.skill":    export("first"),
		"team/flat.ZIP":   zipped(t, files{"SKILL.md": text("flat", "Steps."), `docs\a.md`: "From Windows."}),
		"both.skill":      zipped(t, files{"both/SKILL.md": text("both", "Exported earlier.")}),
		"both/sample.zip": zipped(t, skillsAt("sample")),
		"photos.zip":      zipped(t, files{"a.txt": "x"}),
		"escapes.zip":     zipped(t, merge(skillsAt("escapes"), files{"../outside": "x"})),
		"many.zip":        zipped(t, many),
		"damaged.skill":   "PK and no more",
	}))
	want(t, "skills", s.ids(t), []string{"both", "team/flat", "zipped"})
	harness.Contains(t, read(t, s.session, "flat", "docs/a.md")+load(t, s.session, "both"), "From Windows.", "From both.")
	want(t, "refused", keys(findings(t, s.dir, "archive-refused")), []string{"damaged.skill", "escapes.zip", "many.zip"})
	want(t, "passed over", keys(findings(t, s.dir, "passed-over")), []string{"both.skill/both", "photos.zip", "zipped.skill/__MACOSX"})
	want(t, "credentials", keys(findings(t, s.dir, "secret")), []string{"zipped.skill/zipped/key.txt"})
	pulled, copied := s.pull(t, "zipped")
	want(t, "files", keys(copied), []string{"SKILL.md", "scripts/run.sh"})
	want(t, "the pulled script", harness.Command{Path: filepath.Join(pulled, "scripts/run.sh")}.Output(t), "first\n")

	local := overStdio(t, s.dir)
	want(t, "the script", runCommand(t, load(t, local, "zipped"), ""), "first\n")
	files{"zipped.skill": export("later")}.WriteTo(t, s.dir)
	harness.Eventually(t, "the new export", func() bool {
		result := harness.CallTool(t, local, "read_skill_file", object{"skill": "zipped", "path": "scripts/run.sh"})
		return strings.Contains(harness.Text(result), "later")
	})
	want(t, "the new script", runCommand(t, load(t, local, "zipped"), ""), "later\n")
}

func TestACheckoutWithoutItsSubmodulesAndLFSFiles(t *testing.T) {
	t.Parallel()
	s := serve(t, merge(skillsAt("deck"), files{
		".gitmodules":     "\ufeff[submodule \"vendor\"]\n\tpath = vendor\n\turl = https://me:s3cret@git.example/org/vendor.git\n",
		"deck/slides.txt": "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("a", 64) + "\nsize 12345\n",
	}))
	harness.Must(t, os.Mkdir(filepath.Join(s.dir, "vendor"), 0o755))
	want(t, "files", keys(s.manifests(t)["skill://deck/SKILL.md"]), []string{"skill://deck/SKILL.md"})
	harness.Contains(t, findings(t, s.dir, "lfs-pointer")["deck/slides.txt"], "git lfs pull")
	harness.Contains(t, findings(t, s.dir, "submodule")["vendor"], "--source 'vendor=git+https://git.example/org/vendor.git'")
}
