package loader_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/catalog/catalogtest"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/lint"
	"github.com/org/mcp-skills-server/internal/loader"
	"github.com/org/mcp-skills-server/internal/reload"
	"github.com/org/mcp-skills-server/internal/skill"
	"github.com/org/mcp-skills-server/internal/source"
)

// treeCase is a tree, of which "src" is served, and all that must come of it.
type treeCase struct {
	name     string
	tree     catalogtest.Files
	served   []string
	reported []string
}

func runTreeCases(t *testing.T, cases []treeCase) {
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			dir := tc.tree.Create(t)
			v := catalogtest.LoadDir(t, filepath.Join(dir, "src"))
			catalogtest.Equal(t, "served", catalogtest.Served(t, v), tc.served)
			catalogtest.Equal(t, "reported", catalogtest.Reported(v.Snapshot()), tc.reported)
			for _, s := range v.Skills() {
				if findings := fmt.Sprint(v.Findings(s)); strings.Contains(findings, dir) {
					t.Errorf("a finding holds a path on the server: %s", findings)
				}
			}
		})
	}
}

func TestDiscovery(t *testing.T) {
	tooDeep := "src/" + strings.Repeat("d/", catalog.MaxDepth)
	runTreeCases(t, []treeCase{
		{
			name:   "any depth, and hidden folders",
			tree:   catalogtest.SkillsAt("src/a", "src/team/x/b", "src/.claude/skills/c").And(catalogtest.Files{"src/README.md": "hello"}),
			served: []string{".claude/skills/c: SKILL.md", "a: SKILL.md", "team/x/b: SKILL.md"},
		},
		{
			name:     ".git and node_modules are passed over",
			tree:     catalogtest.SkillsAt("src/a", "src/.git/b", "src/node_modules/c", "src/a/node_modules/d"),
			served:   []string{"a: SKILL.md"},
			reported: []string{"a/node_modules passed-over", "node_modules passed-over"},
		},
		{
			name:   "the source is itself a skill",
			tree:   catalogtest.Files{"src/SKILL.md": catalogtest.Text("solo", "Steps."), "src/notes.md": "notes"},
			served: []string{"src: SKILL.md", "src: notes.md"},
		},
		{
			name:   "a nested skill is served alone and in its parent",
			tree:   catalogtest.SkillsAt("src/a", "src/a/in/b").And(catalogtest.Files{"src/a/in/b/x.md": "x"}),
			served: []string{"a: SKILL.md", "a: in/b/SKILL.md", "a: in/b/x.md", "a/in/b: SKILL.md", "a/in/b: x.md"},
		},
		{
			name:     "a template that is no skill stays a file of its parent",
			tree:     catalogtest.SkillsAt("src/a").And(catalogtest.Files{"src/a/template/SKILL.md": "# {{name}}"}),
			served:   []string{"a: SKILL.md", "a: template/SKILL.md"},
			reported: []string{"a/template/SKILL.md passed-over"},
		},
		{
			name:     "skill.md in another case",
			tree:     catalogtest.Files{"src/a/skill.md": catalogtest.Text("a", "Steps."), "src/b/SKILL.MD": catalogtest.Text("b", "Steps.")},
			served:   []string{"a: SKILL.md", "b: SKILL.md"},
			reported: []string{"a/skill.md file-name-case", "b/SKILL.MD file-name-case"},
		},
		{
			name: "an extension that an editor added is reported, outside a skill",
			tree: catalogtest.SkillsAt("src/a").And(catalogtest.Files{
				"src/a/SKILL.md.txt": "x", "src/b/SKILL.md.txt": catalogtest.Text("b", "Steps."), "src/c/skill.md.md": "x", "src/d/SKILL.md.tmpl": "x",
			}),
			served:   []string{"a: SKILL.md", "a: SKILL.md.txt"},
			reported: []string{"b/SKILL.md.txt skill-file-extension", "c/skill.md.md skill-file-extension"},
		},
		{
			name: "a bad skill affects no other",
			tree: catalogtest.SkillsAt("src/good").And(catalogtest.Files{
				"src/empty/SKILL.md": "", "src/vague/SKILL.md": "---\nname: vague\n---\n", "src/yaml/SKILL.md": "---\nname: [\n}\n---\n",
			}),
			served:   []string{"good: SKILL.md"},
			reported: []string{"empty/SKILL.md frontmatter-missing", "vague/SKILL.md description-missing", "yaml/SKILL.md yaml-invalid"},
		},
		{
			name:     "dotfiles are withheld",
			tree:     catalogtest.SkillsAt("src/a", "src/a/.claude/b").And(catalogtest.Files{"src/a/.env": "x", "src/a/sub/.env.local": "x", "src/a/sub/ok.md": "x"}),
			served:   []string{"a: SKILL.md", "a: sub/ok.md", "a/.claude/b: SKILL.md"},
			reported: []string{"a/.claude dotfile-withheld", "a/.env dotfile-withheld", "a/sub/.env.local dotfile-withheld"},
		},
		{
			name:     "a file with a secret is withheld",
			tree:     catalogtest.SkillsAt("src/a").And(catalogtest.Files{"src/a/run.sh": "TOKEN=" + catalogtest.FakeToken + "\n", "src/a/ok.md": "x"}),
			served:   []string{"a: SKILL.md", "a: ok.md"},
			reported: []string{"a/run.sh secret"},
		},
		{
			name:     "a secret in SKILL.md withholds the skill, from its parent too",
			tree:     catalogtest.SkillsAt("src/a").And(catalogtest.Files{"src/a/b/SKILL.md": catalogtest.Text("b", catalogtest.FakeToken), "src/a/b/ok.md": "x"}),
			served:   []string{"a: SKILL.md"},
			reported: []string{"a/b/SKILL.md secret"},
		},
		{
			name:     "a secret that a repair uncovers",
			tree:     catalogtest.Files{"src/a/SKILL.md": "---\nName: a\nDescription: \"\\x67" + catalogtest.FakeToken[1:] + "\"\n---\nSteps.\n"},
			reported: []string{"a/SKILL.md secret"},
		},
		{
			name:     "depth",
			tree:     catalogtest.Files{tooDeep + "SKILL.md": catalogtest.Text("d", "Steps."), tooDeep + "e/SKILL.md": catalogtest.Text("e", "Steps.")},
			served:   []string{strings.Trim(tooDeep[3:], "/") + ": SKILL.md"},
			reported: []string{tooDeep[4:] + "e too-deep"},
		},
	})
}

func TestSizeLimits(t *testing.T) {
	dir := catalogtest.SkillsAt("big-file", "big-main", "big-total", "crowded").Create(t)
	grow := func(path string, size int64) {
		catalogtest.Files{path: ""}.WriteTo(t, dir)
		catalogtest.Must(t, os.Truncate(filepath.Join(dir, path), size))
	}
	grow("big-file/data.bin", loader.MaxFileSize+1)
	grow("big-main/SKILL.md", skill.MaxBytes+1)
	for i := range loader.MaxSkillSize/loader.MaxFileSize + 1 {
		grow(fmt.Sprintf("big-total/%d.bin", i), loader.MaxFileSize)
	}
	for i := range loader.MaxFiles {
		catalogtest.Must(t, os.Link(filepath.Join(dir, "crowded/SKILL.md"), filepath.Join(dir, "crowded", fmt.Sprint(i))))
	}
	v := catalogtest.LoadDir(t, dir)
	catalogtest.Equal(t, "served", catalogtest.Served(t, v), []string{"big-file: SKILL.md"})
	catalogtest.Equal(t, "reported", catalogtest.Reported(v.Snapshot()), []string{
		"big-file/data.bin file-too-large", "big-main/SKILL.md file-too-large", "big-total/SKILL.md too-many-files", "crowded/SKILL.md too-many-files",
	})
}

func TestLargeSkillIsServedWithAFinding(t *testing.T) {
	tree := fstest.MapFS{"a/SKILL.md": {Data: []byte(catalogtest.Text("a", strings.Repeat("Long line.\n", loader.BufferSize/10)))}}
	for i := range catalog.AdvisedFiles {
		tree[fmt.Sprintf("a/%d.txt", i)] = &fstest.MapFile{}
	}
	snapshot, err := loader.LoadOnce(source.Embedded("embedded", tree, ""), loader.Rules{})
	catalogtest.Must(t, err)
	s := catalogtest.One(t, snapshot.View(catalog.Everything), "a")
	catalogtest.Equal(t, "text", s.Text, string(tree["a/SKILL.md"].Data))
	catalogtest.Equal(t, "finding", slices.ContainsFunc(s.Findings(), func(f skill.Finding) bool { return f.Rule == lint.RuleSkillSize }), true)
}

func TestSecretIsFoundOnceWhereverALargeFileIsCut(t *testing.T) {
	for _, offset := range []int{loader.BufferSize - loader.Overlap + 10, loader.BufferSize - 20, loader.BufferSize + 10, 3 * loader.BufferSize} {
		data := strings.Repeat("\n", offset) + catalogtest.FakeToken + strings.Repeat("\n", loader.BufferSize)
		v := catalogtest.LoadDir(t, catalogtest.SkillsAt("a").And(catalogtest.Files{"a/log.txt": data, "a/clean.txt": data[:offset]}).Create(t))
		catalogtest.Equal(t, "served", catalogtest.Served(t, v), []string{"a: SKILL.md", "a: clean.txt"})
		if notes := catalogtest.One(t, v, "a").LoadFindings(); len(notes) != 1 || notes[0].Line != offset+1 {
			t.Errorf("at offset %d: %+v", offset, notes)
		}
	}
}

func TestNoFindingQuotesACredential(t *testing.T) {
	snapshot := catalogtest.LoadDir(t, catalogtest.Files{"a/SKILL.md": catalogtest.Text(catalogtest.FakeToken, "Steps.")}.Create(t)).Snapshot()
	catalogtest.Equal(t, "skipped", len(snapshot.Skipped()), 1)
	if all := fmt.Sprint(snapshot.Findings()); strings.Contains(strings.ToLower(all), strings.ToLower(catalogtest.FakeToken[4:])) {
		t.Errorf("the findings show the credential: %s", all)
	}
}

func TestRules(t *testing.T) {
	dir := catalogtest.Files{"bom/SKILL.md": "\uFEFF" + catalogtest.Text("bom", "Steps."), "key/SKILL.md": catalogtest.Text("key", catalogtest.FakeToken), "key/.env": ""}.Create(t)
	load := func(rules loader.Rules) *catalog.Snapshot {
		snapshot, err := loader.LoadOnce(source.Folder(dir, ""), rules)
		catalogtest.Must(t, err)
		return snapshot
	}
	repaired := load(loader.Rules{}).View(catalog.Everything)
	catalogtest.Equal(t, "by default", catalogtest.Served(t, repaired), []string{"bom: SKILL.md"})
	catalogtest.Equal(t, "repaired text", catalogtest.One(t, repaired, "bom").Text[:3], "---")
	catalogtest.Equal(t, "strict", catalogtest.Served(t, load(loader.Rules{Strict: true}).View(catalog.Everything)), nil)

	waiveAll := func(skill.Finding) bool { return true }
	waived := load(loader.Rules{Waived: waiveAll})
	catalogtest.Equal(t, "waived", catalogtest.Served(t, waived.View(catalog.Everything)), []string{"bom: SKILL.md", "key: SKILL.md"})
	catalogtest.Equal(t, "waived findings", waived.Findings(), nil)
	catalogtest.Equal(t, "a skipped skill's cause", catalogtest.Reported(load(loader.Rules{Strict: true, Waived: waiveAll})), []string{"bom/SKILL.md encoding"})
}

func TestFileDescriptions(t *testing.T) {
	snapshot, err := loader.LoadOnce(source.Embedded("embedded", fstest.MapFS{
		"a/SKILL.md":   {Data: []byte(catalogtest.Text("a", "Steps."))},
		"a/Makefile":   {Data: []byte("all:\n")},
		"a/blob":       {Data: []byte{0, 1, 0xff}},
		"a/logo.PNG":   {Data: []byte{0x89}},
		"a/run.sh":     {Data: []byte("#!/bin/sh\n")},
		"a/é ?#%.json": {Data: []byte("{}")},
	}, ""), loader.Rules{})
	catalogtest.Must(t, err)
	v := snapshot.View(catalog.Everything)
	s := catalogtest.One(t, v, "a")
	var got []string
	for _, f := range v.Files(s) {
		got = append(got, fmt.Sprint(f.URI, " ", f.MIME, " ", f.Executable))
	}
	catalogtest.Equal(t, "files", got, []string{
		"skill://a/Makefile text/plain false",
		"skill://a/SKILL.md text/markdown false",
		"skill://a/blob application/octet-stream false",
		"skill://a/logo.PNG image/png false",
		"skill://a/run.sh text/x-shellscript true",
		"skill://a/%C3%A9%20%3F%23%25.json application/json false",
	})
	f, _ := v.File(s, "é ?#%.json")
	catalogtest.Equal(t, "digest", f.Digest, "sha256:44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a")
	catalogtest.Equal(t, "Dir", s.Dir, "")
}

func TestLoadNamesEveryMissingFolder(t *testing.T) {
	dir := catalogtest.Files{"file": ""}.Create(t)
	err := reload.New(reload.Options{Sources: []source.Source{source.Folder(dir+"/absent", ""), source.Folder(dir, ""), source.Folder(dir+"/file", "")}}).Load(t.Context())
	var codes []errcode.Code
	for _, part := range errcode.Split(err) {
		codes = append(codes, errcode.CodeOf(part))
	}
	catalogtest.Equal(t, "codes", codes, []errcode.Code{errcode.SkillsDirNotFound, errcode.SkillsDirNotFound})
}

func TestRevisionDependsOnContentAlone(t *testing.T) {
	revision := func(extra catalogtest.Files) string {
		return catalogtest.LoadDir(t, catalogtest.SkillsAt("a").And(extra).Create(t)).Revision()
	}
	seen := map[string]bool{}
	for _, extra := range []catalogtest.Files{nil, {"a/x.md": "1"}, {"a/x.md": "2"}, {"a/y.md": "1"}, {"a/SKILL.md": catalogtest.Text("a", "New.")}, catalogtest.SkillsAt("b")} {
		r := revision(extra)
		catalogtest.Equal(t, "revision of a copy", revision(extra), r)
		catalogtest.Equal(t, fmt.Sprint("revision reused for ", extra), seen[r], false)
		seen[r] = true
	}
}

func TestRequirementsComeFromThePluginAroundASkill(t *testing.T) {
	v := catalogtest.LoadDir(t, catalogtest.SkillsAt("plugin/skills/a").And(catalogtest.Files{"plugin/.mcp.json": `{"mcpServers": {"linear": {}}}`}).Create(t))
	if requires := catalogtest.One(t, v, "a").Requirements(); len(requires) != 1 || requires[0].Server != "linear" {
		t.Errorf("requirements: %+v", requires)
	}
}
