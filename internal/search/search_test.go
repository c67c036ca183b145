package search

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/loader"
	"github.com/org/mcp-skills-server/internal/source"
)

// tree is a folder of skills under test.
type tree fstest.MapFS

func (files tree) add(id, description, body string, frontmatter ...string) {
	name := id[strings.LastIndex(id, "/")+1:]
	text := fmt.Sprintf("---\nname: %s\ndescription: %q\n%s\n---\n%s\n", name, description, strings.Join(frontmatter, "\n"), body)
	files[id+"/SKILL.md"] = &fstest.MapFile{Data: []byte(text)}
}

func (files tree) snapshot(t testing.TB) *catalog.Snapshot {
	t.Helper()
	snapshot, err := loader.LoadOnce(source.Embedded("embedded", fstest.MapFS(files), ""), loader.Rules{})
	if err != nil {
		t.Fatal(err)
	}
	return snapshot
}

func (files tree) view(t testing.TB) *catalog.View {
	t.Helper()
	return files.snapshot(t).View(catalog.Everything)
}

func sampleTree() tree {
	files := tree{}
	files.add("docs/pdf", "Read one document.", "Open it with care.", "category: Office")
	files.add("docs/pdf-merge", "Merge and split PDF files. Use for any PDF or PDF form.", "# PDF\nJoin PDF pages with qpdf, and add a watermark.", "tags: [office, files]")
	files.add("ops/cluster-rollout", "Roll out a deployment on Kubernetes.", "Drain the node, then\nwatch the Pods.", "tags: [Opérations]")
	files.add("ops/db-backup", "Back up a PostgreSQL database.", "Run pg_dump every night. Keep files a month.")
	files["ops/db-backup/references/restore.md"] = &fstest.MapFile{Data: []byte("Restore to a moment with pgbackrest.")}
	files["ops/db-backup/scripts/run.sh"] = &fstest.MapFile{Data: []byte("echo zanzibar")}
	files.add("lang/sharp", "Write idiomatic C# code.", "Prefer records.")
	files.add("lang/plus", "Write idiomatic C++ code.", "Prefer values.")
	files.add("lang/plain", "Write idiomatic C code.", "Prefer structs.")
	files.add("lang/runtime", "Upgrade a .NET project.", "Change the target.")
	files.add("money/margin", "Work out net margin for a project.", "Subtract costs.")
	files.add("lang/jvm", "Tune Java services.", "Measure first.")
	files.add("lang/browser", "Tune JavaScript services on Node.js.", "Measure first.")
	files.add("git/open-review", "Create a pull request.", "Call resolveMergeConflict if needed.")
	files.add("people/cv", "Polish a résumé for a café in Straße.", "Keep it short.")
	files.add("zh/table", "分析电子表格中的销售数据并生成图表", "使用Python处理。")
	files.add("ja/bill", "請求書を作成してメールで送る", "金額を確認する。")
	files.add("ops/wipe", "Erase the mainframe.", "Only a person may start this.", "disable-model-invocation: true")
	return files
}

func find(t testing.TB, e *Engine, view *catalog.View, q Query) Result {
	t.Helper()
	result, err := e.Search(t.Context(), view, q)
	if err != nil {
		t.Fatalf("searching for %q: %v", q.Text, err)
	}
	return result
}

func ids(result Result) (found []string) {
	for _, hit := range result.Hits {
		found = append(found, hit.Skill.ID)
	}
	return found
}

func TestBestMatch(t *testing.T) {
	engine, view := New(Options{}), sampleTree().view(t)
	task := strings.Repeat("Our quarter went well, and everybody would like a holiday soon. ", 150)
	for query, want := range map[string]string{
		"merging PDFs":           "docs/pdf-merge",
		"kuberntes":              "ops/cluster-rollout",
		"deploymnet":             "ops/cluster-rollout",
		"ubernetis":              "ops/cluster-rollout",
		"pdfs form":              "docs/pdf-merge",
		"CVs":                    "people/cv",
		"kube":                   "ops/cluster-rollout",
		"postgres":               "ops/db-backup",
		"createPullRequest":      "git/open-review",
		"create_pull_request":    "git/open-review",
		"resolve conflict":       "git/open-review",
		"C#":                     "lang/sharp",
		"csharp":                 "lang/sharp",
		"c++":                    "lang/plus",
		"C":                      "lang/plain",
		".NET":                   "lang/runtime",
		"dotnet":                 "lang/runtime",
		"ASP.NET project":        "lang/runtime",
		"java":                   "lang/jvm",
		"javascript":             "lang/browser",
		"nodejs":                 "lang/browser",
		"resume":                 "people/cv",
		"CAFE\u0301":             "people/cv",
		"strasse":                "people/cv",
		"ＰｏｓｔｇｒｅＳＱＬ":             "ops/db-backup",
		"operations":             "ops/cluster-rollout",
		"money":                  "money/margin",
		"销售数据":                   "zh/table",
		"请帮我看看这个电子表格":            "zh/table",
		"表":                      "zh/table",
		"python":                 "zh/table",
		"請求書の作り方":                "ja/bill",
		"ﾒｰﾙ":                    "ja/bill",
		task + "Merge PDF files": "docs/pdf-merge",
	} {
		if got := ids(find(t, engine, view, Query{Text: query})); len(got) == 0 || got[0] != want {
			t.Errorf("%.40q found %v, want %s first", query, got, want)
		}
	}
}

func TestExactNameComesFirst(t *testing.T) {
	files := sampleTree()
	files.add("other/how-to", "Nothing in common.", "At all.")
	for id, name := range map[string]string{"deploy": "rollback", "ops/deploy": "deploy", "tables": "数据分析", "web": "ASP.NET Core", "tips": `"C# Tips"`} {
		files[id+"/SKILL.md"] = &fstest.MapFile{Data: []byte("---\nname: " + name + "\ndescription: Some work.\n---\n")}
	}
	engine, view := New(Options{}), files.view(t)
	if got := ids(find(t, engine, view, Query{Text: "做一次分析"})); !slices.Contains(got, "tables") {
		t.Errorf("a part of a name that was repaired found %v", got)
	}
	for query, want := range map[string]string{
		"deploy": "ops/deploy", "数据分析": "tables", "asp.NET core": "web", "asp-net-core": "web", "c# tips": "tips",
		"pdf": "docs/pdf", " PDF ": "docs/pdf", "docs/pdf": "docs/pdf", "skill://docs/pdf/SKILL.md": "docs/pdf",
		"Db Backup": "ops/db-backup", "db_backup": "ops/db-backup", "dbBackup": "ops/db-backup", "how to": "other/how-to",
	} {
		for _, mode := range Modes() {
			result := find(t, engine, view, Query{Text: query, Mode: mode})
			got := ids(result)
			if len(got) == 0 || got[0] != want || result.Hits[0].Relevance != 1 || slices.Contains(got[1:], want) {
				t.Errorf("%q in %s found %v, want %s first, once, at relevance 1", query, mode, got, want)
			}
		}
	}
}

func TestEachModeSearchesMore(t *testing.T) {
	engine, view := New(Options{}), sampleTree().view(t)
	for word, want := range map[string][]Mode{
		"kubernetes": {Fast, Balanced, Deep}, "office": {Fast, Balanced, Deep},
		"watermark": {Balanced, Deep}, "pgbackrest": {Deep}, "zanzibar": nil,
	} {
		got := slices.DeleteFunc(Modes(), func(mode Mode) bool { return len(find(t, engine, view, Query{Text: word, Mode: mode}).Hits) == 0 })
		if !slices.Equal(got, want) {
			t.Errorf("%q is found in modes %v, want %v", word, got, want)
		}
	}
}

func TestNonsenseFindsNothingAndGetsAHint(t *testing.T) {
	engine, view := New(Options{}), sampleTree().view(t)
	for _, query := range []string{"xqzvkw", "asdf jkl qwop", "?!*", "the of and", "🙂", "\xff\x00", "鸚鵡螺", "blorp snarf wibble grue night"} {
		if result := find(t, engine, view, Query{Text: query}); len(result.Hits) > 0 || !strings.Contains(result.Note, "No skill matches") {
			t.Errorf("%q found %v with note %q", query, ids(result), result.Note)
		}
	}
}

func TestRelevanceIsAbsolute(t *testing.T) {
	engine, view := New(Options{}), sampleTree().view(t)
	good := find(t, engine, view, Query{Text: "split PDF files"})
	poor := find(t, engine, view, Query{Text: "night fishing"})
	if r := good.Hits[0].Relevance; r < 0.6 || r >= 1 || good.Note != "" {
		t.Errorf("a good match has relevance %v and note %q", r, good.Note)
	}
	if r := poor.Hits[0].Relevance; r >= FitRelevance || !strings.Contains(poor.Note, "weak") {
		t.Errorf("a poor best match has relevance %v and note %q", r, poor.Note)
	}
}

func TestCorrectionIsReported(t *testing.T) {
	result := find(t, New(Options{}), sampleTree().view(t), Query{Text: "Kuberntes deployment"})
	if want := `Read "kuberntes" as "kubernetes".`; result.Note != want {
		t.Errorf("note = %q, want %q", result.Note, want)
	}
}

func TestFilters(t *testing.T) {
	engine, view := New(Options{CacheSize: 16}), sampleTree().view(t)
	for _, test := range []struct {
		filter Filter
		want   []string
	}{
		{Filter{}, []string{"docs/pdf", "docs/pdf-merge", "ops/cluster-rollout", "ops/db-backup"}},
		{Filter{IDPrefix: "ops/"}, []string{"ops/cluster-rollout", "ops/db-backup"}},
		{Filter{Tag: "OFFICE"}, []string{"docs/pdf", "docs/pdf-merge"}},
		{Filter{Tag: "operations"}, []string{"ops/cluster-rollout"}},
		{Filter{Required: []string{"then watch the pods"}}, []string{"ops/cluster-rollout"}},
		{Filter{Required: []string{"pdf", "QPDF"}}, []string{"docs/pdf-merge"}},
		{Filter{Excluded: []string{"watermark", "pg_dump", " "}}, []string{"docs/pdf", "ops/cluster-rollout"}},
		{Filter{IDPrefix: "docs/", Excluded: []string{"qpdf"}}, []string{"docs/pdf"}},
		{Filter{Tag: "none"}, nil},
	} {
		result := find(t, engine, view, Query{Text: "pdf database kubernetes", Filter: test.filter})
		if diff := cmp.Diff(test.want, slices.Sorted(slices.Values(ids(result)))); diff != "" {
			t.Errorf("%+v (-want +got):\n%s", test.filter, diff)
		}
		if test.want == nil && !strings.Contains(result.Note, "filter") {
			t.Errorf("%+v: the note %q does not mention the filters", test.filter, result.Note)
		}
	}
}

func TestModelsDoNotFindUserOnlySkills(t *testing.T) {
	engine, view := New(Options{CacheSize: 16}), sampleTree().view(t)
	for _, query := range []string{"wipe", "mainframe", "mainfrme"} {
		if got := ids(find(t, engine, view, Query{Text: query, ForPerson: true})); !slices.Equal(got, []string{"ops/wipe"}) {
			t.Errorf("a person's %q found %v", query, got)
		}
		if result := find(t, engine, view, Query{Text: query}); len(result.Hits) > 0 || strings.Contains(result.Note, "mainframe") {
			t.Errorf("a model's %q found %v with note %q", query, ids(result), result.Note)
		}
	}
}

func TestInvalidQueries(t *testing.T) {
	engine, view := New(Options{}), sampleTree().view(t)
	for want, q := range map[string]Query{
		"is empty":        {Text: " \n"},
		"limit is 65536":  {Text: strings.Repeat("a", MaxQueryBytes+1)},
		"no search mode":  {Text: "pdf", Mode: "slow"},
		"limit is 16":     {Text: "pdf", Filter: Filter{Required: make([]string, 17)}},
		"limit of 1024 b": {Text: "pdf", Filter: Filter{Tag: strings.Repeat("a", 1025)}},
	} {
		_, err := engine.Search(t.Context(), view, q)
		if errcode.CodeOf(err) != errcode.InvalidParams || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error that says %q", err, want)
		}
	}
}

func TestCancelledSearchFails(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := New(Options{}).Search(ctx, sampleTree().view(t), Query{Text: "pdf"}); !errors.Is(err, context.Canceled) {
		t.Errorf("err = %v", err)
	}
}

func TestCacheIsBoundedAndFollowsEdits(t *testing.T) {
	files := sampleTree()
	engine, view := New(Options{CacheSize: 2}), files.view(t)
	var cached []bool
	for _, text := range []string{"pdf", "pdf", "java", "watermark", "pdf"} {
		cached = append(cached, find(t, engine, view, Query{Text: text}).Cached)
	}
	if want := []bool{false, true, false, false, false}; !slices.Equal(cached, want) {
		t.Errorf("cached = %v, want %v", cached, want)
	}
	files.add("docs/pdf-merge", "Merge files.", "Nothing else.")
	if got := ids(find(t, engine, files.view(t), Query{Text: "watermark"})); got != nil {
		t.Errorf("an edited skill is still found by its old text: %v", got)
	}
}
