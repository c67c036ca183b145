package catalog_test

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/catalog/catalogtest"
	"github.com/org/mcp-skills-server/internal/lint"
	"github.com/org/mcp-skills-server/internal/loader"
	"github.com/org/mcp-skills-server/internal/skill"
	"github.com/org/mcp-skills-server/internal/slashpath"
	"github.com/org/mcp-skills-server/internal/source"
)

func snapshotOf(t interface{ Fatal(...any) }, tree catalogtest.Files) *catalog.Snapshot {
	snapshot, err := loader.LoadOnce(source.Embedded("embedded", catalogtest.InMemory(tree), ""), loader.Rules{})
	if err != nil {
		t.Fatal(err)
	}
	return snapshot
}

func toolNames(v *catalog.View) map[string]string {
	names := map[string]string{}
	for _, s := range v.Skills() {
		names[s.ID] = v.ToolName(s)
	}
	return names
}

func TestSharedNamesAreQualifiedWithinTheView(t *testing.T) {
	snapshot := snapshotOf(t, catalogtest.SkillsAt("deploy", "pay/deploy", "web/eu/deploy", "lint").And(catalogtest.Files{"Old Deploy/SKILL.md": catalogtest.Text("deploy", "Steps.")}))
	v := snapshot.View(catalog.Everything)
	catalogtest.Equal(t, "tool names", toolNames(v), map[string]string{
		"deploy": "deploy", "pay/deploy": "pay__deploy", "web/eu/deploy": "web-eu__deploy", "Old Deploy": "Old-Deploy__deploy", "lint": "lint",
	})
	catalogtest.Equal(t, "by tool name", catalogtest.One(t, v, "pay__deploy").ID, "pay/deploy")
	catalogtest.Equal(t, "finding", slices.ContainsFunc(v.Findings(catalogtest.One(t, v, "deploy")), func(f skill.Finding) bool { return f.Rule == lint.RuleSharedName }), true)

	two := snapshot.View(catalogtest.Hiding{"deploy", "Old Deploy"})
	catalogtest.Equal(t, "an ambiguous name", catalogtest.IDsOf(two.Resolve("deploy")), []string{"pay/deploy", "web/eu/deploy"})
	_, found := two.ByToolName("deploy")
	catalogtest.Equal(t, "an ambiguous name is a tool", found, false)
	catalogtest.Equal(t, "alone", toolNames(snapshot.View(catalogtest.Hiding{"deploy", "Old Deploy", "pay/deploy"})), map[string]string{"web/eu/deploy": "deploy", "lint": "lint"})
}

func TestToolNamesAreValidAndDistinct(t *testing.T) {
	valid := regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	segment := rapid.SampledFrom([]string{"a", "b", "a-b", "a b", "a_b", "_", "技", "é", "load", strings.Repeat("x", 70)})
	name := rapid.SampledFrom([]string{"a", "skill", "load_skill", strings.Repeat("n", 64)})
	rapid.Check(t, func(t *rapid.T) {
		tree := catalogtest.Files{}
		for _, path := range rapid.SliceOfN(rapid.SliceOfN(segment, 1, 3), 1, 12).Draw(t, "paths") {
			tree[strings.Join(path, "/")+"/SKILL.md"] = catalogtest.Text(name.Draw(t, "name"), "Steps.")
		}
		snapshot := snapshotOf(t, tree)
		v := snapshot.View(catalog.Everything)
		if len(v.Skills())+len(snapshot.Skipped()) != len(tree) {
			t.Fatal("a skill is neither served nor reported")
		}
		for _, s := range v.Skills() {
			tool := v.ToolName(s)
			if back, _ := v.ByToolName(tool); back != s || !valid.MatchString(tool) || tool == "load_skill" {
				t.Fatalf("%q has the tool %q", s.ID, tool)
			}
		}
	})
}

// describe records every answer that a view gives about the ids.
func describe(v *catalog.View, ids []string) string {
	var b strings.Builder
	fmt.Fprintln(&b, v.Revision())
	for _, s := range v.Skills() {
		fmt.Fprintln(&b, s.ID, v.ToolName(s), v.Dirs(s), v.Findings(s))
		for _, f := range v.Files(s) {
			fmt.Fprintln(&b, f.URI, f.Digest)
		}
	}
	for _, id := range ids {
		for _, reference := range []string{id, slashpath.Base(id), strings.ReplaceAll(id, "/", "__"), catalog.Scheme + id, catalog.Scheme + slashpath.Parent(id), catalog.Scheme + id + "/notes.md"} {
			_, isTool := v.ByToolName(reference)
			_, path, located := v.Locate(reference)
			fmt.Fprintln(&b, reference, catalogtest.IDsOf(v.Resolve(reference)), catalogtest.IDsOf(v.Nearest(reference+"x", 9)), isTool, path, located)
		}
		for _, s := range v.Skills() {
			_, err := v.ReadFile(s, strings.TrimPrefix(id, s.ID+"/")+"/notes.md")
			fmt.Fprintln(&b, err)
		}
	}
	return b.String()
}

func TestAHiddenSkillIsLikeAMissingOne(t *testing.T) {
	ids := []string{"pay", "pay/deploy", "pay/inner/audit", "pay/inner/audit/deploy", "web/deploy", "web/audit", "deploy"}
	tree := func(ids []string) catalogtest.Files {
		f := catalogtest.Files{}
		for _, id := range ids {
			f[id+"/SKILL.md"], f[id+"/notes.md"] = catalogtest.Text(slashpath.Base(id), "See [the notes](deploy/notes.md)."), id
		}
		return f
	}
	whole := snapshotOf(t, tree(ids))
	for set := range 1 << len(ids) {
		var hidden catalogtest.Hiding
		var shown []string
		for i, id := range ids {
			if set&(1<<i) != 0 {
				hidden = append(hidden, id)
			} else {
				shown = append(shown, id)
			}
		}
		catalogtest.Equal(t, hidden.Key(), describe(whole.View(hidden), ids), describe(snapshotOf(t, tree(shown)).View(catalog.Everything), ids))
		if t.Failed() {
			return
		}
	}
}

func TestFindingsDoNotBetrayAHiddenSkill(t *testing.T) {
	linking := func() catalogtest.Files {
		return catalogtest.SkillsAt("a").And(catalogtest.Files{"a/doc.md": "-> ../secret/SKILL.md"})
	}
	hidden := catalogtest.LoadDir(t, linking().And(catalogtest.SkillsAt("secret")).Create(t)).Snapshot().View(catalogtest.Hiding{"secret"})
	missing := catalogtest.LoadDir(t, linking().Create(t))
	catalogtest.Equal(t, "findings", hidden.Findings(catalogtest.One(t, hidden, "a")), missing.Findings(catalogtest.One(t, missing, "a")))
}

func TestABrokenHiddenSkillStaysOutOfItsParent(t *testing.T) {
	snapshot := snapshotOf(t, catalogtest.SkillsAt("a").And(catalogtest.Files{"a/secret/SKILL.md": "broken", "a/secret/plan.md": "x"}))
	catalogtest.Equal(t, "served", catalogtest.Served(t, snapshot.View(catalogtest.Hiding{"a/secret"})), []string{"a: SKILL.md"})
}

func TestLocate(t *testing.T) {
	v := catalogtest.LoadDir(t, catalogtest.SkillsAt("a", "a/b", "c").And(catalogtest.Files{"a/my docs/é.md": "x", "a/empty/": "", "a/b/x.md": "x", "a/.env": "x", "key": "x"}).Create(t))
	catalogtest.Equal(t, "folders", v.Dirs(catalogtest.One(t, v, "a")), []string{"b", "empty", "my docs"})
	for uri, want := range map[string]string{
		"skill://a":                     "a:",
		"skill://a/empty":               "a:empty",
		"skill://a/my%20docs":           "a:my docs",
		"skill://a/my%20docs/%c3%a9.md": "a:my docs/é.md",
		"SKILL://a/my docs/é.md":        "a:my docs/é.md",
		"skill://a/b/x.md":              "a/b:x.md",

		"skill://": "", "skill://a/": "", "skill://a/my": "", "skill://a/.env": "", "skill://a//SKILL.md": "", "skill://a/./SKILL.md": "",
		"skill://a/../c/SKILL.md": "", "skill://a/%2e%2e/key": "", "skill://a/%252e%252e/key": "", "skill://a%2FSKILL.md": "", `skill://a/..\key`: "",
		"skill://a/SKILL.md%00": "", "skill://a/SKILL.md?x": "", "skill://a/SKILL.md#x": "", "skill://a/%": "", "skill:///a/SKILL.md": "", "file://a/SKILL.md": "",
	} {
		got := ""
		if s, path, ok := v.Locate(uri); ok {
			got = s.ID + ":" + path
		}
		catalogtest.Equal(t, uri, got, want)
	}
}

func FuzzLocate(f *testing.F) {
	v := snapshotOf(f, catalogtest.SkillsAt("a", "a/b", "hidden").And(catalogtest.Files{"a/x y.md": "x", "a/.env": "x"})).View(catalogtest.Hiding{"hidden", "a/b"})
	for _, seed := range []string{"skill://a/x%20y.md", "skill://a/../hidden/SKILL.md", "skill://a/b/SKILL.md", "skill://a/%2eenv", "x y/é:@"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		if s, path, ok := v.Locate(input); ok && (s.ID != "a" || !slices.Contains([]string{"", "SKILL.md", "x y.md"}, path)) {
			t.Errorf("%q reaches %q of %q", input, path, s.ID)
		}
		if slashpath.Valid(input) {
			parsed, err := url.Parse("skill://host/" + catalog.EscapePath(input))
			if back, _ := catalog.DecodeURI(catalog.Scheme + catalog.EscapePath(input)); back != input || err != nil || parsed.Path != "/"+input {
				t.Errorf("%q comes back as %q, %v", input, back, err)
			}
		}
	})
}

func TestNearest(t *testing.T) {
	v := snapshotOf(t, catalogtest.SkillsAt("code-review", "code-reviewer", "ops/deploy", "release-notes")).View(catalog.Everything)
	for typed, want := range map[string][]string{
		"code-reveiw":                {"code-review", "code-reviewer"},
		"Code_Reviewer":              {"code-reviewer", "code-review"},
		"skill://x/depoly/SKILL.md":  {"ops/deploy"},
		"notes":                      {"release-notes"},
		"kubernetes":                 nil,
		"":                           nil,
		strings.Repeat("deploy", 99): nil,
	} {
		catalogtest.Equal(t, typed, catalogtest.IDsOf(v.Nearest(typed, 5)), want)
	}
	catalogtest.Equal(t, "capped", len(v.Nearest("code", 1)), 1)
}

func TestViewsAreCachedWithinABound(t *testing.T) {
	snapshot := snapshotOf(t, catalogtest.SkillsAt("a"))
	v := snapshot.View(catalogtest.Hiding{"b"})
	catalogtest.Equal(t, "same pointer", v == snapshot.View(catalogtest.Hiding{"b"}), true)
	catalogtest.Equal(t, "restricted", []bool{v.Restricted(), snapshot.View(catalog.Everything).Restricted()}, []bool{true, false})

	type key struct{}
	builds := 0
	for range 2 {
		catalogtest.Equal(t, "derived", catalog.Derive(v, key{}, func() int { builds++; return builds }), 1)
	}
	for i := range 2 * catalog.MaxCachedViews {
		snapshot.View(catalogtest.Hiding{fmt.Sprint(i)})
	}
	catalogtest.Equal(t, "cached views are bounded", snapshot.CachedViews() <= catalog.MaxCachedViews, true)
}
