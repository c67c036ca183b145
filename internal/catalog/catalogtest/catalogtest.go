// Package catalogtest builds trees of skills for tests, and describes what is served from them.
package catalogtest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/loader"
	"github.com/org/mcp-skills-server/internal/skill"
	"github.com/org/mcp-skills-server/internal/slashpath"
	"github.com/org/mcp-skills-server/internal/source"
	"github.com/org/mcp-skills-server/internal/treefs"
)

// FakeToken is put together here so that no scanner finds it in the repository.
const FakeToken = "ghp" + "_k3Jd9Qm2Zx7Lp0Vb5Nc8Rt1Wy4Hs6Fg9Ua2E"

// Files maps slash-separated paths to contents. A path that ends in "/" is a
// folder, and a content of "-> target" makes a link.
type Files map[string]string

func Text(name, body string) string {
	return fmt.Sprintf("---\nname: %s\ndescription: Does %s things.\n---\n%s\n", name, name, body)
}

func SkillsAt(ids ...string) Files {
	f := Files{}
	for _, id := range ids {
		f[id+"/SKILL.md"] = Text(slashpath.Base(id), "Steps.")
	}
	return f
}

func (f Files) And(more Files) Files {
	for path, content := range more {
		f[path] = content
	}
	return f
}

func (f Files) Create(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	f.WriteTo(t, dir)
	return dir
}

func (f Files) WriteTo(t testing.TB, dir string) {
	t.Helper()
	for path, content := range f {
		name := filepath.Join(dir, path)
		Must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			// Replaced in one step, as Kubernetes and git-sync do it.
			Must(t, os.Symlink(target, name+"_tmp"))
			Must(t, os.Rename(name+"_tmp", name))
		} else if strings.HasSuffix(path, "/") {
			Must(t, os.MkdirAll(name, 0o755))
		} else {
			Must(t, os.WriteFile(name, []byte(content), 0o644))
		}
	}
}

func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.EquateErrors()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func LoadDir(t testing.TB, dir string) *catalog.View {
	t.Helper()
	snapshot, err := loader.LoadOnce(source.Folder(dir, ""), loader.Rules{})
	Must(t, err)
	return snapshot.View(catalog.Everything)
}

func One(t testing.TB, v *catalog.View, reference string) *catalog.Skill {
	t.Helper()
	found := v.Resolve(reference)
	if len(found) != 1 {
		t.Fatalf("%q resolves to %v among %v", reference, IDsOf(found), IDsOf(v.Skills()))
	}
	return found[0]
}

func IDsOf(skills []*catalog.Skill) []string {
	var ids []string
	for _, s := range skills {
		ids = append(ids, s.ID)
	}
	return ids
}

// Served lists each file of each skill as "id: path", and reads it as a check on its digest.
func Served(t testing.TB, v *catalog.View) []string {
	t.Helper()
	var list []string
	for _, s := range v.Skills() {
		for _, f := range v.Files(s) {
			data, err := v.ReadFile(s, f.Path)
			if err != nil || treefs.Digest(data) != f.Digest || int64(len(data)) != f.Size {
				t.Errorf("%s does not match its listing: %v", f.URI, err)
			}
			list = append(list, s.ID+": "+f.Path)
		}
	}
	return list
}

// Reported lists the loader's findings as "path rule".
func Reported(s *catalog.Snapshot) []string {
	var findings []skill.Finding
	for _, sk := range s.Skills() {
		findings = append(findings, sk.LoadFindings()...)
	}
	for _, skipped := range s.Skipped() {
		findings = append(findings, skipped.Findings...)
	}
	for _, p := range s.Problems() {
		findings = append(findings, p.Finding)
	}
	var list []string
	for _, f := range findings {
		list = append(list, s.PathOf(f)+" "+f.Rule)
	}
	slices.Sort(list)
	return list
}

// Bodies maps each id to its skill's body.
func Bodies(v *catalog.View) map[string]string {
	found := map[string]string{}
	for _, s := range v.Skills() {
		found[s.ID] = strings.TrimSpace(s.Body)
	}
	return found
}

// Hiding is a Visibility that hides the listed ids.
type Hiding []string

func (h Hiding) Key() string           { return "hiding " + strings.Join(h, ",") }
func (h Hiding) Allows(id string) bool { return !slices.Contains(h, id) }

func InMemory(tree Files) fstest.MapFS {
	fsys := fstest.MapFS{}
	for path, content := range tree {
		fsys[path] = &fstest.MapFile{Data: []byte(content)}
	}
	return fsys
}
